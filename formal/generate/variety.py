"""Orders configurations so that the first few differ in as many ways as possible."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations
from operator import call
from random import Random

from formal.logic.terms import Config, Field, Value


def varied(fields: Sequence[Field], configs: Sequence[Config]) -> tuple[list[Config], int]:
    """The configurations reordered, and how many at the front represent all.

    Those hold every value of each field and every pair of values of two non-integer fields.
    """
    shuffled = list(configs)
    Random(0).shuffle(shuffled)
    columns = list(zip(*reversed(shuffled), strict=True))
    varying = [i for i, column in enumerate(columns) if len(set(column)) > 1]
    backwards = range(len(shuffled) - 1, -1, -1)
    singles = {first for i in varying for first in dict(zip(columns[i], backwards, strict=True)).values()}
    pairs = {
        first
        for i, j in combinations([i for i in varying if fields[i].sort != "int"], 2)
        for first in dict(zip(zip(columns[i], columns[j], strict=True), backwards, strict=True)).values()
    }
    front = dict.fromkeys([*backwards[-1:], *sorted(singles), *sorted(pairs)])
    return [shuffled[i] for i in (*front, *(i for i in range(len(shuffled)) if i not in front))], len(front)


def simplicity(fields: Sequence[Field]) -> Callable[[Config], tuple[int, ...]]:
    """A sort key that puts small and default values first."""
    rankings = [cache(partial(_rank, field)) for field in fields]

    def key(config: Config) -> tuple[int, ...]:
        ranks = list(map(call, rankings, config))
        return sum(ranks), *ranks

    return key


def _rank(field: Field, value: Value) -> int:
    if isinstance(value, int) and field.sort == "int":
        return (abs(value) + (value <= 0)).bit_length()
    return 2 * bool(field.values.index(value))
