"""What steers a launch or a thread's resources: dependent grids, cancelled clusters, registers and counters."""

from formal.lang import *
from formal.models.nvvm.targets import ANY_GPU, BLACKWELL

PMEVENT, SETMAXNREG = PTX("pmevent"), PTX("setmaxnreg")
AXES = {f"get_first_cta_id_{axis}": axis for axis in "xyz"}


class GridDependency(Op):
    """Let dependent grids start, or wait for those that this one depends on."""

    name = "nvvm.griddepcontrol"
    family = r"llvm\.nvvm\.griddepcontrol\..*"

    kind = EnumAttr()

    @lowering
    def intrinsic(self) -> Instruction:
        action = self.kind.mapped({"wait": "wait", "launch_dependents": "launch.dependents"}, UNDEFINED)
        return Instruction(dotted("llvm.nvvm.griddepcontrol", action), assembly=dotted("griddepcontrol", self.kind))

    @target
    def minimum_target(self) -> Like:
        return sm(90, ptx="7.8")


class TryCancel(Op):
    """Ask to cancel the launch of a cluster that has not started."""

    name = "nvvm.clusterlaunchcontrol.try.cancel"
    family = r"llvm\.nvvm\.clusterlaunchcontrol\.try_cancel\..*"

    multicast = BoolAttr()
    smemAddress = Operand()
    mbarrier = Operand()

    @lowering
    def intrinsic(self) -> Instruction:
        start, to_all = "clusterlaunchcontrol.try_cancel.async", flag(self.multicast, "multicast::cluster::all")
        return Instruction(
            dotted("llvm.nvvm", start, flag(self.multicast, "multicast"), "shared"),
            (self.smemAddress, self.mbarrier),
            assembly=dotted(start, "shared::cta.mbarrier::complete_tx::bytes", to_all, "b128"),
        )

    @target
    def minimum_target(self) -> Like:
        return choose(self.multicast, BLACKWELL, sm(100, ptx="8.6"))


class QueryCancel(Op):
    """Tell whether a cluster was cancelled, or which."""

    name = "nvvm.clusterlaunchcontrol.query.cancel"
    family = r"llvm\.nvvm\.clusterlaunchcontrol\.query_cancel\..*"

    query_type = EnumAttr()
    try_cancel_response = Operand()
    res = Result()

    @rule(PTX("clusterlaunchcontrol.query_cancel"))
    def result_suits_query(self) -> Term:
        """is_canceled gives a predicate, and a coordinate has 32 bits."""
        return self.res.type == choose(self.query_type == "is_canceled", "i1", "i32")

    @lowering
    def intrinsic(self) -> Instruction:
        start, axis = "clusterlaunchcontrol.query_cancel", self.query_type.mapped(AXES)
        query = choose(axis.given, "get_first_ctaid", "is_canceled")
        opcode = dotted(start, joined(query, flag(axis.given, "::"), axis), choose(axis.given, "b32", "pred"), "b128")
        return Instruction(dotted("llvm.nvvm", start, query, axis), (self.try_cancel_response,), self.res, opcode)

    @target
    def minimum_target(self) -> Like:
        return sm(100, ptx="8.6")


class SetMaxRegisters(Op):
    """Give registers back to the CTA's pool, or take some from it."""

    name = "nvvm.setmaxregister"
    family = r"llvm\.nvvm\.setmaxnreg\..*"

    regCount = IntAttr(24, 256, 16, 264, 28)
    action = EnumAttr()

    @rule(SETMAXNREG)
    def count_is_from_24_to_256(self) -> Term:
        """A thread has from 24 to 256 registers."""
        return self.regCount.between(24, 256)

    @rule(SETMAXNREG)
    def count_is_a_multiple_of_8(self) -> Term:
        """The count is a multiple of 8."""
        return self.regCount % 8 == 0

    @lowering
    def intrinsic(self) -> Instruction:
        action = self.action.mapped({"increase": "inc", "decrease": "dec"}, UNDEFINED)
        opcode = dotted("setmaxnreg", action, "sync.aligned.u32")
        return Instruction(dotted("llvm.nvvm", opcode), (self.regCount,), assembly=opcode)

    @target
    def minimum_target(self) -> Like:
        return either(sm("90a", ptx="8.0"), BLACKWELL)


class PerformanceEvent(Op):
    """Trigger one of sixteen performance monitor events, or those in a mask."""

    name = "nvvm.pmevent"
    family = r"llvm\.nvvm\.pm\.event\.mask"

    maskedEventId = IntAttr(5)
    eventId = IntAttr(15, 16)

    @property
    def mask(self) -> Term:
        """LLVM prints its 16 bits with a sign."""
        return self.eventId.mapped({**{n: 1 << n for n in range(15)}, 15: -(1 << 15)}, self.maskedEventId)

    @rule(PMEVENT)
    def has_an_event_or_a_mask(self) -> Term:
        """There is either an event or a mask."""
        return self.eventId.given != self.maskedEventId.given

    @rule(PMEVENT)
    def event_is_below_16(self) -> Term:
        """An event is from 0 to 15."""
        return ~self.eventId.given | self.eventId.between(0, 15)

    @lowering
    def intrinsic(self) -> Instruction:
        return Instruction(joined("llvm.nvvm.pm.event.mask"), (self.mask,), assembly=joined("pmevent.mask"))

    @meaning
    def an_event_is_a_mask_of_one(self) -> dict[str, Like]:
        return {"eventId": self.mask, "maskedEventId": None}

    @target
    def minimum_target(self) -> Like:
        return ANY_GPU
