"""A report for the terminal."""

from collections.abc import Iterator, Sequence

from formal.emit.formats import Style
from formal.emit.text import Paint, alike, counted, describe_llvm, finding_rows, first_few, printable, verdict
from formal.results.finding import Finding
from formal.results.report import OpReport, Report

_STATUS_COLOURS = {
    "proved": "green",
    "held": "green",
    "refuted": "red",
    "skipped": "yellow",
    "unknown": "yellow",
}


def render(report: Report, style: Style) -> str:
    paint = Paint(style.colour)
    blocks = [
        [paint(describe_llvm(report.llvm), "bold")],
        [line for op in report.ops for line in _op(op, paint)],
    ]
    # New findings come last, next to the verdict, where a reader of a long log looks.
    groups = alike([finding for finding in report.findings if not finding.lacks_target_check])
    for group in sorted(groups, key=lambda group: not group[0].known):
        blocks.append(list(_finding(group, paint)))
    if any_target := [finding for finding in report.findings if finding.lacks_target_check]:
        blocks.append(list(_missing_target_checks(any_target, paint)))
    blocks.append([f"{paint('drift', 'yellow')}  {printable(f'{entry.op}: {entry.what}')}" for entry in report.drift])
    blocks.append([f"{paint('fixed', 'green')}  {printable(name)}" for name in report.fixed])
    blocks.append([f"{paint('stale', 'green')}  {printable(name)}" for name in report.stale])
    blocks.append([*(f"undecided: {printable(line)}" for line in report.undecided), paint(verdict(report), "bold")])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _missing_target_checks(findings: Sequence[Finding], paint: Paint) -> Iterator[str]:
    """Most ops have no target check, so each gets one line."""
    colour = "yellow" if all(finding.known for finding in findings) else "red"
    yield f"{paint('no target check', colour)}  {counted(len({finding.model for finding in findings}), 'op')}"
    yield "  accepted for a target that lacks the instruction; --format json has a reproducer for each"
    width = max(len(finding.model) for finding in findings)
    for finding in sorted(findings, key=lambda finding: (not finding.known, finding.model)):
        lack = printable(f"needs {finding.minimum_target}, accepted for {finding.target}")
        state = "known" if finding.known else "new"
        yield f"  {finding.model:<{width}}  {finding.kind}  {lack}  ({state})"


def _op(op: OpReport, paint: Paint) -> Iterator[str]:
    if op.beyond_target:
        yield f"{paint(op.model, 'bold')}  not on this target"
        return
    if op.absent:
        yield f"{paint(op.model, 'bold')}  absent from this release"
        return
    facts = [f"{op.evidence}: {op.probed:,} probed", f"{op.accepted:,} accepted"] if op.evidence != "none" else []
    facts += [f"{op.unsupported:,} unsupported"] if op.unsupported else []
    facts += [f"{op.avoided:,} skipped: similar to earlier failures"] if op.avoided else []
    if total := len(op.intrinsics.reached) + len(op.intrinsics.unreached):
        facts.append(f"{len(op.intrinsics.reached)} of {total} intrinsics reached")
    yield f"{paint(op.model, 'bold')}  {', '.join(facts)}".rstrip()
    if op.unchecked:
        yield f"  {paint('not checked', 'yellow')}: {printable(op.unchecked)}"
    if lacking := op.intrinsics.lacking:
        count = counted(sum(lacking.values()), "legal configuration")
        yield f"  the table has no intrinsic for {count}: {first_few(list(lacking), ', ')}"
    for status, colour in _STATUS_COLOURS.items():
        if names := [theorem.name for theorem in op.theorems if theorem.status == status]:
            yield f"  {paint(f'{status:<8}', colour)}  {', '.join(names)}"


def _finding(group: Sequence[Finding], paint: Paint) -> Iterator[str]:
    finding = group[0]
    state = "new" if not finding.known else "known" + (f", llvm-project {finding.upstream}" if finding.upstream else "")
    state = "in the baseline" if finding.baseline else state
    ops = ", ".join(member.model for member in group)
    yield f"{paint(finding.kind, 'yellow' if finding.known else 'red')}  {paint(ops, 'bold')}  ({state})"
    yield f"  {printable(finding.summary)}"
    yield from finding_rows(group, paint, with_input=not finding.known)
