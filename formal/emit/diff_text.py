"""A diff of two toolchains for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from formal.emit.text import Paint, counted, describe_llvm, printable
from formal.records.schema import RecordedFinding
from formal.results.diff import Change, Diff, Names

_MOST_NAMES = 4


def diff_as_text(diff: Diff, colour: bool = False) -> str:
    paint = Paint(colour)
    sections = {
        "ops": [*_names(diff.ops, ".", 2), *(f"~ {old} is now {new}" for old, new in diff.renamed.items())],
        "attributes": _names(diff.attributes, ": ", 1),
        "intrinsics": _names(diff.intrinsics, ".", 3),
        "newly accepted": _changes(diff.newly_accepted, show_sides=False),
        "newly rejected": _changes(diff.newly_rejected, show_sides=False),
        "lowerings changed": _changes(diff.lowerings, show_sides=True),
        "findings fixed": _findings(diff.fixed),
        "findings introduced": _findings(diff.introduced),
    }
    blocks = [
        "\n".join([paint(title, "bold"), *(f"  {printable(line)}" for line in lines)])
        for title, section in sections.items()
        if (lines := list(section))
    ]
    sides = f"from {describe_llvm(diff.before)} to {describe_llvm(diff.after)}"
    summary = (
        f"{counted(len(diff.fixed), 'finding')} fixed, {len(diff.introduced)} introduced" if blocks else "no change"
    )
    return "\n\n".join([paint(sides, "bold"), *blocks, paint(f"{summary}, {sides}", "bold")]) + "\n"


def _names(names: Names, separator: str, depth: int) -> Iterator[str]:
    """Many names with one start go on one line."""
    for sign, listed in (("+", names.added), ("-", names.gone)):
        for start, run in groupby(listed, key=lambda name: separator.join(name.split(separator)[:depth])):
            members = list(run)
            if len(members) > _MOST_NAMES:
                yield f"{sign} {start}{separator}… ({len(members)}; all in --format json)"
            else:
                yield from (f"{sign} {name}" for name in members)


def _changes(changes: Sequence[Change], show_sides: bool) -> Iterator[str]:
    for change in changes:
        count = "" if change.count is None else f"  [{counted(change.count, 'configuration')}]"
        yield f"{change.op}  where {change.where}{count}"
        if show_sides or change.before == "crashed":
            yield f"    {change.before}  ->  {change.after}"


def _findings(findings: Sequence[RecordedFinding]) -> Iterator[str]:
    for finding in findings:
        yield f"{finding.kind}  {finding.id}"
        yield f"    {finding.summary}"
