"""A report for the terminal."""

import re
from collections.abc import Iterator, Sequence

from formal.results.finding import Finding
from formal.results.report import Llvm, OpReport, Report

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33"}
_STATUS_COLOURS = {
    "proved": "green",
    "held": "green",
    "refuted": "red",
    "skipped": "yellow",
    "unknown": "yellow",
}
_MOST_ENTRIES = 3
_LONGEST_VALUE = 400


class Paint:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour else text


def printable(text: str) -> str:
    """Text from a tool, with nothing in it that a terminal would act on or that XML forbids."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: repr(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[str], separator: str) -> str:
    more = len(items) - _MOST_ENTRIES
    return separator.join(items[:_MOST_ENTRIES]) + f" and {more} more" * (more > 0)


def describe_llvm(llvm: Llvm) -> str:
    return printable(f"LLVM {llvm.version} ({llvm.source}: {llvm.place})")


def as_text(report: Report, colour: bool = False) -> str:
    paint = Paint(colour)
    blocks = [
        [paint(describe_llvm(report.llvm), "bold")],
        [line for op in report.ops for line in _op(op, paint)],
    ]
    # New findings come last, next to the verdict, where a reader of a long log looks.
    groups = alike([finding for finding in report.findings if not finding.lacks_target_check])
    for group in sorted(groups, key=lambda group: not group[0].known):
        blocks.append(list(_finding(group, paint)))
    if unchecked := [finding for finding in report.findings if finding.lacks_target_check]:
        blocks.append(list(_unchecked(unchecked, paint)))
    blocks.append([f"{paint('drift', 'yellow')}  {printable(f'{entry.op}: {entry.what}')}" for entry in report.drift])
    blocks.append([f"{paint('fixed', 'green')}  {printable(name)}" for name in report.fixed])
    blocks.append([f"{paint('stale', 'green')}  {printable(name)}" for name in report.stale])
    blocks.append([*(f"undecided: {printable(line)}" for line in report.undecided), paint(verdict(report), "bold")])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def details(finding: Finding) -> str:
    """What the text report says under a finding's summary, with the reproducer."""
    return "\n".join(_rows([finding], Paint(False), with_input=True))


def alike(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The same fault in several ops, together."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        name = finding.id.removeprefix(finding.model)
        key = finding.id if finding.reproducer is None else (name, finding.kind, finding.where, finding.citation)
        groups.setdefault((key, finding.known, finding.reason), []).append(finding)
    return list(groups.values())


def _unchecked(findings: Sequence[Finding], paint: Paint) -> Iterator[str]:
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
    yield from _rows(group, paint, with_input=not finding.known)


def _rows(group: Sequence[Finding], paint: Paint, with_input: bool) -> Iterator[str]:
    finding = group[0]
    rows = []
    if finding.intrinsics:
        rows.append(("entries", first_few(finding.intrinsics, ", ")))
    elif finding.where != "false":
        count = counted(sum(member.count for member in group), "configuration")
        rows.append(("seen on" if finding.seen_on else "where", f"{_cut(finding.where)}  [{count}]"))
    rows.append(("expected", finding.expected + (f"  [{finding.citation}]" if finding.citation else "")))
    rows.append(("got", _cut(finding.got)))
    if finding.reproducer:
        rows.append(("see it", finding.reproducer.command.replace("%s", "probe.mlir")))
        if with_input:
            rows.append(("probe.mlir", finding.reproducer.mlir.rstrip()))
    rows.append(("reason", finding.reason))
    rows.append(("id", finding.id))
    for label, value in rows:
        if value:
            yield f"  {paint(f'{label:<10}', 'dim')}  " + printable(value).replace("\n", "\n" + " " * 14)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (whole in --format json)"


def verdict(report: Report) -> str:
    new = sum(not finding.known for finding in report.findings)
    line = f"{counted(new, 'new finding')}, {len(report.findings) - new} known, in {describe_llvm(report.llvm)}"
    if report.reference and report.reference != report.llvm:
        line += f", against {describe_llvm(report.reference)}"
    if not report.ops:
        line += "; the changes touch none of the ops"
    unchecked, avoided = sum(bool(op.unchecked) for op in report.ops), sum(op.avoided for op in report.ops)
    line += f"; {counted(unchecked, 'op')} not really checked" * bool(unchecked)
    line += f"; {counted(avoided, 'configuration')} skipped" * bool(avoided)
    line += f"; {len(report.fixed):,} fixed" * bool(report.fixed)
    line += f"; {counted(len(report.drift), 'change')} of drift" * bool(report.drift)
    if report.stale:
        line += f"; {len(report.stale)} stale in the baseline, which --update-baseline drops"
    return line + (f"; skipped: {printable(first_few(report.skipped, '; '))}" if report.skipped else "")
