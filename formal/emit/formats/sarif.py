"""SARIF 2.1.0, for code scanning. A result points at its op's definition in llvm-project."""

from importlib.metadata import version
from urllib.parse import quote

from formal.emit.formats import Style
from formal.emit.json import as_json
from formal.emit.markdown import bug_report
from formal.emit.text import details
from formal.results.finding import MEANINGS, Finding
from formal.results.report import Report

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(report: Report, style: Style) -> str:
    """The results are the findings that fail the run: GitHub opens an alert even for a suppressed result."""
    failing = [finding for finding in report.findings if style.strict or not finding.known]
    notes = [
        *(("error", f"undecided: {line}") for line in report.undecided),
        *(("warning", f"skipped: {reason}") for reason in report.skipped),
        *(("warning", f"not checked: {op.model}: {op.unchecked}") for op in report.ops if op.unchecked),
        *(("warning" if style.strict else "note", f"drift: {change.op}: {change.what}") for change in report.drift),
        *(("note", f"fixed: {name}") for name in report.fixed),
        *(("note", f"stale in the baseline: {name}") for name in report.stale),
    ]
    rules = [{"id": kind, "shortDescription": {"text": meaning}} for kind, meaning in MEANINGS.items()]
    invocation = {
        "executionSuccessful": not report.undecided,
        "toolExecutionNotifications": [{"level": level, "message": {"text": _literal(text)}} for level, text in notes],
    }
    run = {
        "tool": {"driver": {"name": "formal", "version": version("mlir-formal"), "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding, report) for finding in failing],
        "properties": {
            "llvm": report.llvm.version,
            "source": report.llvm.source,
            "reference": report.reference and report.reference.version,
            "known": [finding.id for finding in report.findings if finding.known],
        },
    }
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _result(finding: Finding, report: Report) -> dict[str, object]:
    path, _, line = finding.location.rpartition(":")
    if not line.isdecimal():
        path, line = finding.location, "1"
    location: dict[str, object] = {"logicalLocations": [{"name": finding.op}]}
    if path:
        artifact = {"uri": quote(path), "uriBaseId": "%SRCROOT%"}
        location["physicalLocation"] = {"artifactLocation": artifact, "region": {"startLine": int(line)}}
    return {
        "ruleId": finding.kind,
        "ruleIndex": list(MEANINGS).index(finding.kind),
        "level": "error",
        "message": {
            "text": _literal(f"{finding.model}: {finding.summary}.\n{details(finding)}"),
            "markdown": _literal(bug_report(finding, report.llvm, "###")),
        },
        "locations": [location],
        # The new part of a finding has the same id as its known part.
        "partialFingerprints": {"formalId/v1": finding.id + "/known" * finding.known},
        "baselineState": "unchanged" if finding.known else "new",
        "properties": {"id": finding.id, "theorem": finding.theorem, "where": finding.where, "seenOn": finding.seen_on},
    }


def _literal(text: str) -> str:
    """In a SARIF message a single brace starts a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
