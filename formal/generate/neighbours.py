"""The configurations one step away from a given one."""

from collections.abc import Iterator, Mapping, Sequence

from formal.lang.model import Model
from formal.logic.equations import equations, repairer
from formal.logic.space import Space
from formal.logic.terms import Config, Value


class Neighbours:
    def __init__(self, model: Model, space: Space, probes: Mapping[str, Sequence[Value]]) -> None:
        self._space = space
        self._probes = [probes[field.name] for field in space.fields]
        known = equations(model.legal)
        self._repairs = [repairer(space.fields, known, field.name) for field in space.fields]

    def near(self, config: Config) -> Iterator[Config]:
        """One field changed; an integer only by a small step."""
        for position, field in enumerate(self._space.fields):
            value = config[position]
            values = _steps(value) if field.sort == "int" and isinstance(value, int) else field.values
            before, after = config[:position], config[position + 1 :]
            yield from filter(self._space.contains, [(*before, v, *after) for v in values if v != value])

    def wide(self, config: Config) -> Iterator[Config]:
        """One field changed to any value worth probing; and the same with the sizes that follow from it."""
        for position, field in enumerate(self._space.fields):
            value, repair = config[position], self._repairs[position]
            steps = _steps(value) if field.sort == "int" and isinstance(value, int) else ()
            before, after = config[:position], config[position + 1 :]
            changed = [(*before, v, *after) for v in (*steps, *self._probes[position]) if v != value]
            yield from filter(self._space.contains, [*changed, *map(repair, changed)] if repair else changed)


def _steps(value: int) -> tuple[int, ...]:
    return value - 1, value + 1, value * 2, value // 2
