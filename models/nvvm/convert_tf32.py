"""`cvt` from f32 to tf32."""

from formal.lang import *
from formal.models.nvvm.convert_modifiers import Saturating


class FloatToTf32(Saturating):
    """Round an f32 to tf32."""

    name = "nvvm.convert.float.to.tf32"
    earlier_names = ("nvvm.cvt.float.to.tf32",)
    family = r"llvm\.nvvm\.f2tf32\..*"

    rnd = EnumAttr()
    sat = EnumAttr()
    relu = BoolAttr()
    src = Operand(OneOf("f32"))
    res = Result(OneOf("i32"))

    @rule(PTX("cvt"))
    def rounding_is_supported(self) -> Term:
        """tf32 rounds to nearest (rn, rna) or toward zero (rz)."""
        return self.rnd.one_of("rn", "rz", "rna")

    @rule(PTX("cvt"))
    def relu_needs_rn_or_rz(self) -> Term:
        """relu does not combine with rna."""
        return implies(self.relu, self.rnd != "rna")

    @lowering
    def intrinsic(self) -> Instruction:
        modifiers = (self.rnd, flag(self.relu, "relu"), self.satfinite)
        return Instruction(
            dotted("llvm.nvvm.f2tf32", *modifiers),
            operands=(self.src,),
            result=self.res,
            assembly=dotted("cvt", *modifiers, "tf32.f32"),
        )

    @target
    def minimum_target(self) -> Term:
        return first(
            ((self.rnd == "rna") & self.saturates, sm(80, ptx="8.1")),
            (self.rnd == "rna", sm(80, ptx="7.0")),
            (self.saturates, sm(100, ptx="8.6")),
            otherwise=sm(90, ptx="7.8"),
        )
