"""What the threads of a warp do together: `shfl`, `vote`, `match`, `redux` and `elect`."""

from formal.lang import *
from formal.models.nvvm.targets import HOPPER, SM_100_FAMILY

REDUX = PTX("redux.sync")
WITH_PREDICATE = {"i32": "!llvm.struct<(i32, i1)>", "f32": "!llvm.struct<(f32, i1)>"}
# The op's kind: PTX's operation and type.
REDUCTIONS = {
    "add": "add.s32", "min": "min.s32", "max": "max.s32", "umin": "min.u32", "umax": "max.u32",
    "and": "and.b32", "or": "or.b32", "xor": "xor.b32", "fmin": "min.f32", "fmax": "max.f32",
}  # fmt: skip


class Shuffle(Op):
    """Read a register of another thread of the warp."""

    name = "nvvm.shfl.sync"
    family = r"llvm\.nvvm\.shfl\.sync\..*"
    citation = DESCRIPTION(name)

    kind = EnumAttr()
    return_value_and_is_valid = BoolAttr()
    thread_mask = Operand(constants=(-1,), earlier_names=("dst",))
    val = Operand("i32", "f32")
    offset = Operand(constants=(1,))
    mask_and_clamp = Operand(constants=(31,))
    res = Result()

    @rule(PTX("shfl.sync"))
    def result_is_like_the_value(self) -> Term:
        """The result has the value's type, and a predicate beside it if that is asked for."""
        paired = self.val.type.mapped(WITH_PREDICATE, WITH_PREDICATE["i32"])
        return self.res.type == choose(self.return_value_and_is_valid, paired, self.val.type)

    @lowering
    def intrinsic(self) -> Instruction:
        return Instruction(
            dotted("llvm.nvvm.shfl.sync", self.kind, joined(self.val.type, flag(self.return_value_and_is_valid, "p"))),
            (self.thread_mask, self.val, self.offset, self.mask_and_clamp),
            assembly=dotted("shfl.sync", self.kind, "b32"),
        )

    @target
    def minimum_target(self) -> Like:
        return sm(30, ptx="6.0")


class Vote(Op):
    """Combine a predicate over threads of the warp."""

    name = "nvvm.vote.sync"
    family = r"llvm\.nvvm\.vote\.\w+\.sync"

    kind = EnumAttr()
    mask = Operand(constants=(-1,))
    pred = Operand(constants=(1, 0))
    res = Result()

    @rule(PTX("vote.sync"))
    def result_suits_kind(self) -> Term:
        """A ballot gives a mask of 32 bits, and any other vote a predicate."""
        return self.res.type == choose(self.kind == "ballot", "i32", "i1")

    @lowering
    def intrinsic(self) -> Instruction:
        opcode = dotted("vote.sync", self.kind, choose(self.kind == "ballot", "b32", "pred"))
        return Instruction(dotted("llvm.nvvm.vote", self.kind, "sync"), (self.mask, self.pred), self.res, opcode)

    @target
    def minimum_target(self) -> Like:
        return sm(30, ptx="6.0")


class Match(Op):
    """Find the threads of the warp that have the same value."""

    name = "nvvm.match.sync"
    family = r"llvm\.nvvm\.match\..*"

    kind = EnumAttr()
    thread_mask = Operand(constants=(-1,))
    val = Operand(constants=(1,))
    res = Result()

    @rule(DESCRIPTION(name))
    def result_suits_kind(self) -> Term:
        """any gives a mask, and all gives a mask and a predicate.

        The ISA and ptxas would let all go without the predicate.
        """
        return self.res.type == choose(self.kind == "all", WITH_PREDICATE["i32"], "i32")

    @lowering
    def intrinsic(self) -> Instruction:
        return Instruction(
            dotted("llvm.nvvm.match", self.kind, "sync", joined(self.val.type, flag(self.kind == "all", "p"))),
            (self.thread_mask, self.val),
            assembly=dotted("match", self.kind, "sync", choose(self.val.type == "i64", "b64", "b32")),
        )

    @target
    def minimum_target(self) -> Like:
        return sm(70, ptx="6.0")


class Redux(Op):
    """Reduce a value over threads of the warp."""

    name = "nvvm.redux.sync"
    family = r"llvm\.nvvm\.redux\.sync\..*"

    kind = EnumAttr()
    abs = BoolAttr()
    nan = BoolAttr()
    val = Operand()
    mask_and_clamp = Operand(constants=(-1,))
    res = Result()

    @property
    def on_floats(self) -> Term:
        return self.kind.one_of("fmin", "fmax")

    @rule(REDUX)
    def type_suits_kind(self) -> Term:
        """fmin and fmax reduce f32, and all others 32-bit integers."""
        return self.val.type == choose(self.on_floats, "f32", "i32")

    @rule(REDUX)
    def result_is_like_the_value(self) -> Term:
        """The result has the type of the value."""
        return self.res.type == self.val.type

    @rule(REDUX)
    def modifiers_need_floats(self) -> Term:
        """abs and NaN apply only to f32."""
        return implies(self.abs | self.nan, self.on_floats)

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = flag(self.abs, "abs"), flag(self.nan, "NaN")
        opcode = dotted("redux.sync", self.kind.mapped(REDUCTIONS, UNDEFINED), *modifiers)
        name = dotted("llvm.nvvm.redux.sync", self.kind, *modifiers)
        return Instruction(name, (self.val, self.mask_and_clamp), self.res, opcode)

    @target
    def minimum_target(self) -> Like:
        return choose(self.on_floats, SM_100_FAMILY, sm(80, ptx="7.0"))


class Elect(Op):
    """Pick one of the threads in a mask. By the description, that is the whole warp unless it is given."""

    name = "nvvm.elect.sync"
    family = r"llvm\.nvvm\.elect\.sync"

    membermask = Operand(constants=(0xFFFF,))
    pred = Result()

    @lowering
    def intrinsic(self) -> Instruction:
        opcode = joined("elect.sync")
        inline = Instruction(opcode, (UNUSED, UNUSED, self.membermask.or_else("0xFFFFFFFF")))
        return Instruction(joined("llvm.nvvm.elect.sync"), self.membermask.or_else(-1), assembly=opcode) | inline

    @target
    def minimum_target(self) -> Like:
        return HOPPER
