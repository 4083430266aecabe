"""How likely it is that someone writes a configuration."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import call

from formal.logic.terms import Config, Field, Value

# No tile, stride, count or immediate of a real kernel is as large.
_HUGE = 1 << 24
_EVERYDAY_TYPES = {"f16", "f32", "i32"}
_SCALAR = re.compile(r"(?:[su]?i|b?f)(?:8|16|32|64)")


def is_huge(value: Value) -> bool:
    return isinstance(value, int) and abs(value) >= _HUGE


def oddness(fields: Sequence[Field]) -> Callable[[Config], tuple[int, ...]]:
    """A sort key that puts everyday types, small numbers and absent options first."""
    costs = [cache(partial(_cost, field)) for field in fields]

    def key(config: Config) -> tuple[int, ...]:
        each = list(map(call, costs, config))
        return sum(each), *each

    return key


def _cost(field: Field, value: Value) -> int:
    """A model lists the usual value of a field first."""
    if is_huge(value):
        return 1000
    if field.values and value == field.values[0]:
        return 0
    if isinstance(value, bool) or value is None:
        return 3
    if isinstance(value, int):
        return 1 + abs(value).bit_length() // 2 + 2 * (value not in field.values) + 4 * (value == 0) + 12 * (value < 0)
    if value in _EVERYDAY_TYPES:
        return 1
    return 3 if _SCALAR.fullmatch(value) else 4 + value.count("<") + value.count("[")
