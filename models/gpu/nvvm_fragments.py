"""`!gpu.mma_matrix`, as far as `wmma` has fragments for it."""

from functools import cached_property

from formal.lang import UNDEFINED, Citation, Op, Reader, Scope, Term, Types, all_of, among, lookup
from formal.models.nvvm.wmma import FRAGMENTS

MATRICES = {"COp": "c", "AOp": "a", "BOp": "b"}
# (use, element type): the PTX type.
PTX_TYPES = {
    **{(use, element): element for use in MATRICES for element in ("f16", "f64")},
    **{(use, e): ptx for use in ("AOp", "BOp") for e, ptx in (("f32", "tf32"), ("si8", "s8"), ("ui8", "u8"))},
    ("COp", "f32"): "f32",
    ("COp", "i32"): "s32",
}
# (use, element type, rows, columns): m, n and k. A square f32 accumulator serves two shapes, and takes the older.
SHAPES = {
    (use, element, *{"a": (m, k), "b": (k, n), "c": (m, n)}[matrix]): (m, n, k)
    for matrix, ptx_type, m, n, k in sorted(FRAGMENTS)
    for use, element in PTX_TYPES
    if (MATRICES[use], PTX_TYPES[use, element]) == (matrix, ptx_type) and k <= 16
}


def GPU(op: str) -> Citation:
    return Citation("MLIR GPU dialect", f"gpu.subgroup_mma_{op}")


class Fragment(Types):
    """The dialect's verifiers know no target, so a matrix that `wmma` lacks is left out rather than illegal."""

    def bind(self, scope: Scope) -> None:
        self.use = scope.choice("use", MATRICES)
        self.element = scope.choice("element", ("f16", "f32", "i32", "si8", "ui8", "f64"))
        self.rows = scope.integer("rows", (16, 8, 32, 4), 4, 32)
        self.columns = scope.integer("columns", (16, 8, 32, 4), 4, 32)
        scope.require(among(self._key, SHAPES))

    def spell(self, read: Reader) -> tuple[str, ...]:
        use, element, rows, columns = map(read, self._key)
        return (f'!gpu.mma_matrix<{rows}x{columns}x{element}, "{use}">',)

    @property
    def _key(self) -> tuple[Term, ...]:
        return self.use, self.element, self.rows, self.columns

    @cached_property
    def ptx_type(self) -> Term:
        return lookup((self.use, self.element), PTX_TYPES, UNDEFINED)

    @cached_property
    def shape(self) -> dict[str, Term]:
        """The m, n and k of the multiplication that the fragment is for."""
        return {
            name: lookup(self._key, {key: shape[axis] for key, shape in SHAPES.items()}, 0)
            for axis, name in enumerate("mnk")
        }

    def equals(self, other: "Fragment") -> Term:
        return all_of(mine == theirs for mine, theirs in zip(self._key, other._key, strict=True))


class ToNvvm(Op):
    pipeline = "gpu-nvvm"
    sample = 100
