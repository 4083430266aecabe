"""The rules of the `gpu.subgroup_mma_*` ops that hold whatever they are lowered to."""

from formal.lang import (
    BoolAttr,
    Citation,
    EnumAttr,
    OneOf,
    Op,
    Operand,
    Result,
    Term,
    any_of,
    choose,
    implies,
    may_reject,
    rule,
)
from formal.models.gpu.matrix import Matrices

INTEGER_OPERATIONS = ("addi", "subi", "muli", "divs", "divu", "negates")
ONE_OPERAND = ("negatef", "negates", "extf")


def DIALECT(op: str) -> Citation:
    return Citation("MLIR GPU dialect", f"gpu.subgroup_mma_{op}")


class MatrixOp(Op):
    @may_reject
    def doubles(self) -> Term:
        """The matrix type need not take f64."""
        return any_of(view.element == "f64" for view in vars(self).values() if isinstance(view, Matrices))


class ComputeRules(MatrixOp):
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


class ElementwiseRules(MatrixOp):
    opType = EnumAttr()
    args: Operand[Matrices]
    res: Result[Matrices]

    @rule(DIALECT("elementwise"))
    def operation_suits_elements(self) -> Term:
        """An operation on floats gets floats, and one on integers gets integers."""
        return self.opType.one_of(*INTEGER_OPERATIONS) != self.args.element.one_of("f16", "f32", "f64")

    @rule(DIALECT("elementwise"))
    def operand_count(self) -> Term:
        """Negation and extension take one matrix, and the other operations two."""
        return self.args.count == choose(self.opType.one_of(*ONE_OPERAND), 1, 2)

    @rule(DIALECT("elementwise"))
    def result_is_like_the_operands(self) -> Term:
        """The result has the operands' type, but for the elements of an extension."""
        same_elements = implies(self.opType != "extf", self.res.element == self.args.element)
        return self.res.is_shaped_like(self.args) & same_elements


class ConstantRules(MatrixOp):
    value: Operand[OneOf]
    res: Result[Matrices]

    @rule(DIALECT("constant_matrix"))
    def value_is_an_element(self) -> Term:
        """The matrix holds elements of the value's type."""
        return self.value.type == self.res.element
