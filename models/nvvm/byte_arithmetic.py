"""Arithmetic on the bytes of a register: `prmt`, `dp2a` and `dp4a`."""

from formal.lang import *
from formal.models.nvvm.targets import ANY_GPU

SIGNS = {"signed": "s", "unsigned": "u"}


class Permute(Op):
    """Pick four bytes from one or two registers."""

    name = "nvvm.prmt"
    family = r"llvm\.nvvm\.prmt(\..*)?"

    mode = EnumAttr()
    lo = Operand()
    hi = Operand()
    selector = Operand()
    res = Result()

    @rule(PTX("prmt"))
    def second_register_suits_mode(self) -> Term:
        """The generic form, f4e and b4e pick from eight bytes, and the other modes from four."""
        return self.hi.present == self.mode.one_of("default", "f4e", "b4e")

    @lowering
    def intrinsic(self) -> Instruction:
        mode = choose(self.mode != "default", self.mode)
        operands = self.lo, self.hi, self.selector
        return Instruction(dotted("llvm.nvvm.prmt", mode), operands, self.res, dotted("prmt.b32", mode))

    @target
    def minimum_target(self) -> Like:
        return ANY_GPU


class DotProduct(Op):
    a_type = EnumAttr()
    b_type = EnumAttr()
    a = Operand()
    b = Operand()
    c = Operand()
    res = Result()

    def product(self, opcode: str, is_high: Term | None = None) -> Instruction:
        a_sign, b_sign = self.a_type.mapped(SIGNS, UNDEFINED), self.b_type.mapped(SIGNS, UNDEFINED)
        half = None if is_high is None else choose(is_high, "hi", "lo")
        return Instruction(
            dotted(f"llvm.nvvm.i{opcode}", a_sign, b_sign),
            (passed_as(self.a, "i32"), passed_as(self.b, "i32"), () if is_high is None else is_high, self.c),
            self.res,
            dotted(opcode, half, joined(a_sign, "32"), joined(b_sign, "32")),
        )

    @target
    def minimum_target(self) -> Like:
        return sm(61, ptx="5.0")


class DotProduct4(DotProduct):
    """Add the dot product of two vectors of four bytes."""

    name = "nvvm.dot.accumulate.4way"
    family = r"llvm\.nvvm\.idp4a\..*"

    @lowering
    def intrinsic(self) -> Instruction:
        return self.product("dp4a")


class DotProduct2(DotProduct):
    """Add the dot product of two 16-bit integers and two of four bytes."""

    name = "nvvm.dot.accumulate.2way"
    family = r"llvm\.nvvm\.idp2a\..*"

    b_hi = BoolAttr()

    @lowering
    def intrinsic(self) -> Instruction:
        return self.product("dp2a", self.b_hi)
