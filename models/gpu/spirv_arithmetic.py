"""The arithmetic on `!gpu.mma_matrix`, lowered to SPV_KHR_cooperative_matrix."""

from formal.lang import *
from formal.models.cases import is_case
from formal.models.gpu.matrix import ELEMENTS
from formal.models.gpu.rules import CONVERSIONS, DIALECT, ComputeRules, ConstantRules, ElementwiseRules
from formal.models.gpu.to_spirv import Cooperative, ToSpirv
from formal.models.spirv import arithmetic
from formal.models.spirv.citations import CORE
from formal.models.spirv.composite import CompositeConstruct
from formal.models.spirv.conversion import FConvert
from formal.models.spirv.elements import is_float, is_signed, width
from formal.models.spirv.multiply import MulAdd

ON_FLOATS: dict[str, type[Op]] = {
    "addf": arithmetic.FAdd,
    "subf": arithmetic.FSub,
    "mulf": arithmetic.FMul,
    "divf": arithmetic.FDiv,
    "negatef": arithmetic.FNegate,
}
ON_INTEGERS: dict[str, type[Op]] = {
    "addi": arithmetic.IAdd,
    "subi": arithmetic.ISub,
    "muli": arithmetic.IMul,
    "divs": arithmetic.SDiv,
    "divu": arithmetic.UDiv,
    "negates": arithmetic.SNegate,
}


class Compute(ToSpirv, ComputeRules):
    """C += A·B on a subgroup's matrices, as cooperative matrices."""

    name = "gpu.subgroup_mma_compute"

    opA = Operand(Cooperative(use="AOp"))
    opB = Operand(Cooperative(use="BOp"))
    opC = Operand(Cooperative())
    res = Result(Cooperative())

    @rule(DIALECT("compute"))
    def only_multiplicands_carry_a_sign(self) -> Term:
        """Integers in A and B are signed or unsigned, and those in C signless."""
        return (self.opA.element != "i32") & (self.opB.element != "i32") & ~self.opC.element.one_of("si8", "ui8")

    @assumes
    def elements_are_of_one_kind(self) -> Term:
        """Whether floats combine with integers is for the client API to say."""
        return all_of(is_float(matrix.element) == is_float(self.opC.element) for matrix in (self.opA, self.opB))

    @lowering
    def spirv_op(self) -> LowerOp:
        """The instruction takes its integers as unsigned, whatever their type, unless its mask says otherwise."""
        signs = {"ASigned": is_signed(self.opA.element), "BSigned": is_signed(self.opB.element)}
        fields = {f"matrix_operands.{case}": signed for case, signed in signs.items()}
        matrices = self.opA.lowered("a") | self.opB.lowered("b") | self.opC.lowered("c") | self.res.lowered("result")
        mask = (flag(signed, case) for case, signed in signs.items())
        return LowerOp(MulAdd, {**fields, **matrices}, (self.opA, self.opB, self.opC, *mask, *self.res.lowered_type))

    @meaning
    def only_a_load_transposes(self) -> dict[str, Like]:
        """The flags tell how A and B were loaded, which a cooperative matrix does not remember."""
        return {"a_transpose": None, "b_transpose": None}


class Elementwise(ToSpirv, ElementwiseRules):
    """Apply an operation to each element of a subgroup's matrices, as cooperative matrices."""

    name = "gpu.subgroup_mma_elementwise"

    args = Operand(Cooperative(counts=(2, 1, 3)))
    res = Result(Cooperative())

    @assumes
    def extension_has_the_operation(self) -> Term:
        """It has no maximum or minimum, and the verifier, which knows no target, is right to take those."""
        return ~self.opType.one_of("maxf", "minf")

    @rule(DIALECT("elementwise"))
    def extension_widens(self) -> Term:
        """extf gives wider floats."""
        wider = is_float(self.res.element) & (width(self.res.element) > width(self.args.element))
        return implies(self.opType == "extf", wider)

    @rule(DIALECT("elementwise"))
    def truncation_narrows(self) -> Term:
        """truncf gives narrower floats."""
        narrower = is_float(self.res.element) & (width(self.res.element) < width(self.args.element))
        return implies(is_case(self.opType, "truncf"), narrower)

    @rule(CORE("OpUDiv"))
    def divu_takes_no_signed_type(self) -> Term:
        """Unsigned division takes integers whose signedness is 0."""
        return implies(self.opType == "divu", ~is_signed(self.args.element))

    @lowering
    def spirv_op(self) -> LowerOp:
        arithmetic_ops = {op: self.opType == operation for operation, op in (ON_FLOATS | ON_INTEGERS).items()}
        return LowerOp(
            arithmetic_ops | {FConvert: self.opType.one_of(*CONVERSIONS)},
            self.args.lowered("operand", "operand1", "operand2") | self.res.lowered("result"),
            (self.args, *self.res.lowered_type),
        )


class ConstantMatrix(ToSpirv, ConstantRules):
    """Fill a subgroup's matrix with one value, as a cooperative matrix."""

    name = "gpu.subgroup_mma_constant_matrix"

    value = Operand(OneOf(*ELEMENTS))
    res = Result(Cooperative())

    @lowering
    def spirv_op(self) -> LowerOp:
        fields = {"constituents.element": self.value.type, **self.res.lowered("result")}
        return LowerOp(CompositeConstruct, fields, (self.value, *self.res.lowered_type))
