"""`record`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields
from pathlib import Path

from msgspec.structs import replace

from formal.api._judge import Judgement
from formal.api._reproducers import frames_of
from formal.api._run import SILENCE, Progress
from formal.api.check import Checked, checked
from formal.backends import OUTSIDE_TOOLS
from formal.checks.behaviour import Behaviour
from formal.emit.cpp.checks import checks_of
from formal.emit.cpp.witnesses import missing_rules
from formal.emit.lit.cases import cases_of
from formal.execute.concurrency import concurrently
from formal.facts import Probe, Target
from formal.files import require_writable_place, write_whole
from formal.generate.effort import Extent
from formal.records.record import encode_observations, encode_record
from formal.records.schema import FORMAT, Manifest, RecordedFinding
from formal.records.source import Source
from formal.results.finding import Finding
from formal.results.report import Report
from formal.sources import Selection


def record(
    out: str | Path,
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Record the named ops of a live toolchain, or all; return what a check finds with nothing known."""
    return record_with(Path(out), ops, llvm, models, progress, has_reference=True)


def record_with(
    out: Path,
    ops: Sequence[str],
    llvm: Selection,
    models: Sequence[str | Path],
    progress: Progress,
    has_reference: bool,
) -> Report:
    """A stock release has no reference, so its record does not depend on the one that it replaces."""
    require_writable_place(out)
    with checked(
        ops or ["*"],
        llvm,
        models,
        Extent(),
        progress,
        _for_a_record,
        known=False,
        has_reference=has_reference,
        must_be_live=True,
    ) as run:
        content = _encoded(run)
    write_whole(out, content)
    return run.report


def _for_a_record(source: Source, judgements: Sequence[Judgement]) -> Sequence[Judgement]:
    observed = [judgement for judgement in judgements if judgement.behaviour]
    tested = _tested([j.behaviour for j in observed if j.behaviour], source)
    stored = {j.report.model: _stored(j, [*j.shown, *probes]) for j, probes in zip(observed, tested, strict=True)}
    return [replace_fields(j.without_evidence(), stored=stored.get(j.report.model, b"")) for j in judgements]


def _encoded(run: Checked) -> bytes:
    source = run.source
    dialects, tables = source.backends.dialect_files, source.backends.by_table
    chips = [(table, pipeline, chip) for table, pipeline in tables.items() for chip in sorted(source.chips(pipeline))]
    versions = concurrently(lambda entry: source.first_version(*entry[1:]), chips, source.jobs)
    stacks = concurrently(lambda finding: frames_of(finding, source), run.report.findings, source.jobs)
    findings = [as_recorded(f, frames) for f, frames in zip(run.report.findings, stacks, strict=True)]
    folders: dict[str, dict[str, object]] = {
        "dialects": {name: source.dialect(name) for name in dialects},
        "tables": {table: source.table(pipeline) for table, pipeline in tables.items()},
        "targets": {t: [Target(c[2], v) for c, v in zip(chips, versions, strict=True) if c[0] == t] for t in tables},
        "examples": dict(
            zip(dialects, concurrently(lambda d: source.examples(d) or {}, list(dialects), source.jobs), strict=True)
        ),
    }
    observations = {judgement.report.model: judgement.stored for judgement in run.judgements if judgement.stored}
    versions_of_tools = {tool: version for tool in sorted(OUTSIDE_TOOLS) if (version := source.version_of(tool))}
    manifest = Manifest(FORMAT, source.version, source.has_assertions, versions_of_tools)
    return encode_record(manifest, findings, observations, folders)


def as_recorded(finding: Finding, frames: tuple[str, ...] = ()) -> RecordedFinding:
    rules = finding.rules if finding.stage != "verify" else ()
    where = finding.condition.where
    return RecordedFinding(finding.id, finding.op, finding.kind, where, finding.summary, rules, finding.cause, frames)


def _tested(behaviours: Sequence[Behaviour], source: Source) -> list[list[Probe]]:
    """For each op, the probes that `gen-tests` or `gen-verifier` may write, with their custom assembly."""
    witnesses = {seen.model: list({probe.config: probe for probe in _witnesses(seen)}.values()) for seen in behaviours}
    return [
        [*probes, *(case.probe for case in (*cases.negative, *cases.positive))]
        for probes, cases in zip(source.with_printed(witnesses), cases_of(behaviours, source, full=True), strict=True)
    ]


def _witnesses(seen: Behaviour) -> Iterator[Probe]:
    for rules in filter(None, (missing_rules(seen), seen.model.rules)):
        yield from checks_of(seen, rules, seen.model.definition).witnesses.values()


def _stored(judgement: Judgement, tested: Sequence[Probe]) -> bytes:
    """With the custom assembly of tests and reproducers, and without the lines of output that no finding shows."""
    assert judgement.behaviour is not None
    faulty = {fault.probe.config for group in judgement.groups for fault in group.faults if fault.probe}
    tests, observations = {probe.config: probe for probe in tested}, judgement.behaviour.observations
    probes = (tests.get(probe.config, probe) for probe in observations.probes)
    bare = (
        p
        if p.config in faulty or p.trace is None
        else replace(p, trace=replace(p.trace, line=""), paths=tuple(replace(t, line="") for t in p.paths))
        for p in probes
    )
    return encode_observations(replace(observations, probes=tuple(bare)))
