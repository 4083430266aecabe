"""Finishes the findings of a run for people: custom syntax in the reproducers, and the lines to fix."""

from collections.abc import Sequence
from dataclasses import replace as replace_fields
from pathlib import Path

from msgspec.structs import replace

from formal.api._judge import Judgement
from formal.checks import round_trip
from formal.execute.custom_assembly import with_custom
from formal.facts import Probe
from formal.records.source import Source
from formal.results.finding import Finding
from formal.triage.source_tree import SourceTree


def in_custom_syntax(judgements: Sequence[Judgement], source: Source) -> list[Judgement]:
    """With the custom assembly of the probes that are reproducers."""
    wanted = {}
    for judgement in judgements:
        model = judgement.specification.model if judgement.specification and judgement.shown else None
        if model and model.definition.custom_syntax and source.backends.pipeline(model.pipeline).verifier == "mlir-opt":
            # What crashes or hangs the verifier would only do so again.
            wanted[model] = [probe for probe in judgement.shown if probe.verdict != "crashed"]
    shown = {model.key: probes for model, probes in zip(wanted, source.with_printed(wanted), strict=True)}
    return [_with_shown(judgement, shown.get(judgement.report.model, ())) for judgement in judgements]


def located(judgement: Judgement, tree: SourceTree | None) -> Judgement:
    return replace_fields(judgement, findings=tuple(map(tree.located, judgement.findings))) if tree else judgement


def _with_shown(judgement: Judgement, probes: Sequence[Probe]) -> Judgement:
    if not judgement.groups:
        return judgement
    custom = {probe.config: probe.printed.custom for probe in probes if probe.printed and probe.printed.exact}
    findings = []
    for finding, group in zip(judgement.findings, judgement.groups, strict=True):
        # A fault of the printer shows only if the input does not come from it.
        if (probe := group.shown.probe) and probe.config in custom and group.theorem != round_trip.THEOREM.name:
            finding = _rewritten(finding, group.model.definition.name, custom[probe.config])
        findings.append(finding)
    return replace_fields(judgement, findings=tuple(findings), shown=probes)


def frames_of(finding: Finding, source: Source) -> tuple[str, ...]:
    """A tool that hangs has no stack to show."""
    shown = finding.reproducer
    if shown is None or finding.kind != "crash" or finding.got.endswith(" hangs"):
        return ()
    return source.backtrace(finding.id, shown.command, shown.mlir)


def tree_of(given: str | Path | None, source: Source) -> SourceTree | None:
    """The user's, or else the one that the toolchain was built from."""
    return SourceTree.at(Path(given)) if given is not None else SourceTree(source.tree) if source.tree else None


def _rewritten(finding: Finding, op: str, custom: str) -> Finding:
    assert finding.reproducer is not None
    lines = (with_custom(line, op, custom) for line in finding.reproducer.mlir.splitlines(keepends=True))
    return replace(finding, reproducer=replace(finding.reproducer, mlir="".join(lines)))
