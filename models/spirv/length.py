"""The number of an invocation's components of a cooperative matrix."""

from formal.lang import *
from formal.models.spirv.citations import KHR
from formal.models.spirv.matrix import KHR_MATRIX, SCALAR, Matrix
from formal.models.spirv.rules import MatrixOp

LENGTH = KHR("OpCooperativeMatrixLengthKHR")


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
