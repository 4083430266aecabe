"""Which faults are known: those that the reference has too, and those that a baseline lists.

Neither feeds the search. What was never run in the reference says nothing of a fault's extent.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

import msgspec

from formal.checks import OBSERVED, operands_correct
from formal.checks.behaviour import Behaviour
from formal.checks.specification import Specification
from formal.checks.theorem import Fault
from formal.checks.verifier_sound import group_of
from formal.errors import UsageError
from formal.facts import Kind, Probe, StageName, Target
from formal.generate.flaky import Alike
from formal.ir.llvm_ir import without_overloads
from formal.lang.model import Model
from formal.logic.evaluate import predicate
from formal.logic.terms import Config
from formal.logic.where import names_broken_rules
from formal.records.record import Record
from formal.records.reference import RecordedOp
from formal.results.finding import finding_id

_STAGES = get_args(StageName)


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    """An entry of a baseline."""

    id: str
    op: str
    kind: Kind
    where: str
    intrinsics: tuple[str, ...] = ()
    # Why it is accepted, and `file:line` of its condition.
    reason: str = ""
    place: str = ""
    # A condition that was fitted to a sample. Unlike `where`, it decides nothing by itself.
    seen_on: str = ""
    # Version 1 wrote such a condition as a `where`, too.
    may_be_fitted: bool = False


class Comparison:
    """The faults of one op, beside what a record has of it."""

    def __init__(self, recorded: RecordedOp, spec: Specification, seen: Behaviour | None) -> None:
        self.recorded, self._spec, self._seen, self._model = recorded, spec, seen, spec.model
        # The recorded findings that live on, under their own id or another.
        self.matched: set[str] = set()

    def lists(self, fault: Fault) -> bool:
        """Whether the record has the finding. Missing checks that it has one by one are missing together too."""
        findings = self.recorded.findings
        if finding_id(self._model.key, fault.group) in findings:
            return True
        unchecked = {rule for finding in findings.values() for rule in finding.unchecked_rules}
        return bool(fault.rules and fault.probe and fault.probe.verdict == "accepted") and unchecked >= set(fault.rules)

    def is_worse(self, fault: Fault) -> bool:
        """Whether a missing check ends in a crash, where the record has none for any of its rules."""
        if not (fault.rules and fault.failure and fault.kind == "crash") or fault.failure.assertion:
            return False
        name, crashes = finding_id(self._model.key, fault.group), self.recorded.findings.values()
        return not any(f.kind == "crash" and (f.id == name or {*f.unchecked_rules} & {*fault.rules}) for f in crashes)

    def has(self, theorem: str, fault: Fault, is_listed: bool) -> bool | None:
        """Whether the record has this fault on this configuration and target; None if it does not say."""
        if fault.entry:
            return is_listed and fault.entry not in self._emitted
        if fault.probe is None or fault.is_general or fault.kind == "inconsistent-model":
            return is_listed
        if is_listed and self._seen and self._seen.reference is None:
            # A record that is its own reference need not be read twice.
            return True
        if (before := self.recorded.probes.get(fault.probe.config)) is None:
            return None
        if theorem == operands_correct.NAME and not (before.furthest and before.furthest.code):
            return None
        if is_listed and _same_results(before, fault.probe, fault):
            return True
        target = fault.target
        same = [f for name, f in self._faults.get((before.config, target), ()) if _is_same(name, f, theorem, fault)]
        self.matched.update(finding_id(self._model.key, earlier.group) for earlier in same)
        if (
            same
            or _was_refused(before, fault)
            or (fault.failure and fault.failure.assertion and before.failure and not target)
        ):
            return True
        return False if self._would_have_shown(before, fault) else None

    def fixed(self, found: set[str]) -> set[str]:
        """The recorded findings that are gone, though what showed them was run."""
        key, seen = self._model.key, self._seen
        if seen is None or not (gone := self.recorded.findings.keys() - found - self.matched):
            return set()
        # What is now a missing verifier check was a failure of its own while the op had no model.
        failures = {probe.failure for probe in seen.observations.probes if probe.failure}
        gone -= {finding_id(key, group_of(failure, types_are_open=True)) for failure in failures}
        # Of the illegal configurations that are rejected, few are kept.
        legal, was_run = {probe.config: probe for probe in seen.legal}, dict[str, bool]()
        asked = {
            theorem.name for theorem in OBSERVED if theorem.is_about(self._model, seen) and not theorem.skipped(seen)
        }
        for (config, _), faults in self._faults.items():
            paths = {"", *(trace.path for trace in legal[config].paths)} if config in legal else set()
            for theorem, fault in (pair for pair in faults if not pair[1].rules):
                name = finding_id(key, fault.group)
                was_run[name] = was_run.get(name, False) or (theorem in asked and fault.path in paths)
        return {name for name in gone if was_run.get(name, True)}

    @cached_property
    def _emitted(self) -> set[str]:
        legal = (p.trace for p in self.recorded.observations.probes if p.trace and not self._model.broken(p.config))
        return {without_overloads(trace.instruction) for trace in legal}

    @cached_property
    def _before(self) -> Behaviour:
        assert self._seen is not None
        table = (
            {entry.name: entry for entry in self.recorded.record.table(self._model.pipeline)}
            if self._model.tabled
            else {}
        )
        return Behaviour(replace(self._spec, table=table), self._seen.pipeline, self.recorded.observations)

    @cached_property
    def _faults(self) -> Mapping[tuple[Config, Target | None], list[tuple[str, Fault]]]:
        """Those that the record lists, and those in which a tool fails, whatever the model says."""
        faults = defaultdict(list)
        for theorem in OBSERVED:
            for fault in theorem.counterexamples(self._before) if theorem.is_about(self._model, self._before) else ():
                fails = fault.failure and fault.failure.kind != "legal-rejected"
                if fault.probe and fault.kind != "inconsistent-model" and (fails or self.lists(fault)):
                    faults[fault.probe.config, fault.target].append((theorem.name, fault))
        return faults

    def _would_have_shown(self, before: Probe, fault: Fault) -> bool:
        """Whether the record got as far with the configuration, with no other fault in the way."""
        if fault.trial:
            alike = (t for t in before.trials if t.target == fault.trial.target and (t.check or not fault.trial.check))
            return any(trial.selection for trial in alike)
        if fault.path:
            return any(trace.path == fault.path for trace in before.paths)
        stage = fault.failure.stage if fault.failure else "verify" if fault.rules else "translate"
        if before.refusal:
            is_masked = before.verdict == "crashed" or (before.config, None) in self._faults
            if fault.rules and stage == "verify" and fault.kind == "crash":
                # An out-of-bounds read does not always crash.
                crashed = (probe.config for probe in self.recorded.observations.probes if probe.verdict == "crashed")
                return not Alike.of(self._model, before.config).among(crashed)
            if stage == "verify" and fault.failure:
                return True
            return not (is_masked or before.message in self._before.refusals_of_legal)
        if stage in ("verify", "print"):
            return (
                before.round_trip is not None
                if stage == "print"
                else not fault.rules or bool(fault.failure or before.trace)
            )
        if (
            before.trace is None
            or before.trace.unfinished
            or (before.trace.skipped and stage in ("select", "assemble"))
        ):
            return False
        stopped = before.trace.failure
        if stopped and fault.kind == "wrong-output" and not fault.failure:
            return bool(before.trace.instruction)
        return stopped is None or _STAGES.index(stopped.stage) >= _STAGES.index(stage) or fault.kind == "crash"


def inherited(model: Model, records: Sequence[Record]) -> frozenset[str]:
    """The ids that an op's recorded faults have in the part that is new to its model.

    That part has no rules, so a missing verifier check shows there as the failure that it leads to.
    """
    key = model.key.removesuffix("@drift")
    failures = {probe.failure for record in records for probe in record.observations(key).probes if probe.failure}
    listed = (model.key + name.removeprefix(key) for record in records for name in record.findings_of(key))
    return frozenset(
        [*listed, *(finding_id(model.key, group_of(failure, types_are_open=True)) for failure in failures)]
    )


def _same_results(before: Probe, now: Probe, fault: Fault) -> bool:
    """A quick test, which spares a build that is like its reference a second judging."""
    if fault.path:
        return any(_same_results(before.traced(t), now, replace(fault, probe=None)) for t in before.paths)
    if fault.trial or (fault.failure and fault.failure.stage == "print"):
        return fault.trial in before.trials if fault.trial else before.round_trip == now.round_trip
    ends = [
        (p.verdict, p.refusal, p.trace and (p.trace.failure, p.trace.instruction, p.trace.operands, p.trace.assembly))
        for p in (before, now)
    ]
    return ends[0] == ends[1] and (before.trace and before.trace.code) == (now.trace and now.trace.code)


def _was_refused(before: Probe, fault: Fault) -> bool:
    """The same wrong output shows as a refusal if the assembler runs."""
    then, now = before.furthest, fault.probe and fault.probe.trace
    if fault.kind != "wrong-output" or fault.failure or not (then and then.failure and then.instruction and now):
        return False
    return (then.instruction, then.operands) == (now.instruction, now.operands)


def _is_same(their_theorem: str, theirs: Fault, theorem: str, fault: Fault) -> bool:
    """Diagnostics get reworded, and an assertion stops a fault earlier. Of a missing check, only a crash is worse."""
    if theirs.path != fault.path:
        return False
    if fault.failure and fault.failure.assertion:
        return True
    if fault.rules or theirs.rules:
        return their_theorem == theorem and (fault.kind != "crash" or theirs.kind == "crash")
    if fault.failure and theirs.failure:
        return (theirs.kind, theirs.failure.stage) == (fault.kind, fault.failure.stage) or theirs.failure.assertion
    return (theirs.group, theirs.symptom) == (fault.group, fault.symptom)


class BaselineEntries:
    """Those of one op."""

    def __init__(self, entries: Sequence[Known], model: Model, found: set[str], is_exhaustive: bool) -> None:
        """`found` are the ids of the run's findings: an entry that has none of them may be one under other words."""
        own = [entry for entry in entries if entry.id.startswith(f"{model.key}/")]
        self._model, self._found, self._is_exhaustive = model, found, is_exhaustive
        self._entries = [(e, _inside(model, e, e.where), _inside(model, e, e.seen_on or e.where)) for e in own]

    def covering(self, fault: Fault, has_spread: bool) -> Known | None:
        """`has_spread` if the reference ran the fault's configuration, and did not have it there."""
        name = finding_id(self._model.key, fault.group)
        for entry, inside, was_seen in self._entries:
            if fault.entry or fault.probe is None:
                covered = fault.entry in entry.intrinsics if fault.entry else entry.id == name
            elif entry.id == name:
                is_worse = fault.kind == "crash" != entry.kind and not (fault.failure and fault.failure.assertion)
                is_fitted = entry.may_be_fitted and (fault.is_sampled or not self._is_exhaustive)
                is_inside = is_fitted or inside(fault.probe.config)
                covered = not is_worse and is_inside and (was_seen(fault.probe.config) or not has_spread)
            else:
                covered = (
                    entry.id not in self._found and self._is_renamed(entry, fault) and was_seen(fault.probe.config)
                )
            if covered:
                return entry
        return None

    def _is_renamed(self, entry: Known, fault: Fault) -> bool:
        """A diagnostic was reworded, an assertion stops the fault earlier, or the op has gained a model."""
        key, failure = self._model.key, fault.failure
        if failure is None or bool(fault.trial) != entry.id.startswith(f"{key}/target/"):
            return False
        if fault.rules and not names_broken_rules(entry.where):
            return entry.id == finding_id(key, group_of(failure, types_are_open=True))
        return failure.assertion or (entry.kind == fault.kind != "wrong-output" and not fault.rules)


def _inside(model: Model, entry: Known, condition: str) -> Callable[[Config], bool]:
    try:
        return predicate(model.space.fields, model.where(condition, any_value=True))
    except UsageError as error:
        raise UsageError(f"{entry.place}: {error}") from error
