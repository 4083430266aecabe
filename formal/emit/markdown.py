"""Markdown: a job's summary, and a bug report for each finding."""

import re
from collections.abc import Iterable, Iterator, Sequence

from formal.emit.text import counted, printable, verdict
from formal.results.finding import Finding
from formal.results.report import Llvm, Report

# GitHub drops a job summary of more than 1 MiB.
_LONGEST_SUMMARY = 900_000
_MOST_SPELLED_OUT = 30


def plain(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*\[\]<>|&~$#@!]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(printable(text).split()))


def code(text: str) -> str:
    text = " ".join(printable(text).split())
    ticks, padding = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(text: str, language: str = "") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{printable(text).rstrip()}\n{ticks}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (head, ["---"] * len(head), *rows)
    return "\n".join("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line) + " |" for line in lines)


def bug_report(finding: Finding, llvm: Llvm, heading: str = "#") -> str:
    """A report that can be filed as it is; its first line is the title."""
    blocks = [f"{heading} [mlir] {plain(f'{finding.model}: {finding.summary}')}"]
    facts = [f"- **LLVM:** {plain(llvm.version)}", f"- **Kind:** {finding.kind}"]
    if finding.intrinsics:
        facts.append(f"- **Entries:** {', '.join(map(code, finding.intrinsics))}")
    elif finding.where != "false":
        facts.append(f"- **Where:** {code(finding.where)} ({counted(finding.count, 'configuration')} seen)")
    if finding.expected:
        facts.append(
            f"- **Expected:** {code(finding.expected)}" + f" ({plain(finding.citation)})" * bool(finding.citation)
        )
    if finding.got:
        facts.append(f"- **Observed:** {code(finding.got)}")
    if finding.upstream:
        facts.append(f"- **Already reported:** llvm/llvm-project#{finding.upstream}")
    blocks.append("\n".join(facts))
    if shown := finding.reproducer:
        session = f"$ {shown.command.replace('%s', 'probe.mlir')}\n{shown.output}"
        blocks += ["With this as `probe.mlir`:", fenced(shown.mlir, "mlir"), fenced(session, "text")]
    blocks.append(f"Found by `formal check` as {code(finding.id)}.")
    return "\n\n".join(blocks) + "\n"


def as_markdown(report: Report) -> str:
    """A summary for a CI job's page, what needs attention first."""
    text = ""
    for block in _summary(report):
        if len((text + block).encode()) > _LONGEST_SUMMARY:
            return f"{text}The rest does not fit in a job summary: see the log.\n"
        text += f"{block.rstrip()}\n\n"
    return text.removesuffix("\n")


def _summary(report: Report) -> Iterator[str]:
    new = [finding for finding in report.findings if not finding.known]
    yield f"## formal: {'no verdict' if report.undecided else counted(len(new), 'new finding')}"
    yield plain(verdict(report))
    if report.undecided:
        yield "\n".join(f"- Undecided: {plain(line)}" for line in report.undecided)
    if new:
        yield _findings(new)
    for finding in new[:_MOST_SPELLED_OUT]:
        yield bug_report(finding, report.llvm, "###")
    if report.stale:
        yield "### Stale in the baseline\n\nThese are no longer found; `--update-baseline` drops them."
        yield "\n".join(f"- {code(name)}" for name in report.stale)
    if known := [finding for finding in report.findings if finding.known]:
        yield _folded(counted(len(known), "known finding"), _findings(known))
    if report.ops:
        rows = (
            [
                code(op.model),
                "absent" if op.absent else op.evidence,
                f"{op.probed:,}",
                ", ".join(f"{t.name} {t.status}" for t in op.theorems if t.status not in ("proved", "held")) or "none",
            ]
            for op in report.ops
        )
        yield _folded(counted(len(report.ops), "op"), table(["op", "evidence", "probed", "theorems not shown"], rows))


def _findings(findings: Sequence[Finding]) -> str:
    rows = ([f.kind, code(f.model), plain(f.summary + f" (baseline: {f.reason})" * bool(f.baseline))] for f in findings)
    return table(["kind", "op", "finding"], rows)


def _folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
