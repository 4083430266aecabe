"""An op's operands and results."""

from collections.abc import Sequence
from copy import copy
from typing import Self, TypeVar

from formal.facts import OpDefinition, ValueDefinition
from formal.lang.scope import Argument, Scope
from formal.lang.types import Types

T = TypeVar("T", bound=Types)
_ANY_CONSTANT = range(-(2**63), 2**64)


class _Values(Argument[T]):
    definition: ValueDefinition | None

    def __init__(self, types: T, *, earlier_names: tuple[str, ...] = ()) -> None:
        super().__init__(earlier_names=earlier_names)
        self.types = types

    def with_types(self, texts: Sequence[str]) -> Self:
        """A copy that is written as these types, whatever its fields say."""
        fixed = copy(self)
        fixed.types = copy(self.types)
        vars(fixed.types)["spell"] = lambda read: tuple(texts)
        return fixed

    def _bind(self, scope: Scope, defined: tuple[ValueDefinition, ...]) -> T:
        self.definition = next((d for d in defined if d.name in (self.name, *self.earlier_names)), None)
        self.types.name = self.name
        self.types.bind(scope)
        if self.definition is None and self.types.present.op != "const":
            scope.require(~self.types.present)
        return self.types


class Operand(_Values[T]):
    """With `constants`, the field `NAME.value` says which constant it is, or is absent for a run-time value."""

    def __init__(self, types: T, *, constants: tuple[int, ...] = (), earlier_names: tuple[str, ...] = ()) -> None:
        super().__init__(types, earlier_names=earlier_names)
        self._constants = constants

    def bind(self, scope: Scope, op: OpDefinition) -> T:
        view = self._bind(scope, op.operands)
        if self._constants:
            low, high = min(self._constants), max(self._constants)
            view.value = scope.integer("value", (None, *self._constants), low, high, holds=_ANY_CONSTANT)
            scope.require(view.present | ~view.value.given)
        return view


class Result(_Values[T]):
    def bind(self, scope: Scope, op: OpDefinition) -> T:
        return self._bind(scope, op.results)
