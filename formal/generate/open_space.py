"""The space of an op with no rules: the values to try, and the mutations of a configuration."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

from formal.facts import Verdict
from formal.generate.search import Search
from formal.generate.variety import simplicity
from formal.lang.derivation import CONSTANTS, Choice, MaybeConstant
from formal.lang.model import Model
from formal.logic.terms import Config, Value


def constant_fields(model: Model) -> dict[int, bool]:
    """The position of each field that makes an operand a constant, and whether the operand has to be one."""
    return {model.positions[o.name][-1]: o.immediate for o in model.operands if isinstance(o, MaybeConstant)}


def guessed_fields(model: Model) -> list[int]:
    """The positions of the types that nothing in the definition tells."""
    guessed = [v for v in (*model.operands, *model.results) if isinstance(v.types, Choice) and v.types.guessed]
    return [position for value in guessed for position in model.positions[value.name][:1]]


def with_value(config: Config, position: int, value: Value) -> Config:
    return *config[:position], value, *config[position + 1 :]


class OpenSpace:
    def __init__(self, search: Search) -> None:
        self._search, self._random = search, Random(search.model.name)
        self.constants = constant_fields(search.model)
        # Constants are left to the pipeline, which is where they matter.
        self.values: list[Sequence[Value]] = [
            field.values if i not in self.constants else CONSTANTS[:1] if self.constants[i] else [None]
            for i, field in enumerate(search.space.fields)
        ]
        by_value = simplicity(search.space.fields)

        def key(config: Config) -> tuple[int, ...]:
            return sum([value != values[0] for value, values in zip(config, self.values, strict=True)]), *by_value(
                config
            )

        self.simplicity = cache(key)

    def having(self, verdict: Verdict) -> list[Config]:
        """The simplest first."""
        return sorted(self._search.seen[verdict].get(0, ()), key=self.simplicity)

    def some(self, configs: list[Config], most: int) -> list[Config]:
        return self._random.sample(configs, min(len(configs), most))

    def around(self, config: Config) -> Iterator[Config]:
        """One field changed; or one type, wherever it stands."""
        for position, (old, values) in enumerate(zip(config, self.values, strict=True)):
            is_shared = isinstance(old, str) and config.count(old) > 1
            for new in values:
                yield with_value(config, position, new)
                if is_shared:
                    yield tuple(
                        [new if v == old and new in vs else v for v, vs in zip(config, self.values, strict=True)]
                    )

    def draws(self, count: int) -> Iterator[Config]:
        """Half of them stay near the minimal configuration."""
        random = self._random
        for index in range(count):
            rate = 0.3 if index % 2 else 1
            yield tuple(random.choice(values) if random.random() < rate else values[0] for values in self.values)

    def at_run_time(self, config: Config) -> Iterator[Config]:
        """The configuration with all its constants, and with each of them, as run-time values."""
        fixed = [position for position in self.constants if config[position] is not None]
        for freed in (fixed, *([position] for position in fixed)):
            yield tuple(None if position in freed else value for position, value in enumerate(config))
