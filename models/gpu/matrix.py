"""The type `!gpu.mma_matrix`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from formal.lang import *

ELEMENTS = ("f16", "f32", "i32", "si8", "ui8", "f64")


class Matrices(Types):
    """`count` matrices of one type. A lowering says which sizes are worth probing, and how large one can be."""

    sizes: ClassVar[tuple[int, ...]] = (16, 8, 32)
    largest: ClassVar[int]

    def __init__(self, *, counts: tuple[int, ...] = (), use: str = "COp") -> None:
        self._counts, self._use = counts, use

    def bind(self, scope: Scope) -> None:
        self.count = scope.integer("count", self._counts, 1, max(self._counts)) if self._counts else lift(1)
        self.element = scope.choice("element", ELEMENTS)
        self.rows = scope.integer("rows", self.sizes, 1, self.largest)
        self.columns = scope.integer("columns", self.sizes, 1, self.largest)
        self.use = scope.choice("use", (self._use, "COp", "AOp", "BOp"))

    def spell(self, read: Reader) -> tuple[str, ...]:
        text = f'!gpu.mma_matrix<{read(self.rows)}x{read(self.columns)}x{read(self.element)}, "{read(self.use)}">'
        return (text,) * int(read(self.count))

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        match [*set(types)]:
            case [Syntax("!gpu.mma_matrix", [element, use], [rows, columns])]:
                shape = {self.count: len(types), self.rows: rows, self.columns: columns}
                yield {**shape, self.element: element.text, self.use: use.text}

    def is_shaped_like(self, other: "Matrices") -> Term:
        return (self.rows == other.rows) & (self.columns == other.columns) & (self.use == other.use)
