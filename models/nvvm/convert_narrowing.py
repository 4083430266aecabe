"""`cvt` to packed 8-bit, 6-bit and 4-bit floats."""

from formal.lang import *
from formal.models.nvvm.convert_modifiers import CVT, STOCHASTIC, PositiveZero, Saturating
from formal.models.nvvm.convert_packed import BF16X2, BYTES, FOUR_BYTES, FP4, FP6, FP8, SCALE, PackedConversion
from formal.models.nvvm.formats import FormatAttr
from formal.models.nvvm.fragments import F16X2
from formal.models.nvvm.targets import SM_107_FAMILY, blackwell_families

# The end of a family. The forms that divide by a scale factor are not modelled.
UNSCALED = r"\.(?!.*scale\.n1).*"


class Narrowing(PackedConversion):
    dstTy = FormatAttr(earlier_names=("type",))

    @property
    def narrow(self) -> FormatAttr:
        return self.dstTy


class PairNarrowing(Narrowing):
    """A conversion to two narrow floats. An op that has no rounding mode rounds to nearest."""

    rnd = EnumAttr()
    relu = BoolAttr()
    pzo = PositiveZero()
    dst = Result(OneOf("i16", BYTES))

    @property
    def rounding(self) -> Term:
        return choose(self.rnd.given, self.rnd, "rn")

    @property
    def is_scale(self) -> Term:
        return self.format == "ue8m0"

    @property
    def satfinite(self) -> Like:
        return "satfinite"

    @rule(CVT)
    def rounding_suits_format(self) -> Term:
        """The floats round to nearest (rn) or toward zero (rz); ue8m0 rounds toward zero or up (rp)."""
        suits = choose(self.is_scale, self.rnd.one_of("rz", "rp"), self.rnd.one_of("rn", "rz"))
        return implies(self.rnd.given, suits)

    def instruction(self, intrinsic: str, named_satfinite: Like, source: str, *operands: Types) -> Instruction:
        """Some intrinsics' names leave out a satfinite that the instruction always has."""
        relu = flag(self.relu, "relu")
        return Instruction(
            dotted(intrinsic, self.pair, self.rounding, relu, named_satfinite),
            operands=(*operands, self.pzo.operand(~self.is_scale)),
            result=passed_as(self.dst, "i16"),
            assembly=dotted("cvt", self.rounding, self.satfinite, relu, self.pzo.modifier, self.pair, source),
        )

    @target
    def minimum_target(self) -> Like:
        needs_sm_107 = self.pzo.is_set | ((self.rounding == "rz") & ~self.is_scale)
        return choose(needs_sm_107, SM_107_FAMILY, self.format_targets)


class ToFp8OrScale(Saturating, PairNarrowing):
    formats = FP8 + SCALE

    sat = EnumAttr()

    @rule(CVT)
    def fp8_saturates(self) -> Term:
        """e4m3 and e5m2 need satfinite."""
        return implies(self.is_fp8, self.saturates)

    @rule(CVT)
    def relu_needs_a_sign(self) -> Term:
        """relu does not apply to ue8m0."""
        return implies(self.relu, ~self.is_scale)

    @rule(CVT)
    def pzo_needs_a_sign(self) -> Term:
        """pzo does not apply to ue8m0."""
        return implies(self.pzo.is_set, ~self.is_scale)


class F32x2ToF8x2(ToFp8OrScale):
    """Round two f32 to a pair of 8-bit floats or scale factors."""

    name = "nvvm.convert.f32x2.to.f8x2"
    family = rf"llvm\.nvvm\.ff\.to\.(e4m3|e5m2|ue8m0)x2{UNSCALED}"

    a = Operand(OneOf("f32"))
    b = Operand(OneOf("f32"))

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("llvm.nvvm.ff.to", choose(self.is_scale, self.satfinite), "f32", self.a, self.b)


class BF16x2ToF8x2(ToFp8OrScale):
    """Round a pair of bf16 to a pair of 8-bit floats or scale factors."""

    name = "nvvm.convert.bf16x2.to.f8x2"
    family = rf"llvm\.nvvm\.bf16x2\.to\.(e4m3|e5m2|ue8m0)x2{UNSCALED}"

    # Records know the operand as `a`, whatever the release calls it.
    a = Operand(OneOf(BF16X2), earlier_names=("src",))

    @property
    def format_targets(self) -> Term:
        return choose(self.is_fp8, blackwell_families("9.1"), super().format_targets)

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("llvm.nvvm.bf16x2.to", self.satfinite, "bf16x2", self.a)


class F16x2ToF8x2(PairNarrowing):
    """Round a pair of f16 to a pair of 8-bit floats."""

    name = "nvvm.convert.f16x2.to.f8x2"
    family = rf"llvm\.nvvm\.f16x2\.to\.(e4m3|e5m2)x2{UNSCALED}"
    formats = FP8

    a = Operand(OneOf(F16X2))

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("llvm.nvvm.f16x2.to", None, "f16x2", self.a)


class F32x2ToSubByte(PairNarrowing):
    a = Operand(OneOf("f32"))
    b = Operand(OneOf("f32"))

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("llvm.nvvm.ff.to", self.satfinite, "f32", self.a, self.b)


class F32x2ToF6x2(F32x2ToSubByte):
    """Round two f32 to a pair of 6-bit floats."""

    name = "nvvm.convert.f32x2.to.f6x2"
    family = rf"llvm\.nvvm\.ff\.to\.(e2m3|e3m2)x2{UNSCALED}"
    formats = FP6


class F32x2ToF4x2(F32x2ToSubByte):
    """Round two f32 to a pair of 4-bit floats."""

    name = "nvvm.convert.f32x2.to.f4x2"
    family = rf"llvm\.nvvm\.ff\.to\.e2m1x2{UNSCALED}"
    formats = FP4

    dst = Result(OneOf("i8"))


class F32x4Narrowing(Narrowing):
    relu = BoolAttr()
    src = Operand(OneOf("vector<4xf32>"))
    rbits = Operand(OneOf("i32"))
    dst = Result(OneOf(FOUR_BYTES))

    @lowering
    def intrinsic(self) -> Instruction:
        four, modifiers = joined(self.format, "x4"), ("rs", flag(self.relu, "relu"), "satfinite")
        return Instruction(
            dotted("llvm.nvvm.f32x4.to", four, *modifiers),
            operands=(self.src, self.rbits),
            result=self.dst,
            assembly=dotted("cvt", *modifiers, four, "f32"),
        )

    @target
    def minimum_target(self) -> Like:
        return STOCHASTIC


class F32x4ToF8x4(F32x4Narrowing):
    """Round four f32 stochastically to 8-bit floats."""

    name = "nvvm.convert.f32x4.to.f8x4"
    family = r"llvm\.nvvm\.f32x4\.to\.(e4m3|e5m2)x4\..*"
    formats = FP8


class F32x4ToF6x4(F32x4Narrowing):
    """Round four f32 stochastically to 6-bit floats."""

    name = "nvvm.convert.f32x4.to.f6x4"
    family = r"llvm\.nvvm\.f32x4\.to\.(e2m3|e3m2)x4\..*"
    formats = FP6


class F32x4ToF4x4(F32x4Narrowing):
    """Round four f32 stochastically to 4-bit floats."""

    name = "nvvm.convert.f32x4.to.f4x4"
    family = r"llvm\.nvvm\.f32x4\.to\.e2m1x4\..*"
    formats = FP4

    dst = Result(OneOf("i16"))
