"""Puts the judgements of a run together as its report."""

from collections.abc import Iterator, Mapping, Sequence

from formal.api._judge import Judgement
from formal.backends import OUTSIDE_TOOLS
from formal.catalog import matches
from formal.ir.llvm_ir import without_overloads
from formal.lang.binding import dialect_of
from formal.records.drift import table_changes
from formal.records.reference import Reference
from formal.records.source import Source
from formal.results.report import Drift, Llvm, Report


def llvm_of(source: Source) -> Llvm:
    return Llvm(source.version, source.kind, source.place)


def report_of(
    source: Source,
    reference: Reference | None,
    judgements: Sequence[Judgement],
    patterns: Mapping[str, set[str]],
    is_cut: bool,
) -> Report:
    """`patterns` are the user's, each with the models that it names. Some op of each must have been checked."""
    drift = [entry for judgement in judgements for entry in judgement.drift]
    drift += (
        _table_drift(source, reference, judgements, list(patterns))
        if reference and reference.record is not source
        else ()
    )
    findings = sorted((finding for j in judgements for finding in j.findings), key=lambda finding: finding.order)
    run = {word for finding in findings if finding.reproducer for word in finding.reproducer.command.split()}
    return Report(
        llvm_of(source),
        tuple(judgement.report for judgement in judgements),
        tuple(findings),
        reference=llvm_of(reference.record) if reference else None,
        tools={tool: version for tool in sorted(run & OUTSIDE_TOOLS.keys()) if (version := source.version_of(tool))},
        drift=tuple(dict.fromkeys(drift)),
        fixed=() if is_cut else tuple(name for judgement in judgements for name in judgement.fixed),
        unchecked=tuple(
            filter(
                None, (_nothing_checked(p, [j for j in judgements if j.report.model in patterns[p]]) for p in patterns)
            )
        ),
    )


def _nothing_checked(pattern: str, judgements: Sequence[Judgement]) -> str:
    """An op that is gone, and reported as gone, has its verdict."""
    reasons = []
    for judgement in judgements:
        op = judgement.report
        if judgement.findings or (op.absent and judgement.drift) or not (op.unchecked or op.absent or op.beyond_target):
            return ""
        reasons.append(
            op.unchecked or ("this release does not have it" if op.absent else "the target does not have it")
        )
    return f"nothing of {pattern} was checked: {'; '.join(list(dict.fromkeys(reasons))[:3])}" if reasons else ""


def _table_drift(
    source: Source, reference: Reference, judgements: Sequence[Judgement], patterns: Sequence[str]
) -> Iterator[Drift]:
    """How the tables and the chips of the judged ops' pipelines have changed. An intrinsic goes with its ops."""
    by_table: dict[str, list[Judgement]] = {}
    for judgement in judgements:
        if judgement.specification and judgement.specification.model.pipeline not in source.own_dialects:
            by_table.setdefault(source.backends.pipeline(judgement.specification.model.pipeline).table_name, []).append(
                judgement
            )
    for name in sorted(by_table.keys() & reference.record.names("tables")):
        judged = by_table[name]
        pipeline = next(j.specification.model.pipeline for j in judged if j.specification)
        dialect, table = dialect_of(judged[0].report.op), source.table(pipeline)
        changes = {
            entry: change.what for entry, change in table_changes(reference.record.table(pipeline), table).items()
        }
        changes |= {e.name: f"the intrinsic {e.name} cannot be read: {e.unreadable}" for e in table if e.unreadable}
        rest = set(changes)
        for judgement in judged if changes else ():
            own = sorted(changes.keys() & set(_intrinsics_of(judgement, list(changes))))
            yield from (Drift(judgement.report.op, changes[entry]) for entry in own)
            rest.difference_update(own)
        if any(matches(pattern, [f"{dialect}."]) for pattern in patterns):
            unreadable = [e.name for e in table if e.unreadable and e.name in rest]
            yield from (Drift(dialect, changes[entry]) for entry in unreadable)
            if count := len(rest) - len(unreadable):
                yield Drift(
                    dialect,
                    f"{count:,} intrinsics of the {name} table that no checked op emits are new, changed or gone",
                )
        if (
            any(j.emitted is not None for j in judged)
            and (now := set(source.chips(pipeline)))
            and (before := set(reference.record.chips(pipeline)))
        ):
            yield from (
                Drift(dialect, f"the target {chip} is {'new' if chip in now else 'gone'}")
                for chip in sorted(now ^ before)
            )


def _intrinsics_of(judgement: Judgement, changed: Sequence[str]) -> Iterator[str]:
    spec, emitted = judgement.specification, judgement.emitted or ()
    if spec and spec.model.family:
        yield from filter(spec.is_in_family, changed)
    yield from (*emitted, *map(without_overloads, emitted))
