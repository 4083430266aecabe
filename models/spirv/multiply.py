"""The multiply-add of cooperative matrices, and the number of an invocation's components."""

from formal.lang import (
    FlagsAttr,
    Instruction,
    Like,
    OneOf,
    Operand,
    Result,
    Term,
    TypeAttr,
    all_of,
    flag,
    implies,
    lowering,
    may_reject,
    meaning,
    rule,
)
from formal.models.spirv.matrix import KHR, KHR_MATRIX, NV_MATRIX, SCALAR, Matrix, MatrixOp, is_float

# MLIR's name for each bit of the mask, and the grammar's.
MATRIX_OPERANDS = {
    "ASigned": "MatrixASignedComponentsKHR",
    "BSigned": "MatrixBSignedComponentsKHR",
    "CSigned": "MatrixCSignedComponentsKHR",
    "ResultSigned": "MatrixResultSignedComponentsKHR",
    "AccSat": "SaturatingAccumulationKHR",
}

MUL_ADD = KHR("OpCooperativeMatrixMulAddKHR")
LENGTH = KHR("OpCooperativeMatrixLengthKHR")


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


class NvMulAdd(Product):
    """Multiply two cooperative matrices of the NV extension and add a third."""

    name = "spirv.NV.CooperativeMatrixMulAdd"

    a = Operand(Matrix(NV_MATRIX))
    b = Operand(Matrix(NV_MATRIX))
    c = Operand(Matrix(NV_MATRIX))
    result = Result(Matrix(NV_MATRIX))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.a, self.b, self.c)


class Length(MatrixOp):
    """The number of a cooperative matrix's components that the invocation holds."""

    name = "spirv.KHR.CooperativeMatrixLength"

    cooperative_matrix_type = TypeAttr(Matrix(KHR_MATRIX, SCALAR))
    result = Result(OneOf("i32", "ui32", "si32", "i64"))

    @rule(LENGTH)
    def type_is_a_matrix(self) -> Term:
        """The type is a cooperative matrix type."""
        return self.cooperative_matrix_type.is_matrix

    @rule(LENGTH)
    def result_is_unsigned_32_bits(self) -> Term:
        """The result is an unsigned 32-bit integer."""
        return self.result.type.one_of("i32", "ui32")

    @may_reject
    def spelled_differently(self) -> Term:
        """MLIR may ask for the signless type."""
        return self.result.type == "ui32"

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.cooperative_matrix_type)

    @meaning
    def the_type_is_an_operand(self) -> dict[str, Like]:
        """The instruction refers to the type as a whole, so no part of it can be dropped."""
        parts = ("form", "element", "rows", "columns", "scope", "use")
        return {f"cooperative_matrix_type.{part}": None for part in parts}


class NvLength(Length):
    """The number of an NV cooperative matrix's components that the invocation holds."""

    name = "spirv.NV.CooperativeMatrixLength"

    cooperative_matrix_type = TypeAttr(Matrix(NV_MATRIX, SCALAR))
