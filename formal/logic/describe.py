"""A short condition that tells one set of configurations from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_, or_

from formal.logic.terms import Config, Field, Value
from formal.logic.where import spell

_ONE = ord("1")
_FEW = 2


@dataclass(frozen=True)
class Condition:
    text: str
    position: int
    holds: Callable[[Value], bool]


@dataclass(frozen=True)
class Description:
    """A disjunction of conjunctions."""

    alternatives: tuple[tuple[Condition, ...], ...]

    def holds(self, config: Config) -> bool:
        return any(all(c.holds(config[c.position]) for c in both) for both in self.alternatives)

    def text(self, *given: str) -> str:
        """The description in the `--where` language, after the conditions in `given`."""
        options = [[condition.text for condition in both] for both in self.alternatives] or [["false"]]
        shared = [text for text in options[0] if all(text in both for both in options)]
        rests = [" and ".join(text for text in both if text not in shared) for both in options]
        parts = [*given, *shared]
        if all(rests):
            either = " or ".join(rests)
            parts.append(f"({either})" if parts else either)
        return " and ".join(parts) or "true"


def describe(fields: Sequence[Field], inside: Sequence[Config], outside: Sequence[Config]) -> Description:
    """A description that holds of all of `inside` and none of `outside`, and has no condition to spare."""
    points = _Points(fields, inside, outside)
    boxes: list[tuple[dict[int, set[Value]], int]] = []
    waiting = points.inside
    while waiting:
        box = points.loosen(points.grow(waiting))
        boxes.append((box, points.covered(box)))
        waiting &= ~boxes[-1][1]
    for entry in sorted(boxes, key=lambda entry: entry[1].bit_count()):
        if not entry[1] & ~reduce(or_, (other[1] for other in boxes if other is not entry), 0):
            boxes.remove(entry)
    return Description(tuple(tuple(points.condition(box, i) for i in sorted(box)) for box, _ in boxes))


def shortest_text(
    fields: Sequence[Field], inside: Sequence[Config], outside: Sequence[Config], given: Sequence[str] = ()
) -> str:
    """The text of a description. Where that takes many alternatives, comparing two fields may take fewer."""
    plain = describe(fields, inside, outside)
    texts = [plain.text(*given)]
    for i, j in combinations(range(len(fields)), 2) if len(plain.alternatives) > _FEW else ():
        one, other = fields[i], fields[j]
        if one.sort != "bool" and set(one.values) == set(other.values) and other.name not in one.values:
            equal = inside[0][i] == inside[0][j]
            alike = [config for config in outside if (config[i] == config[j]) == equal]
            if len(alike) < len(outside) and all((config[i] == config[j]) == equal for config in inside):
                comparison = f"{one.name} {'==' if equal else '!='} {other.name}"
                texts.append(describe(fields, inside, alike).text(*given, comparison))
    return min(texts, key=len)


class _Points:
    """Sets of configurations as bit sets. A box allows some values of each field that it mentions."""

    def __init__(self, fields: Sequence[Field], inside: Sequence[Config], outside: Sequence[Config]) -> None:
        self.fields = fields
        self.configs = [*inside, *outside]
        self.everything = (1 << len(self.configs)) - 1
        self.inside = (1 << len(inside)) - 1
        self.outside = self.everything & ~self.inside
        self.having = [_bit_sets(column) for column in zip(*self.configs, strict=True)]

    def allowed(self, position: int, values: set[Value]) -> int:
        return reduce(or_, (self.having[position][value] for value in values), 0)

    def covered(self, box: dict[int, set[Value]], without: int | None = None) -> int:
        return reduce(and_, (self.allowed(i, box[i]) for i in box if i != without), self.everything)

    def grow(self, waiting: int) -> dict[int, set[Value]]:
        """A box around as many waiting points as fit in one."""
        box = {i: {v for v, bits in column.items() if bits & waiting} for i, column in enumerate(self.having)}
        if not self.covered(box) & self.outside:
            return box
        box = {i: set() for i in box}
        allowed = [0] * len(box)
        while waiting:
            point = waiting & -waiting
            config = self.configs[point.bit_length() - 1]
            wider = [bits | column[v] for bits, column, v in zip(allowed, self.having, config, strict=True)]
            covered = reduce(and_, wider)
            if covered & self.outside:
                waiting &= ~point
                continue
            allowed, waiting = wider, waiting & ~covered
            for position, value in enumerate(config):
                box[position].add(value)
        return box

    def loosen(self, box: dict[int, set[Value]]) -> dict[int, set[Value]]:
        """Drop every condition that can go, the weakest and the last declared first."""
        for position in sorted(box, key=lambda i: (-(self.allowed(i, box[i]) & self.outside).bit_count(), -i)):
            if not self.covered(box, without=position) & self.outside:
                del box[position]
        return box

    def condition(self, box: dict[int, set[Value]], position: int) -> Condition:
        """The shortest way to say what the box allows of a field. Widens the box to match."""
        field, values = self.fields[position], box[position]
        rivals = self.covered(box, without=position) & self.outside
        barred = {value for value, bits in self.having[position].items() if bits & rivals}
        text, holds = self._phrase(field, values, barred)
        box[position] = {value for value in self.having[position] if holds(value)}
        return Condition(f"{field.name} {text}", position, holds)

    def _phrase(self, field: Field, values: set[Value], barred: set[Value]) -> tuple[str, Callable[[Value], bool]]:
        if field.sort == "int" and len(values) > 2 and None not in values:
            numbers = [value for value in values if isinstance(value, int)]
            low, high = min(numbers), max(numbers)
            if all(not isinstance(value, int) or value < low for value in barred):
                return f">= {low}", lambda value: isinstance(value, int) and value >= low
            if all(not isinstance(value, int) or value > high for value in barred):
                return f"<= {high}", lambda value: isinstance(value, int) and value <= high
        if len(barred) < len(values) and barred:
            return self._listed(field, barred, "!=", "not in"), lambda value: value not in barred
        return self._listed(field, values, "==", "in"), values.__contains__

    def _listed(self, field: Field, values: set[Value], one: str, several: str) -> str:
        if field.sort == "int":
            ordered = sorted(values, key=lambda value: (value is not None, value))
        else:
            ordered = [value for value in field.values if value in values]
        words = [spell(value, [field.name for field in self.fields]) for value in ordered]
        return f"{one} {words[0]}" if len(words) == 1 else f"{several} ({', '.join(words)})"


def _bit_sets(column: Sequence[Value]) -> dict[Value, int]:
    digits = {value: bytearray(b"0") * len(column) for value in dict.fromkeys(column)}
    for index, value in enumerate(reversed(column)):
        digits[value][index] = _ONE
    return {value: int(text, 2) for value, text in digits.items()}
