"""The op that a mutant is about, in the release that it wraps."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from formal.facts import Probe
from formal.generate.effort import Extent
from formal.lang.model import Model
from formal.logic.listing import Listing
from formal.logic.terms import Config, Value
from formal.records.record import Record
from formal.writer import Writer

_LEGAL_DRAWS = 200


@dataclass(frozen=True)
class Subject:
    model: Model
    record: Record
    seed: int

    def random(self, purpose: str) -> Random:
        """A stream of its own for each op, so that a new model leaves the other ops' mutants as they are."""
        return Random(f"{self.seed} {self.model.key} {purpose}")

    @cached_property
    def legal(self) -> list[Config]:
        """Drawn from the model alone, with no regard to what the search would probe."""
        return Listing(self.model.space, self.model.legal).draws(_LEGAL_DRAWS, self.random("legal"))

    @cached_property
    def varying(self) -> list[int]:
        """The positions of the fields in which legal configurations differ."""
        return [position for position, column in enumerate(zip(*self.legal, strict=True)) if len(set(column)) > 1]

    def neighbours(self, config: Config, position: int) -> list[Config]:
        """The configurations that differ from this one in that field alone."""
        own, values = config[position], list(self.model.space.fields[position].values)
        values += [own - 1, own + 1] if type(own) is int else []
        changed = (with_value(config, position, value) for value in dict.fromkeys(values) if value != own)
        return list(filter(self.model.space.contains, changed))

    @cached_property
    def writer(self) -> Writer:
        return Writer(self.model, self.record.backends.pipeline(self.model.pipeline).frame)

    def input_file(self, config: Config) -> str:
        """A whole file, as the lowering takes it."""
        return self.record.backends.pipeline(self.model.pipeline).input_file(self.writer, config)

    @cached_property
    def recorded(self) -> tuple[Probe, ...]:
        [observations] = self.record.observe({self.model: ()}, Extent())
        return observations.probes if observations else ()

    @cached_property
    def lowering(self) -> str:
        """The shell pipeline over `%s` that prints the op's instruction; empty if the release never lowers it."""
        return next((probe.trace.command for probe in self.recorded if probe.trace and probe.trace.compiled), "")


def with_value(config: Config, position: int, value: Value) -> Config:
    return (*config[:position], value, *config[position + 1 :])
