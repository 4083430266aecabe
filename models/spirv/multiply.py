"""The multiply-add of cooperative matrices."""

from formal.lang import *
from formal.models.spirv.citations import KHR
from formal.models.spirv.elements import is_float
from formal.models.spirv.matrix import KHR_MATRIX, Matrix
from formal.models.spirv.rules import MatrixOp

# MLIR's name for each bit of the mask, and the grammar's.
MATRIX_OPERANDS = {
    "ASigned": "MatrixASignedComponentsKHR",
    "BSigned": "MatrixBSignedComponentsKHR",
    "CSigned": "MatrixCSignedComponentsKHR",
    "ResultSigned": "MatrixResultSignedComponentsKHR",
    "AccSat": "SaturatingAccumulationKHR",
}

MUL_ADD = KHR("OpCooperativeMatrixMulAddKHR")


class Product(MatrixOp):
    """Result = A·B + C, in either extension. Both leave it to the client API which component types combine."""

    sample = 320

    a = Operand(Matrix(KHR_MATRIX, use="MatrixA"))
    b = Operand(Matrix(KHR_MATRIX, use="MatrixB"))
    c = Operand(Matrix(KHR_MATRIX))
    result = Result(Matrix(KHR_MATRIX))

    @rule(MUL_ADD)
    def k_is_consistent(self) -> Term:
        """B has as many rows as A has columns."""
        return self.b.rows == self.a.columns

    @rule(MUL_ADD)
    def m_is_consistent(self) -> Term:
        """C has as many rows as A."""
        return self.c.rows == self.a.rows

    @rule(MUL_ADD)
    def n_is_consistent(self) -> Term:
        """C has as many columns as B."""
        return self.c.columns == self.b.columns

    @rule(MUL_ADD)
    def result_has_the_size_of_c(self) -> Term:
        """The result has the rows and columns of C."""
        return self.result.has_size_of(self.c)

    @rule(MUL_ADD)
    def scopes_agree(self) -> Term:
        """A, B, C and the result have one scope."""
        return all_of(matrix.scope == self.a.scope for matrix in (self.b, self.c, self.result))


class MulAdd(Product):
    """Multiply two cooperative matrices and add a third."""

    name = "spirv.KHR.CooperativeMatrixMulAdd"

    matrix_operands = FlagsAttr()

    @rule(MUL_ADD)
    def operands_have_their_uses(self) -> Term:
        """A is a MatrixA, B is a MatrixB, and C is an accumulator."""
        return (self.a.use == "MatrixA") & (self.b.use == "MatrixB") & (self.c.use == "MatrixAcc")

    @rule(MUL_ADD)
    def result_is_an_accumulator(self) -> Term:
        """The result is an accumulator."""
        return self.result.use == "MatrixAcc"

    @rule(KHR("Validation Rules"))
    def only_integers_are_signed(self) -> Term:
        """A matrix can be marked as signed only if its components are integers."""
        marks = {"ASigned": self.a, "BSigned": self.b, "CSigned": self.c, "ResultSigned": self.result}
        return all_of(implies(self.matrix_operands.has(mark), ~is_float(m.element)) for mark, m in marks.items())

    @lowering
    def opcode(self) -> Instruction:
        mask = (flag(self.matrix_operands.has(case), bit) for case, bit in MATRIX_OPERANDS.items())
        return self.instruction(self.result, self.a, self.b, self.c, *mask)

    @meaning
    def no_mask_is_the_empty_mask(self) -> dict[str, Like]:
        return {"matrix_operands.given": None}
