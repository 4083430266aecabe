"""Proves and observes the theorems of one op."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from formal.api._mistakes import refuse_missed_table, refuse_mistakes
from formal.api._targets import observed_on, restricted
from formal.checks import OBSERVED, verifier_sound
from formal.checks.specification import Specification
from formal.checks.target_floors import FLOOR_TOO_LOW
from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.errors import ToolError
from formal.facts import Entry, Observations
from formal.generate.effort import Extent
from formal.lang.model import Model
from formal.logic.solver import Solver, Undecided
from formal.logic.terms import Config
from formal.proofs import prove
from formal.records.source import Replay, Source
from formal.results.finding import Finding
from formal.results.report import Intrinsics, OpReport, Status, TheoremResult
from formal.triage.grouping import Group, findings_of, group_faults
from formal.triage.known import KnownFindings

About = TypeVar("About")

_MOST_REPLAY_ROUNDS = 40


@dataclass(frozen=True)
class Judgement:
    """All that is known of one op in one release."""

    report: OpReport
    findings: tuple[Finding, ...] = ()
    specification: Specification | None = None
    behaviour: Behaviour | None = None
    # The faults behind each of the findings, in the same order.
    groups: tuple[Group, ...] = ()


@dataclass(frozen=True)
class _Outcome:
    results: list[TheoremResult]
    faults: dict[str, list[Fault]]


def judge(model: Model, source: Source, known: KnownFindings, extent: Extent | None) -> Judgement:
    """With no extent, only the proved theorems."""
    spec = Specification.of(model, source)
    refuse_mistakes(model)
    refuse_missed_table(spec)
    target = extent.target if extent else None
    part = restricted(model, target)
    lacking = target is not None and Solver().find(part.legal) is None
    observations, replay = None, None
    if extent and not lacking:
        observations, replay = source.observe(part, dataclasses.replace(extent, target=None))
    if observations and target:
        observations = observed_on(part, observations, target, recount=source.kind == "record")
        lacking = observations is None
    proved = _proved(spec)
    groups = group_faults(model, proved.faults, known)
    if observations is None:
        reason = f"{target} lacks {model.name}" if lacking else f"the record has no observations of {model.name}"
        unobserved = [TheoremResult(t.name, "skipped", reason) for t in OBSERVED if extent and t.applies(model)]
        report = OpReport(
            model.name,
            model.key,
            theorems=(*proved.results, *unobserved),
            intrinsics=Intrinsics((), tuple(entry.name for entry in spec.family if extent and not lacking)),
            beyond_target=lacking,
            skipped=tuple(filter(None, (_uncited(model), reason if extent and not lacking else ""))),
        )
        return Judgement(report, tuple(findings_of(groups, None)), spec, None, tuple(groups))

    seen, observed, observed_groups = _confirmed(spec, observations, known, replay)
    if any(group.known is None for group in observed_groups):
        source.vouch()
    report = OpReport(
        model.name,
        model.key,
        evidence=observations.evidence,
        probed=observations.probed,
        accepted=observations.accepted,
        theorems=(*proved.results, *observed.results),
        intrinsics=Intrinsics(
            tuple(sorted(seen.reached)),
            tuple(e.name for e in spec.family if e.name not in seen.reached and not _beyond(spec, part, e)),
        ),
        unsupported=sum(p.verdict == "rejected" and not seen.could_lower(p.config) for p in seen.legal),
        avoided=observations.avoided,
        skipped=tuple(sorted({_uncited(model), *(p.trace.skipped for p in seen.legal if p.trace)} - {""})),
    )
    groups += observed_groups
    return Judgement(report, tuple(findings_of(groups, seen)), spec, seen, tuple(groups))


def _beyond(spec: Specification, part: Model, entry: Entry) -> bool:
    """Whether only legal configurations that the target lacks lower to the entry."""
    if part is spec.model or part.instruction is None:
        return False
    reaches = part.instruction.name.equals(entry.name)
    return spec.solver.find(part.legal & reaches) is None and spec.solver.find(spec.model.legal & reaches) is not None


def _proved(spec: Specification) -> _Outcome:
    outcome, draft = _Outcome([], {}), _uncited(spec.model)
    for theorem, status, reason, faults, _ in prove(spec):
        is_draft = bool(draft) and status != "unknown"
        outcome.results.append(TheoremResult(theorem.name, "skipped" if is_draft else status, draft or reason))
        outcome.faults[theorem.name] = [] if draft else list(faults)
    return outcome


def _state(theorems: Sequence[Theorem[About]], about: About, model: Model, success: Status) -> _Outcome:
    outcome = _Outcome([], {})
    for theorem in theorems:
        if theorem.applies(model) and (reason := theorem.skipped(about)):
            outcome.results.append(TheoremResult(theorem.name, "skipped", reason))
        elif theorem.applies(model):
            try:
                faults = [fault for fault in theorem.counterexamples(about) if _stands(model, theorem.name, fault)]
                outcome.faults[theorem.name] = faults
                status: Status = "refuted" if faults else "skipped" if model.inferred else success
                outcome.results.append(TheoremResult(theorem.name, status, "" if faults else _uncited(model)))
            except Undecided as error:
                outcome.results.append(TheoremResult(theorem.name, "unknown", str(error)))
    return outcome


def _uncited(model: Model) -> str:
    parts = ", ".join(model.inferred)
    return parts and f"the model of {model.name} is a draft, with these parts inferred and not cited: {parts}"


def _stands(model: Model, theorem: str, fault: Fault) -> bool:
    """Whether it is a fault whatever the inferred parts of a draft say."""
    if not model.inferred:
        return True
    if theorem != verifier_sound.THEOREM.name or fault.probe is None:
        return False
    broken = {rule.name for rule in model.rules_in(model.broken(fault.probe.config))}
    return fault.kind in ("crash", "invalid-ir", "not-lowered") or bool(broken and broken.isdisjoint(model.inferred))


def _confirmed(
    spec: Specification, observations: Observations, known: KnownFindings, replay: Replay | None
) -> tuple[Behaviour, _Outcome, list[Group]]:
    """Judge the observations, after each finding's reproducer has shown its fault on its own."""
    repeated: set[Config] = set()
    for _ in range(_MOST_REPLAY_ROUNDS):
        seen = Behaviour(spec, observations)
        outcome = _state(OBSERVED, seen, spec.model, "held")
        groups = group_faults(spec.model, _without_echoes(outcome.faults), known)
        shown = [(probe, group) for group in groups if (probe := group.shown.probe) and not group.shown.trial]
        # These would fail the run, so a tool that crashes by chance must not get them through.
        crashes = {p.config for p, group in shown if group.shown.kind == "crash" and not group.known} - repeated
        unconfirmed = {p.config: p for p, _ in shown if not p.alone or p.config in crashes}
        if replay is None or not unconfirmed:
            return seen, outcome, groups
        repeated |= crashes
        replayed = {c: replace(replay(p, c in crashes), trials=p.trials) for c, p in unconfirmed.items()}
        observations = replace(observations, probes=tuple(replayed.get(p.config, p) for p in observations.probes))
    raise ToolError(f"the tools keep answering differently for {spec.model.name} alone than in a batch")


def _without_echoes(faults: dict[str, list[Fault]]) -> dict[str, list[Fault]]:
    """A failure at a floor that the model has wrong is no fault of LLVM's."""
    mistaken = {f.probe.config for found in faults.values() for f in found if f.probe and f.group == FLOOR_TOO_LOW}
    return {
        theorem: [f for f in found if f.group == FLOOR_TOO_LOW or not (f.probe and f.probe.config in mistaken)]
        for theorem, found in faults.items()
    }
