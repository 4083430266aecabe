"""`cvt` to packed 8-bit, 6-bit and 4-bit floats."""

from formal.lang import (
    BoolAttr,
    EnumAttr,
    Instruction,
    Like,
    OneOf,
    Operand,
    Result,
    Term,
    choose,
    dotted,
    flag,
    implies,
    joined,
    lowering,
    passed_as,
    rule,
    target,
)
from formal.models.nvvm.convert_packed import (
    BF16X2,
    BYTES,
    CVT,
    FOUR_BYTES,
    FP4,
    FP6,
    FP8,
    SCALE,
    STOCHASTIC,
    PackedConversion,
)
from formal.models.nvvm.formats import FormatAttr
from formal.models.nvvm.fragments import F16X2


class Narrowing(PackedConversion):
    dstTy = FormatAttr(earlier_names=("type",))

    @property
    def narrow(self) -> FormatAttr:
        return self.dstTy


class F32x2ToF8x2(Narrowing):
    """Round two f32 to a pair of 8-bit floats or scale factors."""

    name = "nvvm.convert.f32x2.to.f8x2"
    family = r"llvm\.nvvm\.ff\.to\.(e4m3|e5m2|ue8m0)x2\..*"
    formats = FP8 + SCALE

    rnd = EnumAttr()
    sat = EnumAttr()
    relu = BoolAttr()
    a = Operand(OneOf("f32"))
    b = Operand(OneOf("f32"))
    dst = Result(OneOf("i16", BYTES))

    @rule(CVT)
    def rounding_suits_format(self) -> Term:
        """e4m3 and e5m2 round to nearest (rn); ue8m0 rounds toward zero (rz) or up (rp)."""
        return choose(self.format == "ue8m0", self.rnd.one_of("rz", "rp"), self.rnd == "rn")

    @rule(CVT)
    def fp8_saturates(self) -> Term:
        """e4m3 and e5m2 need satfinite."""
        return implies(self.format.one_of(*FP8), self.sat == "satfinite")

    @rule(CVT)
    def relu_needs_a_sign(self) -> Term:
        """relu does not apply to ue8m0."""
        return implies(self.relu, self.format != "ue8m0")

    @lowering
    def intrinsic(self) -> Instruction:
        """An intrinsic's name leaves out the satfinite that e4m3 and e5m2 always have."""
        relu, saturates = flag(self.relu, "relu"), self.sat == "satfinite"
        return Instruction(
            dotted(
                "llvm.nvvm.ff.to", self.pair, self.rnd, relu, flag(saturates & (self.format == "ue8m0"), "satfinite")
            ),
            operands=(self.a, self.b),
            result=passed_as(self.dst, "i16"),
            assembly=dotted("cvt", self.rnd, flag(saturates, "satfinite"), relu, self.pair, "f32"),
        )


class F32x2ToSubByte(Narrowing):
    relu = BoolAttr()
    a = Operand(OneOf("f32"))
    b = Operand(OneOf("f32"))
    dst = Result(OneOf("i16", BYTES))

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = "rn", flag(self.relu, "relu"), "satfinite"
        return Instruction(
            dotted("llvm.nvvm.ff.to", self.pair, *modifiers),
            operands=(self.a, self.b),
            result=passed_as(self.dst, "i16"),
            assembly=dotted("cvt", *modifiers, self.pair, "f32"),
        )


class F32x2ToF6x2(F32x2ToSubByte):
    """Round two f32 to a pair of 6-bit floats."""

    name = "nvvm.convert.f32x2.to.f6x2"
    family = r"llvm\.nvvm\.ff\.to\.(e2m3|e3m2)x2\..*"
    formats = FP6


class F32x2ToF4x2(F32x2ToSubByte):
    """Round two f32 to a pair of 4-bit floats."""

    name = "nvvm.convert.f32x2.to.f4x2"
    family = r"llvm\.nvvm\.ff\.to\.e2m1x2\..*"
    formats = FP4

    dst = Result(OneOf("i8"))


class F16x2ToF8x2(Narrowing):
    """Round a pair of f16 to a pair of 8-bit floats."""

    name = "nvvm.convert.f16x2.to.f8x2"
    family = r"llvm\.nvvm\.f16x2\.to\.(e4m3|e5m2)x2\..*"
    formats = FP8

    relu = BoolAttr()
    a = Operand(OneOf(F16X2))
    dst = Result(OneOf("i16", BYTES))

    @lowering
    def intrinsic(self) -> Instruction:
        relu = flag(self.relu, "relu")
        return Instruction(
            dotted("llvm.nvvm.f16x2.to", self.pair, "rn", relu),
            operands=(self.a,),
            result=passed_as(self.dst, "i16"),
            assembly=dotted("cvt.rn.satfinite", relu, self.pair, "f16x2"),
        )


class BF16x2ToF8x2(Narrowing):
    """Round a pair of bf16 to a pair of scale factors."""

    name = "nvvm.convert.bf16x2.to.f8x2"
    family = r"llvm\.nvvm\.bf16x2\.to\.ue8m0x2\..*"
    formats = SCALE

    rnd = EnumAttr()
    sat = EnumAttr()
    a = Operand(OneOf(BF16X2))
    dst = Result(OneOf("i16", BYTES))

    @rule(CVT)
    def rounding_is_supported(self) -> Term:
        """ue8m0 rounds toward zero (rz) or up (rp)."""
        return self.rnd.one_of("rz", "rp")

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = self.rnd, flag(self.sat == "satfinite", "satfinite")
        return Instruction(
            dotted("llvm.nvvm.bf16x2.to", self.pair, *modifiers),
            operands=(self.a,),
            result=passed_as(self.dst, "i16"),
            assembly=dotted("cvt", *modifiers, self.pair, "bf16x2"),
        )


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
    def least_target(self) -> Like:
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
