"""What the lowerings to SPIR-V share: the KHR cooperative matrix that a matrix becomes."""

from formal.lang import *
from formal.models.gpu.matrix import Matrices
from formal.models.spirv.matrix import LARGEST_DIMENSION
from formal.models.spirv.multiply import MulAdd

USES = {"COp": "MatrixAcc", "AOp": "MatrixA", "BOp": "MatrixB"}


class Cooperative(Matrices):
    """SPIR-V, unlike `wmma`, has a type for every size."""

    largest = LARGEST_DIMENSION

    def lowered(self, *names: str) -> dict[str, Like]:
        """The fields of the SPIR-V op's operands or results that have these names."""
        parts = {"element": self.element, "rows": self.rows, "columns": self.columns, "use": self.use.mapped(USES)}
        parts["scope"] = lift("Subgroup")
        return {f"{name}.{part}": value for name in names for part, value in parts.items()}

    @property
    def lowered_type(self) -> tuple[Term, ...]:
        """The parts of the SPIR-V type, in which ui8 is i8."""
        element = self.element.mapped({"ui8": "i8"}, self.element)
        return lift("coopmatrix"), self.rows, self.columns, element, lift("Subgroup"), self.use.mapped(USES)


class ToSpirv(Op):
    pipeline = "gpu-spirv"
    # A release without it lowers to the NV extension.
    needs = (MulAdd.name,)
    sample = 40
