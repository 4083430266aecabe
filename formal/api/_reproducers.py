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


def shown_probes(judgements: Sequence[Judgement], source: Source) -> dict[str, Sequence[Probe]]:
    """By model, the probes that are reproducers, with their custom assembly."""
    wanted = {}
    for judgement in judgements:
        model = judgement.specification.model if judgement.specification and judgement.shown else None
        if model and model.definition.custom_syntax and source.backends.pipeline(model.pipeline).verifier == "mlir-opt":
            # What crashes or hangs the verifier would only do so again.
            wanted[model] = [probe for probe in judgement.shown if probe.verdict != "crashed"]
    return {model.key: probes for model, probes in zip(wanted, source.with_printed(wanted), strict=True)}


def finished(judgement: Judgement, probes: Sequence[Probe], tree: SourceTree | None) -> Judgement:
    if not judgement.groups:
        return judgement
    custom = {probe.config: probe.printed.custom for probe in probes if probe.printed and probe.printed.exact}
    findings = []
    for finding, group in zip(judgement.findings, judgement.groups, strict=True):
        # A fault of the printer shows only if the input does not come from it.
        if (probe := group.shown.probe) and probe.config in custom and group.theorem != round_trip.THEOREM.name:
            finding = _in_custom_syntax(finding, group.model.definition.name, custom[probe.config])
        findings.append(tree.located(finding) if tree else finding)
    return replace_fields(judgement, findings=tuple(findings))


def frames_of(finding: Finding, source: Source) -> tuple[str, ...]:
    """A tool that hangs has no stack to show."""
    shown = finding.reproducer
    if shown is None or finding.kind != "crash" or finding.got.endswith(" hangs"):
        return ()
    return source.backtrace(finding.id, shown.command, shown.mlir)


def tree_of(given: str | Path | None, source: Source) -> SourceTree | None:
    """The user's, or else the one that the toolchain was built from."""
    return SourceTree.at(Path(given)) if given is not None else SourceTree(source.tree) if source.tree else None


def _in_custom_syntax(finding: Finding, op: str, custom: str) -> Finding:
    assert finding.reproducer is not None
    lines = (with_custom(line, op, custom) for line in finding.reproducer.mlir.splitlines(keepends=True))
    return replace(finding, reproducer=replace(finding.reproducer, mlir="".join(lines)))
