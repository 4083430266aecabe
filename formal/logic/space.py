"""A configuration space: its fields, and what makes a choice of their values well formed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from formal.errors import UsageError, did_you_mean
from formal.logic.evaluate import predicate
from formal.logic.terms import Config, Field, Term, Value, all_of, lift, variable


@dataclass(frozen=True, eq=False)
class Space:
    """A configuration is a tuple with one value for each field, in this order."""

    fields: tuple[Field, ...]
    constraints: tuple[Term, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @cached_property
    def term(self) -> Term:
        """True of exactly the configurations in the space."""
        return all_of([*map(domain, self.fields), *self.constraints])

    @cached_property
    def contains(self) -> Callable[[Config], bool]:
        return predicate(self.fields, self.term)

    @cached_property
    def can_hold(self) -> Callable[[Config], bool]:
        """Like `contains`, but also true of the values that fields only hold."""
        return self._widened({f.name: (f.holds[0], f.holds[-1]) for f in self.fields if f.holds}).contains

    def holding(self, values: Mapping[str, Value]) -> Space:
        """The space, widened to those of the values that their fields hold."""
        held = {name: (v,) for name, v in values.items() if isinstance(v, int) and v in self.field(name).holds}
        return self._widened({name: ends for name, ends in held.items() if not self.field(name).includes(*ends)})

    def _widened(self, numbers: Mapping[str, tuple[int, ...]]) -> Space:
        def widen(field: Field, ends: tuple[int, ...]) -> Field:
            low = None if field.low is None else min(field.low, *ends)
            return replace(field, low=low, high=None if field.high is None else max(field.high, *ends))

        fields = tuple(widen(field, numbers[field.name]) if field.name in numbers else field for field in self.fields)
        return Space(fields, self.constraints) if numbers else self

    def field(self, name: str) -> Field:
        if name not in self.names:
            raise UsageError(
                f"there is no field {name}.{did_you_mean(name, self.names)} The fields are: {', '.join(self.names)}"
            )
        return self.fields[self.names.index(name)]

    def named(self, config: Config) -> dict[str, Value]:
        return dict(zip(self.names, config, strict=True))

    def config(self, values: Mapping[str, Value]) -> Config:
        """The configuration with these values; a field that is left out takes its first value."""
        for name in values:
            self.field(name)
        return tuple(values.get(field.name, field.values[0]) for field in self.fields)

    def within(self, condition: Term) -> Space:
        return Space(self.fields, (*self.constraints, condition))


def domain(field: Field) -> Term:
    """True where the field has one of its values."""
    term = variable(field)
    if field.sort != "int":
        return lift(True) if set(field.values) == {False, True} else term.one_of(*field.values)
    if field.values == (None,):
        return term.one_of(None)
    in_range = all_of([field.low is None or term >= field.low, field.high is None or term <= field.high])
    return in_range | ~term.given if None in field.values else in_range
