"""What the checks are about: a specification, and what the toolchain was seen to do."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property

from msgspec.structs import replace

from formal.backends.base import Pipeline
from formal.backends.mismatches import Mismatch, mismatches
from formal.checks.arithmetic import Prover, Verdict
from formal.checks.specification import Specification
from formal.facts import Failure, Observations, Probe, Trace
from formal.generate.open_space import constant_fields, guessed_fields
from formal.ir.llvm_ir import without_overloads
from formal.lang.model import Expected, Model
from formal.logic.evaluate import predicate
from formal.logic.terms import Config, lift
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

    def __getstate__(self) -> dict[str, object]:
        """Of what was worked out, only what took Z3 is worth sending from a worker."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"miscompiled": self.miscompiled}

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
    def on_other_paths(self) -> list[tuple[Probe, Trace, Trace]]:
        """A probe for each trace by other passes, with that trace and the one by the pipeline's own."""
        return [
            (probe.traced(other), other, probe.trace) for probe in self.legal for other in probe.paths if probe.trace
        ]

    @cached_property
    def lowerings(self) -> Callable[[Config], list[Expected]]:
        """The model's map, which several checks and reports ask of each probe."""
        return cache(self.model.lowerings)

    def expected(self, config: Config, trace: Trace | None = None) -> Expected:
        return self.pipeline.expected(self.lowerings(config), trace)

    @cached_property
    def mismatches(self) -> list[tuple[Probe, Trace, Mismatch]]:
        """Each way in which the output for a legal probe is not as the map says."""
        traced = ((probe.traced(trace), trace) for probe in self.legal if (trace := probe.furthest))
        return [(probe, trace, each) for probe, trace in traced for each in self.mismatches_in(probe.config, trace)]

    def mismatches_in(self, config: Config, trace: Trace) -> list[Mismatch]:
        if not self.model.instruction or (trace.failure and not trace.instruction) or self._may_be_folded(config):
            return []
        expected = self.expected(config, trace)
        drifted = self.is_drifted(expected.instruction) or self.is_drifted(trace.instruction)
        trace = replace(trace, operands=None) if self.pipeline.proves_operands(self.model) else trace
        return mismatches(expected, trace, self.pipeline.fits, only_assembly=drifted)

    @cached_property
    def arithmetic(self) -> list[tuple[Probe, Verdict]]:
        """What Z3 says of the code of each legal probe that has some."""
        traces = ((p, t) for p in self.legal for t in (p.trace, *p.elsewhere)) if self.model.computes else ()
        lowered = [
            (probe.traced(trace), trace)
            for probe, trace in traces
            if trace and trace.code and self._is_had(probe, trace)
        ]
        if not lowered:
            return []
        prover = Prover(self.model, self.pipeline)
        verdicts = (
            (probe, prover.verdict(probe.config, trace))
            for probe, trace in lowered
            if not (self._may_be_folded(probe.config) or self.is_drifted(trace.instruction))
        )
        return [(probe, verdict) for probe, verdict in verdicts if verdict]

    def _is_had(self, probe: Probe, trace: Trace) -> bool:
        """The model says nothing of the code for a chip that lacks the instruction."""
        stated = self.model.targets(probe.config) if trace is not probe.trace else ()
        return not stated or trace.target is None or self.pipeline.has_any(trace.target, stated)

    @cached_property
    def miscompiled(self) -> set[Config]:
        """The legal configurations whose output is not as the model says, or is not known to be."""
        wrong = {probe.config for probe, verdict in self.arithmetic if verdict.question is None}
        return wrong | {probe.config for probe, _, _ in self.mismatches}

    @cached_property
    def _may_be_folded(self) -> Callable[[Config], bool]:
        """A constant guard need not stay one."""
        return predicate(self.model.space.fields, self.model.guard.value.given if self.model.guard else lift(False))

    def is_drifted(self, instruction: str) -> bool:
        drifted = self.specification.drifted
        return bool(drifted) and (instruction in drifted or without_overloads(instruction) in drifted)

    @cached_property
    def reached(self) -> set[str]:
        """The family's entries that the real toolchain emitted."""
        emitted = {probe.trace.instruction for probe in self.observations.probes if probe.trace}
        names, same = [entry.name for entry in self.specification.family], self.pipeline.same_instruction
        return {name for name in names if name in emitted or any(same(name, e) for e in emitted if e.startswith(name))}

    def could_lower(self, config: Config) -> bool:
        """Whether the release has the instruction for a legal configuration, and is bound to take it."""
        return self.has_instruction(config) and not self.model.is_optional(config)

    def has_instruction(self, config: Config) -> bool:
        names, spec = (form.instruction for form in self.lowerings(config)), self.specification
        return not self.model.tabled or spec.is_inline or any(n in spec.table and not self.is_drifted(n) for n in names)

    def is_refusal(self, failure: Failure | None) -> bool:
        return failure is not None and self.pipeline.is_refusal(failure)

    def failure(self, probe: Probe) -> Failure | None:
        """The probe's failure, unless our own choice of a constant, a type or a target may have caused it."""
        failure = probe.failure
        if failure and self.model.is_specified and self.pipeline.lowers_for_a_target:
            is_excused = self.pipeline.is_refusal(failure) and not self.could_lower(probe.config)
            return None if is_excused or self.pipeline.is_caused_by_the_probe(failure) else failure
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
