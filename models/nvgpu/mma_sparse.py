"""`nvgpu.mma.sp.sync`: the sparse warp-level `mma.sp` on vectors."""

from formal.lang import *
from formal.models.nvgpu.mma import DIALECT, VectorMma
from formal.models.nvvm.fragments import registers, shape_name
from formal.models.nvvm.mma_sparse import (
    ACCUMULATES_IN,
    SHAPES,
    SPARSE,
    SPARSE_CITATIONS,
    STORAGE,
    minimum_sparse_target,
    selects_threads,
)


class NvgpuMmaSpSync(VectorMma):
    """D = A·B + C with a sparse A on each thread's fragments, as vectors with one row for each register."""

    name = "nvgpu.mma.sp.sync"
    sample = 200
    citations = SPARSE_CITATIONS | {DIALECT: Citation(DIALECT.document, name)}

    sparsitySelector = IntAttr(1, 2, 3, 4)
    sparseMetadata = Operand(OneOf("vector<2xi16>"))

    @size
    def a_rows(self) -> Size:
        return registers(self.mmaShape.m, self.mmaShape.k, self.a_type, sparsity=2)

    @rule(SPARSE)
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the multiplicands' type."""
        return implies(self.has_multiplicand, among(self.variant, SHAPES))

    @rule(SPARSE)
    def c_type_suits_multiplicands(self) -> Term:
        """C is s32 for integers and f32 for floats; f16 too for f16."""
        return implies(self.has_multiplicand, among((self.kind, self.c_type), ACCUMULATES_IN))

    @rule(STORAGE)
    def selector_suits_shape(self) -> Term:
        """The selector is 0 to 3, 0 or 1, or 0, as one, two or all of four threads hold the metadata."""
        return selects_threads(self.sparsitySelector, self.variant)

    @lowering
    def inline_ptx(self) -> Instruction:
        form = dotted(shape_name(*self.variant[1:]), "row.col", flag(self.saturates, "satfinite"))
        selector = self.sparsitySelector.mapped({value: hex(value) for value in range(4)})
        return Instruction(
            dotted("mma.sp.sync.aligned", form, self.c_type, self.a_type, self.a_type, self.c_type),
            operands=(lift("result"), self.matrixA, self.matrixB, self.matrixC, self.sparseMetadata, selector),
        )

    @target
    def minimum_target(self) -> Term:
        return minimum_sparse_target(self.kind)
