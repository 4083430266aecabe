"""The operations on an mbarrier object."""

from typing import ClassVar

from formal.lang import *
from formal.models.nvvm.pointers import CLUSTER, GENERIC, SHARED
from formal.models.nvvm.targets import HOPPER

AMPERE = sm(80, ptx="7.0")
SPACES = {SHARED: "shared{::cta}", CLUSTER: "shared::cluster"}


class Mbarrier(Op):
    """An op on an mbarrier in the CTA's own shared memory."""

    citation = PTX("mbarrier support with shared memory")

    addr = Operand(SHARED, GENERIC)

    @property
    def shared(self) -> Term:
        return flag(self.addr.type == SHARED, "shared")

    def opcode(self, *segments: Like) -> Name:
        return dotted(*segments, self.addr.type.mapped(SPACES), "b64")

    @target
    def minimum_target(self) -> Like:
        return AMPERE


class Init(Mbarrier):
    """Initialize an mbarrier with the count of arrivals that it expects."""

    name = "nvvm.mbarrier.init"
    family = r"llvm\.nvvm\.mbarrier\.init(\.shared)?"

    count = Operand(constants=(1,))
    predicate = Guard()

    @lowering
    def instruction(self) -> Instruction:
        name = dotted("llvm.nvvm.mbarrier.init", self.shared)
        return Instruction(name, (self.addr, self.count), assembly=self.opcode("mbarrier.init"))


class Inval(Mbarrier):
    """Invalidate an mbarrier."""

    name = "nvvm.mbarrier.inval"
    family = r"llvm\.nvvm\.mbarrier\.inval(\.shared)?"

    @lowering
    def instruction(self) -> Instruction:
        name = dotted("llvm.nvvm.mbarrier.inval", self.shared)
        return Instruction(name, (self.addr,), assembly=self.opcode("mbarrier.inval"))


class CopyArrive(Mbarrier):
    """Have an mbarrier track the thread's pending cp.async."""

    name = "nvvm.cp.async.mbarrier.arrive"
    family = r"llvm\.nvvm\.cp\.async\.mbarrier\.arrive.*"

    noinc = BoolAttr()

    @lowering
    def instruction(self) -> Instruction:
        noinc = flag(self.noinc, "noinc")
        name = dotted("llvm.nvvm.cp.async.mbarrier.arrive", noinc, self.shared)
        return Instruction(name, (self.addr,), assembly=self.opcode("cp.async.mbarrier.arrive", noinc))


class ArriveNoComplete(Mbarrier):
    """Arrive on an mbarrier, without completing its phase."""

    name = "nvvm.mbarrier.arrive.nocomplete"
    family = r"llvm\.nvvm\.mbarrier\.arrive\.noComplete.*"
    action: ClassVar[str] = "arrive"

    count = Operand(constants=(1,))
    res = Result("i64")

    @lowering
    def instruction(self) -> Instruction:
        name = dotted("llvm.nvvm.mbarrier", self.action.replace("_", "."), "noComplete", self.shared)
        opcode = self.opcode("mbarrier", self.action, "noComplete{.release.cta}")
        return Instruction(name, (self.addr, self.count), self.res, opcode)


class ArriveDropNoComplete(ArriveNoComplete):
    """Arrive on an mbarrier for the last time, without completing its phase."""

    name = "nvvm.mbarrier.arrive_drop.nocomplete"
    family = r"llvm\.nvvm\.mbarrier\.arrive\.drop\.noComplete.*"
    action = "arrive_drop"


class TryWaitParity(Mbarrier):
    """Wait until the phase with this parity has completed."""

    name = "nvvm.mbarrier.try_wait.parity"

    phase = Operand(constants=(1,))
    ticks = Operand(constants=(10_000_000,))

    @lowering
    def loop(self) -> Instruction:
        """The description asks for a loop around the instruction."""
        opcode = self.opcode("mbarrier.try_wait.parity{.acquire.cta}")
        return Instruction(opcode, (UNUSED, self.addr, self.phase, self.ticks), assembly=joined("bra{.uni}"))

    @target
    def minimum_target(self) -> Like:
        return sm(90, ptx="7.8")


class Scoped(Mbarrier):
    """An op with a choice of scope. Its intrinsics take no generic address, so a lowering may cast that."""

    action: ClassVar[str]
    default_order: ClassVar[str]

    scope = EnumAttr()

    @property
    def is_relaxed(self) -> Term:
        return lift(False)

    @property
    def is_remote(self) -> Term:
        return self.addr.type == CLUSTER

    @property
    def is_wide(self) -> Term:
        return self.scope == "cluster"

    @rule(PTX("mbarrier"))
    def scope_is_cta_or_cluster(self) -> Term:
        """The scope is the CTA or the cluster."""
        return self.scope.one_of(None, "cta", "cluster")

    def qualified(self, *variant: Like, may_cast: bool = True) -> Name:
        order = choose(self.is_relaxed, "relaxed", f"{{.{self.default_order}}}")
        space = self.addr.type.mapped(SPACES, "{.shared{::cta}}" if may_cast else None)
        return dotted("mbarrier", self.action, *variant, order, choose(self.is_wide, "cluster", "{.cta}"), space, "b64")

    def scoped(self, operands: Operands, *variant: Like, timed: Like = None) -> Instruction:
        scope, space = (choose(wide, "cluster", "cta") for wide in (self.is_wide, self.is_remote))
        start = f"llvm.nvvm.mbarrier.{self.action.replace('_', '.')}"
        name = dotted(start, *variant, timed, flag(self.is_relaxed, "relaxed"), "scope", scope, "space", space)
        address = passed_as(self.addr, choose(self.is_remote, CLUSTER, SHARED))
        return Instruction(name, (address, operands), assembly=self.qualified(*variant))

    def unscoped(self, operands: Operands, when: Term) -> Instruction:
        """The intrinsics of sm_80, for the default order and scope."""
        start, opcode = f"llvm.nvvm.mbarrier.{self.action.replace('_', '.')}", self.qualified()
        when &= ~(self.is_relaxed | self.is_wide | self.is_remote)
        cast = Instruction(joined(start, ".shared"), (passed_as(self.addr, SHARED), operands), None, opcode, when)
        return cast | Instruction(
            joined(start), (self.addr, operands), None, opcode, when & (self.addr.type == GENERIC)
        )

    def at_least(self, otherwise: Like) -> Term:
        return first((self.is_relaxed, sm(90, ptx="8.6")), (self.is_wide | self.is_remote, HOPPER), otherwise=otherwise)

    @target
    def minimum_target(self) -> Like:
        return self.at_least(HOPPER)


class Transaction(Scoped):
    default_order = "relaxed"

    addr = Operand(SHARED, GENERIC, CLUSTER)
    txcount = Operand(constants=(16,))

    @lowering
    def instruction(self) -> Instruction:
        return self.scoped((self.txcount,))


class ExpectTx(Transaction):
    """Add to the bytes that an mbarrier's phase waits for."""

    name = "nvvm.mbarrier.expect_tx"
    family = r"llvm\.nvvm\.mbarrier\.expect\.tx\..*"
    action = "expect_tx"


class CompleteTx(Transaction):
    """Take from the bytes that an mbarrier's phase waits for."""

    name = "nvvm.mbarrier.complete_tx"
    family = r"llvm\.nvvm\.mbarrier\.complete\.tx\..*"
    action = "complete_tx"


class Ordered(Scoped):
    relaxed = BoolAttr()

    @property
    def is_relaxed(self) -> Term:
        return self.relaxed


class Arriving(Ordered):
    default_order = "release"

    addr = Operand(SHARED, GENERIC, CLUSTER)
    res = Result("i64")

    @rule(PTX("mbarrier.arrive"))
    def remote_arrival_has_no_result(self) -> Term:
        """An arrival in another CTA's shared memory cannot return the state."""
        return ~(self.is_remote & self.res.present)


class Arrive(Arriving):
    """Arrive on an mbarrier, once or `count` times."""

    name = "nvvm.mbarrier.arrive"
    family = r"llvm\.nvvm\.mbarrier\.arrive(\.shared|(\.relaxed)?\.scope\..*)?"
    action = "arrive"

    count = Operand(constants=(2,))

    @lowering
    def instruction(self) -> Instruction:
        return self.unscoped((), ~self.count.present) | self.scoped(self.count.or_else(1))

    @target
    def minimum_target(self) -> Like:
        return self.at_least(choose(self.count.present, sm(90, ptx="7.8"), AMPERE))


class ArriveDrop(Arrive):
    """Arrive on an mbarrier, which expects that many fewer arrivals from then on."""

    name = "nvvm.mbarrier.arrive_drop"
    family = r"llvm\.nvvm\.mbarrier\.arrive\.drop(\.shared|(\.relaxed)?\.scope\..*)"
    action = "arrive_drop"


class Expecting(Arriving):
    txcount = Operand(constants=(16,))

    @lowering
    def instruction(self) -> Instruction:
        operands = choose(self.res.present, "result", "_"), self.addr, self.txcount
        return self.scoped((self.txcount,)) | Instruction(self.qualified(may_cast=False), operands)


class ArriveExpectTx(Expecting):
    """Add to the bytes that an mbarrier's phase waits for, and arrive on it."""

    name = "nvvm.mbarrier.arrive.expect_tx"
    family = r"llvm\.nvvm\.mbarrier\.arrive\.expect\.tx\..*"
    action = "arrive.expect_tx"

    predicate = Guard()


class ArriveDropExpectTx(Expecting):
    """Add to the bytes that an mbarrier's phase waits for, and arrive on it for the last time."""

    name = "nvvm.mbarrier.arrive_drop.expect_tx"
    family = r"llvm\.nvvm\.mbarrier\.arrive\.drop\.expect\.tx\..*"
    action = "arrive_drop.expect_tx"


class Waiting(Ordered):
    default_order = "acquire"

    stateOrPhase = Operand("i64", "i32", earlier_names=("state",))
    res = Result("i1")

    @property
    def parity(self) -> Term:
        """By the description, an i32 is a phase's parity and an i64 a state."""
        return flag(self.stateOrPhase.type == "i32", "parity")


class TestWait(Waiting):
    """Tell whether a phase has completed."""

    name = "nvvm.mbarrier.test.wait"
    family = r"llvm\.nvvm\.mbarrier\.test\.wait(\..*)?"
    action = "test_wait"

    @lowering
    def instruction(self) -> Instruction:
        operands = (self.stateOrPhase,)
        return self.unscoped(operands, ~self.parity.given) | self.scoped(operands, self.parity)

    @target
    def minimum_target(self) -> Like:
        return self.at_least(choose(self.parity.given, sm(80, ptx="7.1"), AMPERE))


class TryWait(Waiting):
    """Wait a while for a phase to complete, and tell whether it has."""

    name = "nvvm.mbarrier.try_wait"
    family = r"llvm\.nvvm\.mbarrier\.try\.wait\..*"
    action = "try_wait"

    ticks = Operand()

    @lowering
    def instruction(self) -> Instruction:
        return self.scoped((self.stateOrPhase, self.ticks), self.parity, timed=flag(self.ticks.present, "tl"))

    @target
    def minimum_target(self) -> Like:
        return self.at_least(sm(90, ptx="7.8"))
