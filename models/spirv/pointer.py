"""The pointer type."""

from collections.abc import Iterator, Sequence

from formal.lang import *


class Pointer(Types):
    """A pointer to one of the listed types, in one of the listed storage classes."""

    pointee: Term
    storage: Term

    def __init__(self, *pointees: str, storage: tuple[str, ...]) -> None:
        self._pointees, self._storage = pointees, storage

    def bind(self, scope: Scope) -> None:
        self.pointee = scope.choice("pointee", self._pointees)
        self.storage = scope.choice("storage", self._storage)

    def spell(self, read: Reader) -> tuple[str, ...]:
        return (f"!spirv.ptr<{read(self.pointee)}, {read(self.storage)}>",)

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        match types:
            case [Syntax("!spirv.ptr", [pointee, storage])]:
                yield {self.pointee: pointee.text, self.storage: storage.text}
