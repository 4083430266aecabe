"""An op's attributes. Their cases, defaults and syntax come from the release that a model is bound to.

An attribute that the release lacks keeps its fields, fixed at "absent".
"""

from __future__ import annotations

import re
from abc import abstractmethod
from typing import TypeVar

from formal.facts import AttributeDefinition, OpDefinition
from formal.lang.scope import Argument, Reader, Scope, View
from formal.lang.types import Types
from formal.logic.terms import Term, any_of, implies, lift

T = TypeVar("T", bound=Types)
_NEAR_ZERO = (0, 1, -1)
# Verifiers allocate in proportion to a shape, so one at the type's limit would take gigabytes.
_LARGEST_DIMENSION = 1024


class Attribute(Argument[View]):
    definition: AttributeDefinition
    defined: bool
    kinds: tuple[str, ...]

    def bind(self, scope: Scope, op: OpDefinition) -> View:
        found = next((a for a in op.attributes if a.name in (self.name, *self.earlier_names)), None)
        self.defined = found is not None
        self.definition = found or AttributeDefinition(self.name, "other", optional=True)
        if found and found.kind not in self.kinds:
            raise TypeError(f"{op.name} defines {found.name} as {found.kind}, not as {self.kinds[0]}")
        return self.view(scope)

    @abstractmethod
    def view(self, scope: Scope) -> View: ...

    @abstractmethod
    def spell(self, read: Reader) -> str | None:
        """The attribute's value in MLIR; None to leave the attribute out."""

    def _integer(self, scope: Scope, part: str, probes: tuple[int | None, ...]) -> Term:
        limit = 2 ** (self.definition.bits - 1)
        extremes = (_LARGEST_DIMENSION, -_LARGEST_DIMENSION) if part else (limit - 1, -limit)
        values = [v for v in (*probes, *_NEAR_ZERO, *extremes) if v is None or -limit <= v < limit]
        return scope.integer(part, values if self.defined else [None], -limit, limit - 1)


class EnumAttr(Attribute[Term]):
    """One of the release's cases. With `omit`, a required attribute is also probed absent."""

    kinds = ("enum",)

    def __init__(self, *, omit: bool = False, earlier_names: tuple[str, ...] = ()) -> None:
        super().__init__(earlier_names=earlier_names)
        self._omit = omit

    def view(self, scope: Scope) -> Term:
        definition = self.definition
        plainest = [definition.default] if isinstance(definition.default, str) else []
        optional = [None] if definition.optional and not plainest else []
        self._term = scope.choice("", [*plainest, *optional, *definition.cases, *([None] * self._omit)])
        return self._term

    def spell(self, read: Reader) -> str | None:
        case = read(self._term)
        if case is None or case == self.definition.default:
            return None
        keyword = case if re.fullmatch(r"[A-Za-z_][\w.$]*", case) else f'"{case}"'
        return self.definition.syntax.format(keyword, number=self.definition.cases[case])


class BoolAttr(Attribute[Term]):
    """A Boolean or a unit attribute."""

    kinds = ("bool", "unit")

    def view(self, scope: Scope) -> Term:
        default = bool(self.definition.default)
        self._term = scope.flag("", (default, not default) if self.defined else (False,))
        return self._term

    def spell(self, read: Reader) -> str | None:
        value = read(self._term)
        if self.definition.optional and value == bool(self.definition.default):
            return None
        return "unit" if self.definition.kind == "unit" else str(value).lower()


class IntAttr(Attribute[Term]):
    """Any integer of the attribute's width. `probes` are tried besides zero and the limits."""

    kinds = ("int",)

    def __init__(self, *probes: int, earlier_names: tuple[str, ...] = ()) -> None:
        super().__init__(earlier_names=earlier_names)
        self._probes = probes

    def view(self, scope: Scope) -> Term:
        default = self.definition.default if isinstance(self.definition.default, int) else None
        self._term = self._integer(scope, "", (*[default] * self.definition.optional, *self._probes))
        return self._term

    def spell(self, read: Reader) -> str | None:
        value = read(self._term)
        return None if value == self.definition.default else self.definition.syntax.format(value)


class StructAttr(Attribute["StructAttr"]):
    """Named integers, such as `shape.m`, each with the values to probe."""

    kinds = ("struct",)

    def __init__(self, *, earlier_names: tuple[str, ...] = (), **probes: tuple[int, ...]) -> None:
        super().__init__(earlier_names=earlier_names)
        self._probes = probes
        self.parts: dict[str, Term] = {}

    def view(self, scope: Scope) -> StructAttr:
        self.parts = {part: self._integer(scope, part, probes) for part, probes in self._probes.items()}
        return self

    def __getattr__(self, part: str) -> Term:
        parts: dict[str, Term] = vars(self).get("parts", {})
        if part not in parts:
            raise AttributeError(f"{vars(self).get('name')} has no part {part}")
        return parts[part]

    def spell(self, read: Reader) -> str | None:
        if not self.defined:
            return None
        return self.definition.syntax.format(", ".join(f"{p} = {read(t)}" for p, t in self.parts.items()))


class IntArrayAttr(StructAttr):
    """An array of `length` integers. The first have names; any further ones are 1."""

    kinds = ("int-array",)

    def view(self, scope: Scope) -> StructAttr:
        named = len(self._probes)
        self.length = scope.integer("length", (named, *range(named + 2)), 0, named + 1)
        return super().view(scope)

    def spell(self, read: Reader) -> str | None:
        entries = [*map(read, self.parts.values()), 1][: read(self.length)]
        return self.definition.syntax.format(", ".join(map(str, entries))).replace(": >", ">")


class FlagsAttr(Attribute["FlagsAttr"]):
    """A bit enum, as one flag for each of the release's cases. `given` tells absent from empty."""

    kinds = ("flags",)

    def view(self, scope: Scope) -> FlagsAttr:
        bits = [case for case, number in self.definition.cases.items() if number.bit_count() == 1]
        self.given = scope.flag("given") if self.definition.optional else lift(True)
        self.flags = {case: scope.flag(case) for case in bits}
        scope.require(implies(any_of(self.flags.values()), self.given) if self.defined else ~self.given)
        return self

    def has(self, case: str) -> Term:
        """False throughout if the release lacks the case."""
        return self.flags.get(case, lift(False))

    def spell(self, read: Reader) -> str | None:
        if not read(self.given):
            return None
        cases = [case for case, term in self.flags.items() if read(term)]
        empty = [case for case, number in self.definition.cases.items() if number == 0]
        number = sum(self.definition.cases[case] for case in cases)
        return self.definition.syntax.format(self.definition.separator.join(cases or empty), number=number)


class TypeAttr(Attribute[T]):
    """An attribute whose value is a type."""

    kinds = ("type",)

    def __init__(self, types: T, *, earlier_names: tuple[str, ...] = ()) -> None:
        super().__init__(earlier_names=earlier_names)
        self._types = types

    def view(self, scope: Scope) -> T:
        self._types.name = self.name
        self._types.bind(scope)
        return self._types

    def spell(self, read: Reader) -> str | None:
        return next(iter(self._types.spell(read)), None) if self.defined else None
