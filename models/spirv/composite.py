"""A cooperative matrix made from one scalar."""

from formal.lang import Instruction, Operand, Result, Several, Term, lowering, may_reject, rule
from formal.models.spirv.matrix import KHR, MATRICES, NOT_NUMBERS, WIDTHS, Matrix, MatrixOp, same_in_spirv

COMPOSITE = KHR("Composite Instructions")


class CompositeConstruct(MatrixOp):
    """Fill a cooperative matrix with one value."""

    name = "spirv.CompositeConstruct"

    constituents = Operand(Several(*WIDTHS, *NOT_NUMBERS, counts=(1, 0, 2)))
    result = Result(Matrix(*MATRICES))

    @rule(COMPOSITE)
    def has_one_constituent(self) -> Term:
        """A matrix is made from exactly one constituent."""
        return self.constituents.count == 1

    @rule(COMPOSITE)
    def constituent_has_the_component_type(self) -> Term:
        """The constituent has the matrix's component type."""
        return same_in_spirv(self.constituents.element, self.result.element)

    @may_reject
    def spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return self.constituents.element != self.result.element

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.constituents)
