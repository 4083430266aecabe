"""An op's operands and results."""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any, Self, TypeVar, overload

from formal.facts import OpDefinition, ValueDefinition
from formal.lang.scope import Argument, Scope
from formal.lang.types import Defined, OneOf, Types
from formal.logic.terms import implies, possible

T = TypeVar("T", bound=Types)
_Names = tuple[str, ...]
_ANY_CONSTANT = range(-(2**63), 2**64)


class _Values(Argument[T]):
    definition: ValueDefinition | None

    def __init__(self, types: Any, more: _Names, earlier_names: _Names) -> None:
        super().__init__(earlier_names=earlier_names)
        self.types: T = types
        if isinstance(types, str | None):
            vars(self)["types"] = Defined(*filter(None, [types]), *more)

    def with_types(self, texts: Sequence[str]) -> Self:
        """A copy that is written as these types, whatever its fields say."""
        fixed = copy(self)
        fixed.types = copy(self.types)
        vars(fixed.types)["spell"] = lambda read: tuple(texts)
        return fixed

    def _bind(self, scope: Scope, defined: tuple[ValueDefinition, ...]) -> T:
        self.definition = next((d for d in defined if d.name in (self.name, *self.earlier_names)), None)
        self.types.name, self.types.defined = self.name, self.definition is not None
        if isinstance(self.types, Defined):
            self.types.follow(self.definition)
        self.types.bind(scope)
        if self.definition is None and self.types.present.op != "const":
            scope.require(~self.types.present)
        return self.types


class Operand(_Values[T]):
    """With no `Types`, it has the types of its definition, and may name those that are legal.

    With `constants`, the field `NAME.value` says which constant it is, or is absent for a run-time value.
    """

    @overload
    def __init__(self, types: T, *, constants: tuple[int, ...] = (), earlier_names: _Names = ()) -> None: ...
    @overload
    def __init__(
        self: "Operand[Defined]", *legal: str, constants: tuple[int, ...] = (), earlier_names: _Names = ()
    ) -> None: ...
    def __init__(
        self, types: Any = None, *more: str, constants: tuple[int, ...] = (), earlier_names: _Names = ()
    ) -> None:
        super().__init__(types, more, earlier_names)
        self._constants = constants

    def bind(self, scope: Scope, op: OpDefinition) -> T:
        view = self._bind(scope, op.operands)
        if self._constants and (view.defined or not isinstance(view, Defined)):
            low, high = min(self._constants), max(self._constants)
            view.value = scope.integer("value", (None, *self._constants), low, high, holds=_ANY_CONSTANT)
            scope.require(view.present | ~view.value.given)
            if isinstance(view, OneOf):
                others = [t for t in possible(view.type) or () if t and not re.fullmatch(r"[su]?i\d+|index", str(t))]
                scope.require(implies(view.value.given, ~view.type.one_of(*others)))
        return view


class Guard(Operand[Defined]):
    """A predicate that the instruction runs under. A release is free to refuse it, and must honour it otherwise."""

    def __init__(self) -> None:
        super().__init__(constants=(1, 0))


class Result(_Values[T]):
    @overload
    def __init__(self, types: T, *, earlier_names: _Names = ()) -> None: ...
    @overload
    def __init__(self: "Result[Defined]", *legal: str, earlier_names: _Names = ()) -> None: ...
    def __init__(self, types: Any = None, *more: str, earlier_names: _Names = ()) -> None:
        super().__init__(types, more, earlier_names)

    def bind(self, scope: Scope, op: OpDefinition) -> T:
        return self._bind(scope, op.results)
