"""Proves and checks the theorems of one op, and triages what refutes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from formal.checks import OBSERVED, no_regression, verifier_sound
from formal.checks.behaviour import Behaviour
from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.facts import Entry, Observations, Probe
from formal.lang.model import Model
from formal.proofs import prove
from formal.records.drift import Change
from formal.records.reference import RecordedOp
from formal.records.source import Source
from formal.results.finding import Finding
from formal.results.report import Drift, Intrinsics, OpReport, Status, TheoremResult
from formal.triage.findings import finding_of
from formal.triage.grouping import Group, grouped
from formal.triage.known import Comparison, Known


@dataclass(frozen=True)
class Judgement:
    """All that is known of one op in one release."""

    report: OpReport
    findings: tuple[Finding, ...] = ()
    specification: Specification | None = None
    behaviour: Behaviour | None = None
    # The faults behind each of the findings, in the same order.
    groups: tuple[Group, ...] = ()
    drift: tuple[Drift, ...] = ()
    fixed: tuple[str, ...] = ()
    # The probes that are reproducers.
    shown: Sequence[Probe] = ()
    # The instructions that the op becomes, here or in the reference; None if it was not observed.
    emitted: frozenset[str] | None = None
    # What a record keeps of it, if one is being made.
    stored: bytes = b""

    def without_evidence(self) -> "Judgement":
        """Enough for a report. The evidence for all ops would take a gigabyte."""
        return replace(self, behaviour=None, groups=(), shown=())


def for_a_report(source: Source, judgements: Sequence[Judgement]) -> Sequence[Judgement]:
    return [judgement.without_evidence() for judgement in judgements]


def with_evidence(source: Source, judgements: Sequence[Judgement]) -> Sequence[Judgement]:
    return judgements


@dataclass(frozen=True)
class Subject:
    """An op that is to be judged, and what it is judged against."""

    specification: Specification
    # The model, cut down to what `--target` has; None if that is nothing, or if nothing is to be observed.
    part: Model | None
    recorded: Sequence[RecordedOp]
    losses: Sequence[Change]
    drift: tuple[Drift, ...]
    baseline: Sequence[Known]
    trusts_reference: bool
    inherited: frozenset[str] = frozenset()
    # False where only what was observed is wanted.
    proves: bool = True


@dataclass
class _Outcome:
    results: list[TheoremResult] = field(default_factory=list)
    faults: dict[str, list[Fault]] = field(default_factory=dict)

    def add(self, model: Model, theorem: str, status: Status, reason: str, faults: Sequence[Fault]) -> None:
        """Of a draft nothing is shown, but for the faults that stand whatever its inferred parts say."""
        if model.inferred and status in ("proved", "held", "refuted"):
            faults = [fault for fault in faults if _stands(model, theorem, fault)]
            status, reason = ("refuted", "") if faults else ("skipped", _uncited(model))
        self.results.append(TheoremResult(theorem, status, reason))
        self.faults[theorem] = list(faults)


def judge(subject: Subject, source: Source, observations: Observations | None, unobserved: str) -> Judgement:
    """`unobserved` says why there are no observations, if some were wanted."""
    spec, model, outcome = subject.specification, subject.specification.model, _Outcome()
    for proof in prove(spec) if subject.proves else ():
        outcome.add(model, proof.theorem.name, proof.status, proof.reason, proof.faults)
    # A record is no evidence against itself.
    reference = next((op for op in subject.recorded[:1] if op.record is not source), None)
    pipeline = source.backends.pipeline(model.pipeline)
    seen = Behaviour(spec, pipeline, observations, reference, subject.losses) if observations else None
    for theorem in OBSERVED:
        if not theorem.is_about(model, seen) or not (seen or unobserved):
            continue
        reason = theorem.skipped(seen) if seen else unobserved
        faults = list(theorem.counterexamples(seen)) if seen and not reason else []
        status: tuple[Status, str] = _status(theorem, seen, faults) if seen and not reason else ("skipped", reason)
        outcome.add(model, theorem.name, *status, faults)
    comparisons = [Comparison(recorded, spec, seen) for recorded in subject.recorded]
    new_chips = _without_new_chips(outcome, source, model, reference)
    is_exhaustive = bool(observations and observations.evidence == "exhaustive")
    groups = grouped(
        model, outcome.faults, comparisons, subject.baseline, subject.trusts_reference, is_exhaustive, subject.inherited
    )
    findings = tuple(finding_of(group, seen, source) for group in groups)
    report = _report(subject, seen, outcome, unobserved)
    found = {finding.id for finding in findings}.union(*(comparison.matched for comparison in comparisons))
    is_whole = seen and reference and not (report.skipped or report.unchecked)
    fixed = tuple(sorted(comparisons[0].fixed(found))) if is_whole else ()
    configs = {group.shown.probe.config for group in groups if group.shown.probe}
    probes = observations.probes if observations else ()
    shown = tuple(probe for probe in probes if probe.config in configs)
    emitted = _emitted([*probes, *(reference.observations.probes if reference else ())]) if seen else None
    spec.release_solver()
    for recorded in subject.recorded:
        recorded.release_probes()
    return Judgement(report, findings, spec, seen, tuple(groups), (*subject.drift, *new_chips), fixed, shown, emitted)


def _emitted(probes: Sequence[Probe]) -> frozenset[str]:
    return frozenset({probe.trace.instruction for probe in probes if probe.trace})


def _status(theorem: Theorem[Behaviour], seen: Behaviour, faults: Sequence[Fault]) -> tuple[Status, str]:
    """A fault, which may be a known one, must not hide that another configuration is undecided."""
    if reason := theorem.undecided(seen):
        return "unknown", reason
    return ("refuted", "") if faults else ("proved", theorem.proved(seen)) if theorem.proved else ("held", "")


def _without_new_chips(
    outcome: _Outcome, source: Source, model: Model, reference: RecordedOp | None
) -> tuple[Drift, ...]:
    """Take out the faults on chips that the reference does not have. Neither it nor the model can speak of those."""
    faults = [(theorem, fault) for theorem, found in outcome.faults.items() for fault in found if fault.trial]
    known = reference.record.chips(model.pipeline) if reference and faults else ()
    drift = []
    for theorem, fault in faults:
        if known and fault.trial and fault.trial.target.chip not in known:
            outcome.faults[theorem].remove(fault)
            drift.append(Drift(model.name, f"on the new target {fault.trial.target.chip}, {fault.summary}"))
    return tuple(dict.fromkeys(drift))


def _report(subject: Subject, seen: Behaviour | None, outcome: _Outcome, unobserved: str) -> OpReport:
    spec, model, theorems = subject.specification, subject.specification.model, tuple(outcome.results)
    untabled, draft = spec.untabled() if subject.proves else {}, _uncited(model)
    if seen is None:
        beyond = bool(unobserved) and subject.part is None
        missing = "" if beyond else unobserved
        return OpReport(
            model.name,
            model.key,
            theorems=theorems,
            intrinsics=Intrinsics((), tuple(entry.name for entry in spec.family if missing), untabled),
            beyond_target=beyond,
            unchecked=missing,
            skipped=tuple(filter(None, (draft, missing))),
        )
    observations, part = seen.observations, subject.part or model
    unreached = (e.name for e in spec.family if e.name not in seen.reached and not _is_beyond(spec, part, e))
    return OpReport(
        model.name,
        model.key,
        evidence=observations.evidence if observations.probed else "none",
        probed=observations.probed,
        accepted=observations.accepted,
        theorems=theorems,
        intrinsics=Intrinsics(tuple(sorted(seen.reached)), tuple(unreached), untabled),
        unsupported=sum(p.verdict == "rejected" and not seen.could_lower(p.config) for p in seen.legal),
        avoided=observations.avoided,
        unchecked="" if outcome.faults.get(no_regression.NAME) else verifier_sound.THEOREM.skipped(seen),
        skipped=tuple(sorted({draft, *(p.trace.skipped for p in seen.legal if p.trace)} - {""})),
    )


def _is_beyond(spec: Specification, part: Model, entry: Entry) -> bool:
    """Whether only legal configurations that the target lacks lower to the entry."""
    if part is spec.model or part.instruction is None:
        return False
    reaches = part.emits(entry.name)
    return spec.solver.find(part.legal & reaches) is None and spec.solver.find(spec.model.legal & reaches) is not None


def _uncited(model: Model) -> str:
    parts = ", ".join(model.inferred)
    return parts and f"the model of {model.name} is a draft, with these parts inferred and not cited: {parts}"


def _stands(model: Model, theorem: str, fault: Fault) -> bool:
    if theorem != verifier_sound.THEOREM.name:
        return theorem in (no_regression.NAME, "round-trip")
    return fault.kind in ("crash", "invalid-ir", "not-lowered") or bool(
        fault.rules and {*fault.rules}.isdisjoint(model.inferred)
    )
