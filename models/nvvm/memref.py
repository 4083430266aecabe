"""The memrefs that higher dialects load fragments from and store them to, and the NVVM pointers that they become."""

from collections.abc import Iterator, Sequence

from formal.lang import *
from formal.models.nvvm.pointers import GENERIC, GLOBAL, SHARED

POINTERS = {None: GENERIC, "1": GLOBAL, "3": SHARED}
# The GPU dialect's names for NVPTX's address spaces.
_NAMED_SPACES = {"global": "1", "workgroup": "3"}


class MemRef(Types):
    """A ranked memref. It has `gaps` unless its innermost stride is known to be 1.

    Sizes and the offset only go into the address, so they are no fields. A probe is 64 wide, and its gap is 2.
    """

    def __init__(self, *elements: str) -> None:
        self._elements = elements

    def bind(self, scope: Scope) -> None:
        self.element = scope.choice("element", self._elements)
        self.rank = scope.integer("rank", (2, 1), 1, 2, holds=range(65))
        self.space = scope.choice("space", reversed(POINTERS))
        self.gaps = scope.flag("gaps")

    def spell(self, read: Reader) -> tuple[str, ...]:
        rank = read(self.rank)
        strides = [str(2 * 64**outer) for outer in reversed(range(rank))]
        layout = f"strided<[{', '.join(strides)}]>" if read(self.gaps) else None
        return (f"memref<{', '.join(filter(None, ('64x' * rank + read(self.element), layout, read(self.space))))}>",)

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        match types:
            case [Syntax("memref", [element, *rest], [*shape])]:
                strides = rest.pop(0).parameters[:1] if rest and rest[0].name == "strided" else ()
                gaps = any(stride.integer != 1 for listed in strides for stride in listed.parameters[-1:])
                space = _address_space(rest[0]) if rest else None
                yield {self.element: element.text, self.rank: len(shape), self.space: space, self.gaps: gaps}

    @property
    def pointer(self) -> Term:
        return self.space.mapped(POINTERS)


def _address_space(attribute: Syntax) -> str:
    match attribute:
        case Syntax("#gpu.address_space", [name]):
            return _NAMED_SPACES.get(name.text, name.text)
    return attribute.name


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
