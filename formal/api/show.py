"""`show`: one finding or cause in full."""

from collections.abc import Sequence
from pathlib import Path

from formal.api._judge import for_a_report
from formal.api._reproducers import frames_of
from formal.api._run import SILENCE, Progress
from formal.api.check import checked
from formal.emit.bug_report import bug_report, titles_of
from formal.emit.text import describe_llvm, first_few
from formal.errors import UsageError, did_you_mean
from formal.facts import model_of
from formal.generate.effort import Extent
from formal.lang.binding import dialect_of
from formal.results.cause import PREFIX
from formal.results.finding import Finding
from formal.results.report import Report
from formal.results.shown import Shown
from formal.sources import Selection, newest_record, record_named


def show(
    id: str,
    llvm: Selection = Selection(),
    *,
    ops: Sequence[str] = (),
    deep: bool = False,
    exhaustive: bool = False,
    within: str | None = None,
    against: int | str | Path | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Shown:
    """The finding or the cause with this id, as `check` finds it with the same options.

    Only its own ops are checked. Those of a cause are the ones that a record lists, unless `ops` names them.
    """
    id, extent = id.strip(), Extent(exhaustive, within, None, deep)
    if not id.partition("/")[0] or id == PREFIX:
        raise UsageError(f"{id!r} is no id: `formal check` prints those of its findings and causes")
    # On a record the proofs are half of the time, and few findings are theirs.
    for proves in (True,) if llvm.record is None else (False, True):
        with checked(
            ops or _ops_of(id, llvm), llvm, models, extent, progress, for_a_report, against=against, proves=proves
        ) as run:
            report = run.report
            if proves or any(id in (finding.id, finding.cause) for finding in report.findings):
                finding, *others = _members(id, report)
                frames = frames_of(finding, run.source)
                break
    title = titles_of(report.findings)[finding.id, finding.known]
    alike = list(dict.fromkeys(f.op for f in others if f.op != finding.op and f.rules == finding.rules))
    text = bug_report(finding, title, report.llvm, report.tools, frames, alike)
    return Shown(report.llvm, finding, frames, tuple(others), title, text)


def _ops_of(id: str, llvm: Selection) -> list[str]:
    if not id.startswith(PREFIX):
        return [model_of(id).removesuffix("@drift")]
    record = newest_record() if llvm.record is None else record_named(llvm.record)
    listed = {model_of(finding.id).removesuffix("@drift") for finding in record.findings if finding.cause == id}
    dialect = dialect_of(model_of(id.removeprefix(PREFIX)).partition("@")[0])
    # The name of an intrinsic may start with no dialect's.
    return sorted(listed) or [dialect if dialect in record.names("dialects") else "*"]


def _members(id: str, report: Report) -> list[Finding]:
    """The one to show first. The new part of a finding goes before its known part."""
    named = sorted((finding for finding in report.findings if finding.id == id), key=lambda finding: finding.known)
    cause = next((cause for cause in report.causes if cause.id == (named[0].cause if named else id)), None)
    if cause:
        return [*named[:1], *(finding for finding in cause.findings if finding not in named[:1])]
    ids = [cause.id for cause in report.causes] if id.startswith(PREFIX) else [f.id for f in report.findings]
    unchecked = "".join(f" {op.model} was not checked: {op.unchecked}." for op in report.ops[:1] if op.unchecked)
    hint = did_you_mean(id, ids) or (f" It has {first_few(ids, ', ')}." if ids else unchecked)
    raise UsageError(
        f"{describe_llvm(report.llvm)} has no {'cause' if id.startswith(PREFIX) else 'finding'} {id}.{hint}"
    )
