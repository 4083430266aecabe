"""`!gpu.mma_matrix`, and the KHR cooperative matrix that it becomes."""

from formal.lang import Citation, Like, Op, Reader, Scope, Term, Types, any_of, lift, may_reject
from formal.models.spirv.matrix import LARGEST_DIMENSION
from formal.models.spirv.multiply import MulAdd

USES = {"COp": "MatrixAcc", "AOp": "MatrixA", "BOp": "MatrixB"}
ELEMENTS = ("f16", "f32", "i32", "si8", "ui8", "f64")


def DIALECT(op: str) -> Citation:
    return Citation("MLIR GPU dialect", f"gpu.subgroup_mma_{op}")


class MmaMatrix(Types):
    """`count` matrices of one type. SPIR-V, unlike `wmma`, has a type for every size."""

    def __init__(self, *, counts: tuple[int, ...] = (), use: str = "COp") -> None:
        self._counts, self._use = counts, use

    def bind(self, scope: Scope) -> None:
        self.count = scope.integer("count", self._counts, 1, max(self._counts)) if self._counts else lift(1)
        self.element = scope.choice("element", ELEMENTS)
        self.rows = scope.integer("rows", (16, 8, 32), 1, LARGEST_DIMENSION)
        self.columns = scope.integer("columns", (16, 8, 32), 1, LARGEST_DIMENSION)
        self.use = scope.choice("use", (self._use, *USES))

    def spell(self, read: Reader) -> tuple[str, ...]:
        text = f'!gpu.mma_matrix<{read(self.rows)}x{read(self.columns)}x{read(self.element)}, "{read(self.use)}">'
        return tuple(text for _ in range(read(self.count)))

    def is_shaped_like(self, other: "MmaMatrix") -> Term:
        return (self.rows == other.rows) & (self.columns == other.columns) & (self.use == other.use)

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

    @may_reject
    def doubles(self) -> Term:
        """The matrix type need not take f64."""
        return any_of(view.element == "f64" for view in vars(self).values() if isinstance(view, MmaMatrix))
