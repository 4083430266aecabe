"""`cvt` from two f32 to a pair of f16 or bf16."""

from typing import ClassVar

from formal.lang import *
from formal.models.nvvm.convert_modifiers import CVT, STOCHASTIC, PositiveZero, Saturating
from formal.models.nvvm.convert_packed import BF16X2
from formal.models.nvvm.fragments import F16X2
from formal.models.nvvm.targets import SM_107_FAMILY


class F32x2ToHalves(Saturating):
    packed: ClassVar[str]

    rnd = EnumAttr()
    sat = EnumAttr()
    relu = BoolAttr()
    pzo = PositiveZero()
    src_hi = Operand(OneOf("f32"))
    src_lo = Operand(OneOf("f32"))
    random_bits = Operand(OneOf(None, "i32"))
    dst = Result(OneOf(F16X2))

    @rule(CVT)
    def rounding_is_supported(self) -> Term:
        """16-bit floats round to nearest (rn), toward zero (rz) or stochastically (rs)."""
        return self.rnd.one_of("rn", "rz", "rs")

    @rule(CVT)
    def random_bits_go_with_rs(self) -> Term:
        """Stochastic rounding takes random bits, and no other does."""
        return self.random_bits.present == (self.rnd == "rs")

    @rule(CVT)
    def pzo_needs_rn_or_rz(self) -> Term:
        """pzo does not combine with stochastic rounding."""
        return implies(self.pzo.is_set, self.rnd != "rs")

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = self.rnd, flag(self.relu, "relu"), self.satfinite
        return Instruction(
            dotted(f"llvm.nvvm.ff2{self.packed}", *modifiers),
            operands=(self.src_hi, self.src_lo, self.random_bits, self.pzo.operand(self.rnd != "rs")),
            result=self.dst,
            assembly=dotted("cvt", *modifiers, self.pzo.modifier, self.packed, "f32"),
        )

    @target
    def minimum_target(self) -> Term:
        return first(
            (self.rnd == "rs", STOCHASTIC),
            (self.pzo.is_set, SM_107_FAMILY),
            (self.saturates, sm(80, ptx="8.1")),
            otherwise=sm(80, ptx="7.0"),
        )


class F32x2ToF16x2(F32x2ToHalves):
    """Round two f32 to a pair of f16."""

    name = "nvvm.convert.f32x2.to.f16x2"
    family = r"llvm\.nvvm\.ff2f16x2\..*"
    packed = "f16x2"


class F32x2ToBF16x2(F32x2ToHalves):
    """Round two f32 to a pair of bf16."""

    name = "nvvm.convert.f32x2.to.bf16x2"
    family = r"llvm\.nvvm\.ff2bf16x2\..*"
    packed = "bf16x2"

    dst = Result(OneOf(BF16X2))
