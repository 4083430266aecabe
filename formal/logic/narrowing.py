"""Which values of one field a formula leaves open, read off its shape without solving it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import compress, islice
from math import inf
from operator import and_, or_

from formal.logic.evaluate import predicate
from formal.logic.terms import Field, Term, Value, all_of, fields_of, possible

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


def candidates(field: Field, formula: Term, own: tuple[Term, ...], most: int) -> tuple[Value, ...] | None:
    """Every value that the field has in some solution, and maybe more; None if they are over `most` integers.

    `own` are the formula's conjuncts that read no other field.
    """
    if field.sort != "int":
        return _allowed(field, own, None, len(field.values))
    left = _open(field.name, formula)
    return None if left.high - left.low > WIDEST_RANGE else _allowed(field, own, left, most)


# The listings of one model share most of their conditions, hence the caches.
@lru_cache(4096)
def _allowed(field: Field, conditions: tuple[Term, ...], left: _Open | None, most: int) -> tuple[Value, ...] | None:
    values: Sequence[Value] = field.values
    if left:
        numbers = {value for value in left.listed if isinstance(value, int)}
        numbers.update(range(int(left.low), int(left.high) + 1) if left.low <= left.high else ())
        values = [*([None] if None in left.listed and None in field.values else []), *sorted(numbers)]
    found = tuple(islice(compress(values, map(predicate([field], all_of(conditions)), zip(values))), most + 1))
    return None if len(found) > most else found


@lru_cache(16384)
def _open(name: str, term: Term) -> _Open:
    if term.op == "and":
        return reduce(and_, (_open(name, arg) for arg in term.args if name in fields_of(arg)), _ANYTHING)
    if term.op == "or":
        return reduce(or_, (_open(name, arg) for arg in term.args))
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
