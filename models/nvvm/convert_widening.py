"""`cvt` from packed 8-bit, 6-bit and 4-bit floats."""

from formal.lang import *
from formal.models.nvvm.convert_modifiers import CVT, Saturating
from formal.models.nvvm.convert_packed import BF16X2, BYTES, FP4, FP6, FP8, SCALE, PackedConversion
from formal.models.nvvm.formats import FormatAttr
from formal.models.nvvm.fragments import F16X2
from formal.models.nvvm.targets import blackwell_families

TWO_UE8M0_ONES = 0x7F7F


class Widening(PackedConversion):
    srcType = FormatAttr()
    src = Operand(OneOf(BYTES))

    @property
    def narrow(self) -> FormatAttr:
        return self.srcType


class WideningToF16x2(Widening):
    relu = BoolAttr()
    dst = Result(OneOf(F16X2))

    @lowering
    def intrinsic(self) -> Instruction:
        relu = flag(self.relu, "relu")
        return Instruction(
            dotted("llvm.nvvm", self.pair, "to.f16x2.rn", relu),
            operands=(passed_as(self.src, "i16"),),
            result=self.dst,
            assembly=dotted("cvt.rn", relu, "f16x2", self.pair),
        )


class F8x2ToF16x2(WideningToF16x2):
    """Widen a pair of 8-bit floats to f16."""

    name = "nvvm.convert.f8x2.to.f16x2"
    family = r"llvm\.nvvm\.(e4m3|e5m2)x2\.to\.f16x2\..*"
    formats = FP8


class F6x2ToF16x2(WideningToF16x2):
    """Widen a pair of 6-bit floats to f16."""

    name = "nvvm.convert.f6x2.to.f16x2"
    family = r"llvm\.nvvm\.(e2m3|e3m2)x2\.to\.f16x2\..*"
    formats = FP6


class F4x2ToF16x2(WideningToF16x2):
    """Widen a pair of 4-bit floats to f16."""

    name = "nvvm.convert.f4x2.to.f16x2"
    family = r"llvm\.nvvm\.e2m1x2\.to\.f16x2\..*"
    formats = FP4

    src = Operand(OneOf("i8"))


class F8x2ToBF16x2(Saturating, Widening):
    """Widen a pair of 8-bit floats or scale factors to bf16."""

    name = "nvvm.convert.f8x2.to.bf16x2"
    family = r"llvm\.nvvm\.(e4m3|e5m2|ue8m0)x2\.to\.bf16x2.*"
    formats = FP8 + SCALE

    sat = EnumAttr()
    relu = BoolAttr()
    scaleFactor = Operand(OneOf(None, "i16"))
    dst = Result(OneOf(BF16X2))

    @rule(CVT)
    def ue8m0_takes_no_modifier(self) -> Term:
        """relu, satfinite and scale factors do not apply to ue8m0."""
        return implies(self.format == "ue8m0", ~self.relu & ~self.saturates & ~self.scaleFactor.present)

    @lowering
    def intrinsic(self) -> Instruction:
        """The intrinsics for e4m3 and e5m2 always scale, by one if the op has no scale factors."""
        modifiers = flag(self.relu, "relu"), self.satfinite
        rounding, scaled = flag(self.is_fp8, "rn"), flag(self.is_fp8, "scale.n2.ue8m0")
        unscaled = choose(self.is_fp8 & ~self.scaleFactor.present, TWO_UE8M0_ONES)
        return Instruction(
            dotted("llvm.nvvm", self.pair, "to.bf16x2", rounding, *modifiers, scaled),
            operands=(passed_as(self.src, "i16"), self.scaleFactor, unscaled),
            result=self.dst,
            assembly=dotted("cvt.rn", *modifiers, flag(self.is_fp8, "scaled::n2::ue8m0"), "bf16x2", self.pair),
        )

    @target
    def minimum_target(self) -> Term:
        return choose(self.is_fp8, blackwell_families("9.2"), self.format_targets)
