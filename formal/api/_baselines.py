"""Holds a report against a baseline, and brings a baseline up to date."""

from pathlib import Path

from msgspec.structs import replace

from formal.errors import UsageError
from formal.files import locked
from formal.results.report import Report
from formal.triage.baseline import Baseline, read_baseline


def with_stale(report: Report, baseline: Baseline) -> Report:
    """The report, naming the baseline's entries that have been fixed."""
    return replace(report, stale=baseline.stale(report.findings, _checked_in_full(report)))


def accepted_into(path: Path, report: Report) -> Report:
    """Update the baseline from a check that ran with it, and return the report as it then stands."""
    if report.undecided:
        raise UsageError(f"{path} is left as it is, since there is no verdict: {'; '.join(report.undecided)}")
    with locked(path):
        # Another run may have updated it since this one started.
        baseline = read_baseline(path) if path.exists() else Baseline()
        # An entry stays, with its reason, until its fault is fixed, even if that has become a known one.
        listed = {entry.known.id for entry in baseline.entries}
        own = [f for f in report.findings if not f.known or f.baseline or f.id in listed]
        # A baseline must not hide a mistake in the rules that every other finding is judged by.
        accepted = [finding for finding in own if finding.kind != "inconsistent-model"]
        baseline = baseline.updated(accepted, _checked_in_full(report))
        baseline.write(path)
    reasons = {entry.known.id: entry.known.reason for entry in reversed(baseline.entries)}
    findings = [
        replace(f, known=True, baseline=f.id, reason=reasons[f.id]) if f.id in reasons and f in accepted else f
        for f in report.findings
    ]
    return replace(report, findings=tuple(findings))


def _checked_in_full(report: Report) -> set[str]:
    """The models for which a missing finding means that the fault is fixed."""
    return {
        op.model
        for op in report.ops
        if op.probed
        and not (op.unchecked or op.skipped)
        and all(theorem.status != "unknown" for theorem in op.theorems)
    }
