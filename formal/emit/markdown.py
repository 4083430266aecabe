"""Markdown that shows a tool's output as it is, and a bug report for each finding."""

import re
from collections.abc import Iterable, Sequence

from formal.emit.text import counted, printable
from formal.results.finding import Finding
from formal.results.report import Llvm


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
        label = "Seen on" if finding.seen_on else "Where"
        facts.append(f"- **{label}:** {code(finding.where)} ({counted(finding.count, 'configuration')})")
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


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
