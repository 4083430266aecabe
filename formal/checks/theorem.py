"""What a theorem is stated about, and what it answers with."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Generic, TypeVar

from formal.backends import pipeline_named
from formal.backends.base import Pipeline
from formal.backends.mismatches import Departure, departures
from formal.checks.specification import Specification
from formal.facts import Kind, Observations, Probe, Trace, Trial
from formal.ir.llvm_ir import without_overloads
from formal.lang.model import Expected, Model
from formal.logic.terms import Config

About = TypeVar("About")


@dataclass(frozen=True)
class Fault:
    """One counterexample. The faults of an op that share a `group` are one thing to fix."""

    kind: Kind
    group: str
    summary: str
    probe: Probe | None = None
    expected: str = ""
    got: str = ""
    citation: str = ""
    # For a fault with no probe: the configuration that Z3 found, or the table entry that none reaches.
    config: Config | None = None
    entry: str = ""
    # The command and output that show it, where those of the probe's trace do not.
    shown_by: tuple[str, str] | None = None
    # For a fault at another target than the probe's: the trial, which ran on its own, and its input.
    trial: Trial | None = None
    input_file: str = ""
    # What tells it from another fault that has the same group on the same configuration.
    symptom: str = ""


@dataclass(frozen=True)
class Theorem(Generic[About]):
    name: str
    counterexamples: Callable[[About], Iterable[Fault]]
    applies: Callable[[Model], bool] = lambda model: True
    # Why there is nothing to hold it against, if that is so.
    skipped: Callable[[About], str] = lambda about: ""


@dataclass(frozen=True)
class Behaviour:
    """A specification, and what the toolchain was seen to do."""

    specification: Specification
    observations: Observations

    @property
    def model(self) -> Model:
        return self.specification.model

    @property
    def pipeline(self) -> Pipeline:
        return pipeline_named(self.model.pipeline)

    @cached_property
    def by_broken_rules(self) -> dict[int, list[Probe]]:
        probes, broken = defaultdict(list), self.model.broken
        for probe in self.observations.probes:
            probes[broken(probe.config)].append(probe)
        return dict(probes)

    @property
    def legal(self) -> list[Probe]:
        return self.by_broken_rules.get(0, [])

    @cached_property
    def expected(self) -> Callable[[Config], Expected]:
        """The model's map, which several theorems and reports ask of each probe."""
        return cache(self.model.expected)

    @cached_property
    def departures(self) -> list[tuple[Probe, Trace, Departure]]:
        """Each way in which the output for a legal probe is not as the map says."""
        same = self.pipeline.same_instruction
        return [
            (probe, trace, departure)
            for probe in (self.legal if self.model.instruction else ())
            if (trace := probe.trace) and (trace.instruction or not trace.failure)
            for departure in departures(self.expected(probe.config), trace, same)
        ]

    @cached_property
    def reached(self) -> set[str]:
        """The family's entries that the real toolchain emitted."""
        emitted = {probe.trace.instruction for probe in self.observations.probes if probe.trace}
        overloads = set(map(without_overloads, emitted))
        return {entry.name for entry in self.specification.family} & (emitted | overloads)

    def could_lower(self, config: Config) -> bool:
        """Whether the release has the instruction for a legal configuration, and is bound to take it."""
        model = self.model
        has_instruction = not model.tabled or self.expected(config).instruction in self.specification.table
        return has_instruction and not model.is_optional(config)
