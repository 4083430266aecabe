"""What the lowerings to NVVM share: the `wmma` fragment that a matrix becomes."""

from functools import cached_property

from formal.lang import *
from formal.models.gpu.matrix import Matrices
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


class Fragment(Matrices):
    """The dialect's verifiers know no target, so a matrix that `wmma` lacks is left out rather than illegal."""

    sizes, largest = (16, 8, 32, 4), 32

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        scope.require(among(self._key, SHAPES))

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


class ToNvvm(Op):
    pipeline = "gpu-nvvm"
    sample = 100
