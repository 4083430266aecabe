"""What the checks are about: a specification, and what the toolchain was seen to do."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from formal.backends.base import Pipeline
from formal.backends.mismatches import Mismatch, mismatches
from formal.checks.specification import Specification
from formal.facts import Failure, Observations, Probe, Trace
from formal.generate.open_space import constant_fields, guessed_fields
from formal.ir.llvm_ir import without_overloads
from formal.lang.model import Expected, Model
from formal.logic.terms import Config
from formal.records.drift import Change
from formal.records.reference import RecordedOp


@dataclass(frozen=True)
class Behaviour:
    specification: Specification
    pipeline: Pipeline
    observations: Observations
    # The op in the reference, and what its definition has lost since that is no drift.
    reference: RecordedOp | None = None
    losses: Sequence[Change] = ()

    @property
    def model(self) -> Model:
        return self.specification.model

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
    def refusals_of_legal(self) -> set[str]:
        """An illegal configuration that gets one of these was stopped by another fault, and says nothing of its own."""
        return {probe.message for probe in self.legal if probe.refusal} if self.model.is_specified else set()

    @cached_property
    def expected(self) -> Callable[[Config], Expected]:
        """The model's map, which several checks and reports ask of each probe."""
        return cache(self.model.expected)

    @cached_property
    def mismatches(self) -> list[tuple[Probe, Trace, Mismatch]]:
        """Each way in which the output for a legal probe is not as the map says."""
        return [
            (probe, trace, mismatch)
            for probe in (self.legal if self.model.instruction else ())
            if (trace := probe.trace) and (trace.instruction or not trace.failure)
            for mismatch in self.mismatches_in(probe.config, trace)
        ]

    def mismatches_in(self, config: Config, trace: Trace) -> list[Mismatch]:
        expected = self.expected(config)
        drifted = self.is_drifted(expected.instruction) or self.is_drifted(trace.instruction)
        return mismatches(expected, trace, self.pipeline.same_instruction, only_assembly=drifted)

    def is_drifted(self, instruction: str) -> bool:
        drifted = self.specification.drifted
        return bool(drifted) and (instruction in drifted or without_overloads(instruction) in drifted)

    @cached_property
    def reached(self) -> set[str]:
        """The family's entries that the real toolchain emitted."""
        emitted = {probe.trace.instruction for probe in self.observations.probes if probe.trace}
        overloads = set(map(without_overloads, emitted))
        return {entry.name for entry in self.specification.family} & (emitted | overloads)

    def could_lower(self, config: Config) -> bool:
        """Whether the release has the instruction for a legal configuration, and is bound to take it."""
        model, instruction = self.model, self.expected(config).instruction
        has_instruction = not model.tabled or (
            instruction in self.specification.table and not self.is_drifted(instruction)
        )
        return has_instruction and not model.is_optional(config)

    def failure(self, probe: Probe) -> Failure | None:
        """The probe's failure, unless our own choice of a constant, a type or a target may have caused it."""
        failure = probe.failure
        if failure is None or probe.trace is None or self.model.is_specified:
            return failure
        if self.pipeline.is_caused_by_the_probe(failure):
            return None
        lowered = failure.stage in ("select", "assemble")
        chosen = [position for position in self._constants if probe.config[position] is not None]
        chosen += self._guesses if lowered else []
        # If nothing works on any target, the right target may be one that was not tried.
        per_target = self.pipeline.lowers_for_a_target and failure.kind == "not-lowered"
        needs_witness = chosen or (failure.kind != "illegal-ptx" if lowered else per_target)
        has_witness = (all(config[i] == probe.config[i] for i in chosen) for config in self._compiled)
        return failure if not needs_witness or any(has_witness) else None

    @cached_property
    def _constants(self) -> list[int]:
        return list(constant_fields(self.model))

    @cached_property
    def _guesses(self) -> list[int]:
        return guessed_fields(self.model)

    @cached_property
    def _compiled(self) -> list[Config]:
        return [probe.config for probe in self.legal if probe.trace and probe.trace.compiled]
