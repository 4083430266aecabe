"""`cvt` to and from packed 16-bit, 8-bit, 6-bit and 4-bit floats."""

from typing import ClassVar

from formal.lang import (
    PTX,
    UNDEFINED,
    BoolAttr,
    EnumAttr,
    Instruction,
    Like,
    Name,
    OneOf,
    Op,
    Operand,
    Reader,
    Result,
    Scope,
    Term,
    choose,
    dotted,
    first,
    flag,
    implies,
    joined,
    lift,
    lowering,
    passed_as,
    rule,
    sm,
    target,
)
from formal.lang.attributes import Attribute
from formal.models.nvvm.fragments import F16X2

# MLIR's type: PTX's.
FORMATS = {
    "f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f8E8M0FNU": "ue8m0",
    "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2", "f4E2M1FN": "e2m1",
}  # fmt: skip
# Types that an attribute lets through, and PTX lacks or does not pack this way.
OTHER_TYPES = ("f8E4M3", "f8E4M3FNUZ", "f8E5M2FNUZ", "f16", "i8")
FP8, FP6, FP4, SCALE = ("e4m3", "e5m2"), ("e2m3", "e3m2"), ("e2m1",), ("ue8m0",)

BF16X2, BYTES, FOUR_BYTES = "vector<2xbf16>", "vector<2xi8>", "vector<4xi8>"
STOCHASTIC = sm("100a", ptx="8.7")
CVT = PTX("cvt")


class FormatAttr(Attribute["FormatAttr"]):
    """A narrow float's type, which rules see by its PTX name. Some releases write it as an enum of those names."""

    kinds = ("type", "enum")

    def view(self, scope: Scope) -> "FormatAttr":
        cases = self.definition.cases
        types = [type_ for type_ in FORMATS if FORMATS[type_] in cases] if cases else [*FORMATS, *OTHER_TYPES]
        self._type = scope.choice("", types)
        self.format = self._type.mapped(FORMATS, UNDEFINED)
        return self

    def one_of(self, formats: tuple[str, ...]) -> Term:
        """True throughout if the release has no way to write another format."""
        cases = set(self.definition.cases)
        return lift(True) if cases and cases <= set(formats) else self.format.one_of(*formats)

    def spell(self, read: Reader) -> str:
        type_ = read(self._type)
        return self.definition.syntax.format(FORMATS[type_] if self.definition.cases else type_)


class PackedConversion(Op):
    """A conversion with a narrow float on one side."""

    formats: ClassVar[tuple[str, ...]]

    @property
    def narrow(self) -> FormatAttr:
        raise NotImplementedError

    @property
    def format(self) -> Term:
        return self.narrow.format

    @property
    def pair(self) -> Name:
        return joined(self.format, "x2")

    @rule(CVT)
    def format_is_supported(self) -> Term:
        """The narrow type is one that this form of cvt lists."""
        return self.narrow.one_of(self.formats)

    @target
    def least_target(self) -> Like:
        return choose(self.format.one_of(*FP8), sm(89, ptx="8.1"), sm("100a", ptx="8.6"))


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


class F8x2ToBF16x2(Widening):
    """Widen a pair of scale factors to bf16."""

    name = "nvvm.convert.f8x2.to.bf16x2"
    family = r"llvm\.nvvm\.ue8m0x2\.to\.bf16x2.*"
    formats = SCALE

    dst = Result(OneOf(BF16X2))

    @lowering
    def intrinsic(self) -> Instruction:
        return Instruction(
            dotted("llvm.nvvm", self.pair, "to.bf16x2"),
            operands=(passed_as(self.src, "i16"),),
            result=self.dst,
            assembly=dotted("cvt.rn.bf16x2", self.pair),
        )


class F32x2ToHalves(Op):
    packed: ClassVar[str]

    rnd = EnumAttr()
    sat = EnumAttr()
    relu = BoolAttr()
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

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = self.rnd, flag(self.relu, "relu"), flag(self.sat == "satfinite", "satfinite")
        return Instruction(
            dotted(f"llvm.nvvm.ff2{self.packed}", *modifiers),
            operands=(self.src_hi, self.src_lo, self.random_bits),
            result=self.dst,
            assembly=dotted("cvt", *modifiers, self.packed, "f32"),
        )

    @target
    def least_target(self) -> Term:
        return first(
            (self.rnd == "rs", STOCHASTIC),
            (self.sat == "satfinite", sm(80, ptx="8.1")),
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
