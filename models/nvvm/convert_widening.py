"""`cvt` from packed 8-bit, 6-bit and 4-bit floats."""

from formal.lang import BoolAttr, Instruction, OneOf, Operand, Result, dotted, flag, lowering, passed_as
from formal.models.nvvm.convert_packed import BF16X2, BYTES, FP4, FP6, FP8, SCALE, PackedConversion
from formal.models.nvvm.formats import FormatAttr
from formal.models.nvvm.fragments import F16X2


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
