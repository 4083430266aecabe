"""Which values of one field a formula leaves open, read off its shape without solving it."""

from dataclasses import dataclass
from math import inf

from formal.logic.evaluate import predicate
from formal.logic.terms import Field, Term, Value, all_of, conjuncts, fields_of, possible

WIDEST_RANGE = 100_000


@dataclass(frozen=True)
class _Open:
    """The listed values, and the integers from `low` to `high`."""

    listed: frozenset[Value] = frozenset()
    low: float = inf
    high: float = -inf

    def has(self, value: Value) -> bool:
        return value in self.listed or (isinstance(value, int) and self.low <= value <= self.high)

    def __or__(self, other: "_Open") -> "_Open":
        ranges = [side for side in (self, other) if side.low <= side.high] or [self]
        return _Open(self.listed | other.listed, min(r.low for r in ranges), max(r.high for r in ranges))

    def __and__(self, other: "_Open") -> "_Open":
        listed = frozenset(v for v in self.listed | other.listed if self.has(v) and other.has(v))
        return _Open(listed, max(self.low, other.low), min(self.high, other.high))


_ANYTHING = _Open(frozenset([None]), -inf, inf)


def candidates(field: Field, formula: Term) -> tuple[Value, ...] | None:
    """Every value that the field has in some solution, and maybe more; None if they are too many."""
    values: list[Value] = list(field.values)
    if field.sort == "int":
        left = _open(field.name, formula)
        if left.high - left.low > WIDEST_RANGE:
            return None
        numbers = {value for value in left.listed if isinstance(value, int)}
        if left.low <= left.high:
            numbers.update(range(int(left.low), int(left.high) + 1))
        values = [*([None] if None in left.listed and None in field.values else []), *sorted(numbers)]
    own = [part for part in conjuncts(formula) if fields_of(part).keys() <= {field.name}]
    allowed = predicate([field], all_of(own))
    return tuple(value for value in values if allowed((value,)))


def _open(name: str, term: Term) -> _Open:
    if term.op in ("and", "or"):
        result, *others = (_open(name, arg) for arg in term.args)
        for other in others:
            result = result & other if term.op == "and" else result | other
        return result
    if term.op == "const" and not term.data:
        return _Open()
    position = next((i for i, arg in enumerate(term.args) if arg.op == "var" and arg.data.name == name), None)
    if position is None:
        return _ANYTHING
    if term.op == "among":
        return _Open(frozenset(row[position] for row in term.data))
    values = possible(term.args[1 - position]) if term.op in ("=", "<=") else None
    if values is None:
        return _ANYTHING
    if term.op == "=":
        return _Open(frozenset(values))
    if not (numbers := [value for value in values if isinstance(value, int)]):
        return _Open()
    return _Open(low=-inf, high=max(numbers)) if position == 0 else _Open(low=min(numbers), high=inf)
