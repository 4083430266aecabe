"""The wording that the reports share, and colour for the terminal."""

import re
from collections.abc import Iterator, Sequence

from formal.results.finding import Finding
from formal.results.report import Llvm, Report

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33"}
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


def details(finding: Finding) -> str:
    """What the text report says under a finding's summary, with the reproducer."""
    return "\n".join(finding_rows([finding], Paint(False), with_input=True))


def alike(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The same fault in several ops, together."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        name = finding.id.removeprefix(finding.model)
        key = finding.id if finding.reproducer is None else (name, finding.kind, finding.where, finding.citation)
        groups.setdefault((key, finding.known, finding.reason, finding.seen_on), []).append(finding)
    return list(groups.values())


def finding_rows(group: Sequence[Finding], paint: Paint, with_input: bool) -> Iterator[str]:
    """The labelled lines under the summary of findings that are `alike`."""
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
    line = "no verdict: " * bool(report.undecided) + line
    if report.reference and report.reference != report.llvm:
        line += f", against {describe_llvm(report.reference)}"
    if not report.ops:
        line += "; the changes touch none of the ops"
    unchecked, avoided = sum(bool(op.unchecked) for op in report.ops), sum(op.avoided for op in report.ops)
    line += f"; {counted(unchecked, 'op')} not really checked" * bool(unchecked)
    line += f"; {counted(avoided, 'configuration')} skipped" * bool(avoided)
    line += f"; {len(report.fixed):,} fixed" * bool(report.fixed)
    line += f"; drift: {counted(len(report.drift), 'change')}" * bool(report.drift)
    if report.stale:
        line += f"; {len(report.stale)} stale in the baseline, which --update-baseline drops"
    return line + (f"; skipped: {printable(first_few(report.skipped, '; '))}" if report.skipped else "")
