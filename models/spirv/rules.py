"""The rules that hold wherever a cooperative matrix is used."""

from formal.lang import *
from formal.models.spirv.citations import CORE, KHR
from formal.models.spirv.elements import FOREIGN, NOT_NUMBERS
from formal.models.spirv.matrix import Matrix

MATRIX_TYPE = KHR("OpTypeCooperativeMatrixKHR")


class MatrixOp(Op):
    """An op that has cooperative matrices among its types."""

    sample = 24

    def __init_subclass__(cls) -> None:
        """The opcode has the op's name, with the vendor moved to the end."""
        if "name" in vars(cls):
            _, *vendor, name = cls.name.split(".")
            cls.family = f"Op{name}{''.join(vendor)}"

    @property
    def matrices(self) -> list[Matrix]:
        return [view for view in vars(self).values() if isinstance(view, Matrix)]

    @property
    def all_numeric(self) -> Term:
        return all_of(matrix.is_numeric for matrix in self.matrices)

    def instruction(self, *operands: Types | Term) -> Instruction:
        """The op's opcode. A result among the operands stands for its type."""
        return Instruction(joined(self.family), operands)

    @rule(MATRIX_TYPE)
    def component_is_a_number(self) -> Term:
        """A matrix's component type is a scalar integer or float."""
        return all_of(~matrix.element.one_of(*NOT_NUMBERS) for matrix in self.matrices)

    @rule(CORE("OpTypeFloat and OpTypeInt"))
    def component_exists(self) -> Term:
        """SPIR-V has the component type: a float is IEEE's of 16, 32 or 64 bits or bf16, and an integer has a width."""
        return all_of(~matrix.element.one_of(*FOREIGN) for matrix in self.matrices)

    @rule(MATRIX_TYPE)
    def dimensions_fit_32_bits(self) -> Term:
        """The numbers of rows and of columns are 32-bit constants.

        The NV extension names no width, but MLIR's type for it holds no more.
        """
        return all_of(matrix.is_small_enough for matrix in self.matrices)
