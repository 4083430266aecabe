"""What the arithmetic and the conversions share: they work on each element alone."""

from formal.lang import *
from formal.models.spirv.citations import KHR
from formal.models.spirv.matrix import MATRICES, SCALAR, Matrix
from formal.models.spirv.rules import MatrixOp

BY_ELEMENTS = KHR("Conversion Instructions and Arithmetic Instructions")


class Elementwise(MatrixOp):
    """An instruction whose result is shaped like its first operand."""

    result = Result(Matrix(*MATRICES, SCALAR))

    @property
    def source(self) -> Matrix:
        return next(matrix for matrix in self.matrices if matrix is not self.result)

    @rule(BY_ELEMENTS)
    def result_is_a_matrix(self) -> Term:
        """The result of a matrix is a matrix, of the same extension."""
        return self.result.form == self.source.form

    @rule(BY_ELEMENTS)
    def result_keeps_the_size(self) -> Term:
        """The result has the operand's rows and columns."""
        return implies(self.result.form == self.source.form, self.result.has_size_of(self.source))

    @rule(BY_ELEMENTS)
    def result_keeps_scope_and_use(self) -> Term:
        """The result has the operand's scope and use."""
        return implies(self.result.form == self.source.form, self.result.has_scope_and_use_of(self.source))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, *(matrix for matrix in self.matrices if matrix is not self.result))
