"""`audit`: a check, with the evidence behind it and an audit of the ops' definitions."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from formal.api._baselines import with_stale
from formal.api._grid import grid_of
from formal.api._judge import Judgement
from formal.api.check import SILENCE, Progress, judged, report_of
from formal.checks.theorem import Behaviour
from formal.generate.effort import Extent
from formal.generate.holes import refusals_of
from formal.lang.binding import dialect_of
from formal.records.source import Source
from formal.results.audit import Audit, OpAudit, RuleAudit
from formal.sources import Selection
from formal.triage.baseline import Baseline, read_baseline
from formal.triage.known import shipped
from formal.triage.location import location_of

# Configurations spelled out in all grids together, which bounds the size of the page.
MOST_LISTED = 36_000


def audit(
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    known: bool = True,
    baseline: str | Path | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Audit:
    """Check the named ops, or all modelled ones, and keep the evidence. `as_html` makes a page of it."""
    listed = Baseline() if baseline is None else read_baseline(Path(baseline))
    with judged(ops, llvm, models, known, Extent(), progress, listed) as (source, judgements):
        report = with_stale(report_of(source, judgements), listed)
        budgets = _budgets(judgements)
        audits = {j.report.model: _audit_of(j, source, budgets[j.report.model]) for j in judgements}
    found_in: dict[str, set[int]] = {finding.id: set() for finding in report.findings}
    for entry in shipped().findings:
        found_in.get(entry.id, set()).update(entry.releases)
    return Audit(report, audits, shipped().releases, {name: tuple(sorted(found_in[name])) for name in found_in})


def _budgets(judgements: Sequence[Judgement]) -> dict[str, int]:
    """Equal shares of `MOST_LISTED`; what a small op leaves over goes to the larger ones."""
    sizes = {j.report.model: len(j.behaviour.observations.probes) if j.behaviour else 0 for j in judgements}
    budgets, left = {}, MOST_LISTED
    for position, model in enumerate(sorted(sizes, key=sizes.__getitem__)):
        budgets[model] = min(sizes[model], left // (len(sizes) - position))
        left -= budgets[model]
    return budgets


def _audit_of(judgement: Judgement, source: Source, most_listed: int) -> OpAudit:
    op, spec, seen = judgement.report, judgement.specification, judgement.behaviour
    if op.absent:
        return OpAudit()
    # An op that cannot be probed still has a definition to audit.
    definition = spec.model.definition if spec else source.dialect(dialect_of(op.op)).ops[op.op]
    examples = source.examples(dialect_of(op.op))
    return OpAudit(
        summary=spec.model.summary if spec else "",
        location=location_of(definition),
        rules=_rules(seen) if seen else (),
        grid=grid_of(judgement, most_listed),
        unused_cases=_unused_cases(seen) if seen else {},
        examples=None if examples is None else examples.get(definition.name, ()),
    )


def _rules(seen: Behaviour) -> tuple[RuleAudit, ...]:
    unrelated = refusals_of(seen.legal)
    audits = []
    for index, rule in enumerate(seen.model.rules):
        # A refusal that legal configurations get too is the answer to something else.
        alone = seen.by_broken_rules.get(1 << index, [])
        probes = [probe for probe in alone if probe.verdict != "rejected" or probe.message not in unrelated]
        verdicts = Counter(probe.verdict for probe in probes)
        refusals = Counter(probe.message for probe in probes if probe.verdict == "rejected")
        diagnostic = max(refusals, key=refusals.__getitem__, default="")
        counts = verdicts["rejected"], verdicts["accepted"], verdicts["crashed"]
        audits.append(RuleAudit(rule.name, rule.text, str(rule.citation), *counts, diagnostic))
    return tuple(audits)


def _unused_cases(seen: Behaviour) -> dict[str, tuple[str, ...]]:
    """Only cases that were there to be probed count, and only in an op of which something was accepted."""
    model = seen.model
    accepted = [probe.config for probe in seen.observations.probes if probe.verdict == "accepted"]
    unused: dict[str, tuple[str, ...]] = {}
    for attribute in model.attributes if accepted else ():
        cases, names = attribute.definition.cases, []
        for position in model.positions[attribute.name]:
            field, used = model.space.fields[position], {config[position] for config in accepted}
            if attribute.definition.kind == "enum":
                names += [case for case in cases if case in field.values and case not in used]
            elif (flag := field.name.removeprefix(f"{attribute.name}.")) in cases and True not in used:
                names.append(flag)
        if names:
            unused[attribute.definition.name] = tuple(names)
    return unused
