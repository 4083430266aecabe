"""Illegal configurations that crash a batch, and are rejected on their own.

The verifier has read out of bounds there, and what comes of that differs from run to run. Whichever of them
happened to run, none may leave a trace in the result.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from formal.lang.model import Model
from formal.logic.terms import Config, Value


@dataclass(frozen=True)
class Alike:
    """The configurations that break some rules with the same values."""

    values: tuple[tuple[int, Value], ...]

    @staticmethod
    def of(model: Model, config: Config) -> "Alike":
        """A legal configuration is like no other."""
        read = model.read_by(model.broken(config))
        return Alike(tuple((position, config[position]) for position, n in enumerate(model.space.names) if n in read))

    def has(self, config: Config) -> bool:
        return bool(self.values) and all(config[position] == value for position, value in self.values)

    def among(self, configs: Iterable[Config]) -> list[Config]:
        if not self.values:
            return []
        position, value = self.values[0]
        return [config for config in configs if config[position] == value and self.has(config)]
