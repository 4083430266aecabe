"""The rules of the `gpu.subgroup_mma_*` ops that hold whatever they are lowered to."""

from formal.lang import *
from formal.models.gpu.matrix import Matrices

INTEGER_OPERATIONS = ("addi", "subi", "muli", "divs", "divu", "negates")
CONVERSIONS = ("extf", "truncf")
ONE_OPERAND = ("negatef", "negates", *CONVERSIONS)


def DIALECT(op: str) -> Citation:
    return Citation("MLIR GPU dialect", f"gpu.subgroup_mma_{op}")


class ComputeRules(Op):
    a_transpose = BoolAttr()
    b_transpose = BoolAttr()
    opA: Operand[Matrices]
    opB: Operand[Matrices]
    opC: Operand[Matrices]
    res: Result[Matrices]

    @rule(DIALECT("compute"))
    def operands_are_a_b_c(self) -> Term:
        """A is an AOp, B a BOp, and C a COp."""
        return (self.opA.use == "AOp") & (self.opB.use == "BOp") & (self.opC.use == "COp")

    @rule(DIALECT("compute"))
    def shapes_multiply(self) -> Term:
        """A has the rows of C, B has its columns, and B has as many rows as A has columns."""
        outer = (self.opC.rows == self.opA.rows) & (self.opC.columns == self.opB.columns)
        return outer & (self.opB.rows == self.opA.columns)

    @rule(DIALECT("compute"))
    def result_is_like_c(self) -> Term:
        """The result has the type of C."""
        return self.res.is_shaped_like(self.opC) & (self.res.element == self.opC.element)


class ElementwiseRules(Op):
    opType = EnumAttr()
    args: Operand[Matrices]
    res: Result[Matrices]

    @rule(DIALECT("elementwise"))
    def operation_suits_elements(self) -> Term:
        """An operation on floats gets floats, and one on integers gets integers."""
        return self.opType.one_of(*INTEGER_OPERATIONS) != self.args.element.one_of("f16", "f32", "f64")

    @rule(DIALECT("elementwise"))
    def operand_count(self) -> Term:
        """Negation and conversion take one matrix, and the other operations two."""
        return self.args.count == choose(self.opType.one_of(*ONE_OPERAND), 1, 2)

    @rule(DIALECT("elementwise"))
    def result_is_like_the_operands(self) -> Term:
        """The result has the operands' type, but for the elements of a conversion."""
        same_elements = implies(~self.opType.one_of(*CONVERSIONS), self.res.element == self.args.element)
        return self.res.is_shaped_like(self.args) & same_elements


class ConstantRules(Op):
    value: Operand[OneOf]
    res: Result[Matrices]

    @rule(DIALECT("constant_matrix"))
    def value_is_an_element(self) -> Term:
        """The matrix holds elements of the value's type."""
        return self.value.type == self.res.element
