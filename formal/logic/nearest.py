"""From values for some fields to whole configurations: the minimal, the least illegal and the nearest legal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack

from formal.logic.optimum import least
from formal.logic.solver import Solver
from formal.logic.space import Space
from formal.logic.terms import Config, Term, Value, all_of, choose, lift, variable

# Past the distance between any two integers that MLIR can write.
_FARTHEST = 2**80


class Completions:
    """The configurations of a space around the `given` values."""

    def __init__(self, space: Space, given: Mapping[str, Value]) -> None:
        self._space, self._given = space, given
        self._agree = {name: variable(space.field(name)) == value for name, value in given.items()}
        self._solver = Solver()

    def least_broken(self, rules: Sequence[Term]) -> Config | None:
        """One with the given values that breaks as few rules as can be; None if the space has none."""
        if len(self._given) == len(self._space.fields):
            config = self._space.config(self._given)
            return config if self._space.contains(config) else None
        with self._solver.assuming(all_of([self._space.term, *self._agree.values()])):
            fewest = least(self._solver, broken := _failing(rules), 0, len(rules))
            return None if fewest is None else self._minimal(broken <= fewest)

    def nearest(self, legal: Term, most: int) -> Iterator[Config]:
        """Up to `most` legal ones that change as few given values as can be, integers by the smallest steps first."""
        solver, changes = self._solver, _failing(self._agree.values())
        distance = sum(
            (
                choose(term.given, choose(term >= value, term - value, lift(value) - term), 0)
                for name, value in self._given.items()
                if (term := variable(self._space.field(name))).sort == "int" and isinstance(value, int)
            ),
            lift(0),
        )
        with ExitStack() as assumed:
            assumed.enter_context(solver.assuming(legal))
            fewest = least(solver, changes, 0, len(self._agree))
            assumed.enter_context(solver.assuming(changes <= (fewest or 0)))
            for _ in range(most):
                if (closest := least(solver, distance, 0, _FARTHEST)) is None:
                    return
                yield (config := self._minimal(distance <= closest))
                values = self._space.named(config)
                same = all_of(variable(self._space.field(name)) == values[name] for name in self._given)
                assumed.enter_context(solver.assuming(~same))

    def _minimal(self, condition: Term) -> Config:
        """Each field in turn takes its given value, or else the first of its values that is still possible."""
        solver, fields = self._solver, self._space.fields
        with ExitStack() as assumed:
            assumed.enter_context(solver.assuming(condition))
            config = solver.find(lift(True), fields)
            assert config is not None
            for position, field in enumerate(fields):
                term = variable(field)
                ranked = [*([self._given[field.name]] if field.name in self._given else []), *field.values]
                while (value := config[position]) != ranked[0]:
                    better = term.one_of(*(ranked[: ranked.index(value)] if value in ranked else ranked))
                    if (found := solver.find(better, fields)) is None:
                        break
                    config = found
                assumed.enter_context(solver.assuming(term == config[position]))
        return config


def _failing(conditions: Iterable[Term]) -> Term:
    return sum((choose(condition, 0, 1) for condition in conditions), lift(0))
