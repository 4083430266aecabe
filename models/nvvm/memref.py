"""The memrefs that higher dialects load fragments from and store them to, and the NVVM pointers that they become."""

from formal.lang import Citation, Op, Operand, Reader, Scope, Several, Term, Types, rule
from formal.models.nvvm.pointers import GENERIC, GLOBAL, SHARED

POINTERS = {None: GENERIC, "1": GLOBAL, "3": SHARED}


class MemRef(Types):
    """A memref of 64 elements in each dimension. If `gaps`, its innermost stride is 2."""

    def __init__(self, *elements: str) -> None:
        self._elements = elements

    def bind(self, scope: Scope) -> None:
        self.element = scope.choice("element", self._elements)
        self.rank = scope.integer("rank", (2, 1), 1, 2)
        self.space = scope.choice("space", reversed(POINTERS))
        self.gaps = scope.flag("gaps")

    def spell(self, read: Reader) -> tuple[str, ...]:
        rank = read(self.rank)
        layout = f"strided<[{'128, ' * (rank - 1)}2]>" if read(self.gaps) else None
        return (f"memref<{', '.join(filter(None, ('64x' * rank + read(self.element), layout, read(self.space))))}>",)

    @property
    def pointer(self) -> Term:
        return self.space.mapped(POINTERS)


class Indexed(Op):
    """An op that addresses one element of a memref."""

    indices = Operand(Several("index", counts=(2, 1, 0, 3)))

    @property
    def memref(self) -> MemRef:
        raise NotImplementedError

    @rule(Citation("MLIR builtin dialect", "MemRefType"))
    def one_index_for_each_dimension(self) -> Term:
        """An element of a memref has as many indices as the memref has dimensions."""
        return self.indices.count == self.memref.rank
