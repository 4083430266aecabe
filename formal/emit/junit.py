"""JUnit XML: a suite for each op, a case for each theorem."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from formal.emit.text import counted, details, printable
from formal.results.finding import Finding
from formal.results.report import OpReport, Report, TheoremResult


def as_junit(report: Report, strict: bool = False) -> str:
    """A theorem that only known findings refute is skipped, unless `strict`."""
    root = Element("testsuites", name=printable(f"formal, LLVM {report.llvm.version} ({report.llvm.source})"))
    for op in report.ops:
        root.append(_suite(op, [finding for finding in report.findings if finding.model == op.model], strict))
    if report.stale:
        suite = SubElement(root, "testsuite", name="baseline")
        for name in report.stale:
            _skipped(suite, name, "stale: it is no longer found")
    for element in (*root, root):
        counts = {"tests": "testcase", "failures": "failure", "errors": "error"}
        counts |= {} if element is root else {"skipped": "skipped"}
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in counts.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(op: OpReport, findings: Sequence[Finding], strict: bool) -> Element:
    suite = Element("testsuite", name=op.model)
    if op.absent:
        _skipped(suite, "present", "absent from this release")
    for theorem in op.theorems:
        _judge(_case(suite, theorem.name), theorem, [f for f in findings if f.theorem == theorem.name], strict)
    if op.skipped:
        _skipped(suite, "every stage ran", "; ".join(op.skipped))
    return suite


def _judge(case: Element, theorem: TheoremResult, findings: Sequence[Finding], strict: bool) -> None:
    failing = [finding for finding in findings if strict or not finding.known]
    if theorem.status == "unknown":
        SubElement(case, "error", message=printable(theorem.reason))
    elif failing:
        failure = SubElement(case, "failure", type=failing[0].kind, message=printable(failing[0].summary))
        failure.text = _spelled(failing)
    elif findings:
        SubElement(case, "skipped", message=counted(len(findings), "known finding"))
        SubElement(case, "system-out").text = _spelled(findings)
    elif theorem.status == "refuted":
        SubElement(case, "skipped", message="refuted; another theorem's finding covers the same configurations")
    elif theorem.status == "skipped":
        SubElement(case, "skipped", message=printable(theorem.reason))


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))


def _skipped(suite: Element, name: str, why: str) -> None:
    SubElement(_case(suite, name), "skipped", message=printable(why))


def _spelled(findings: Sequence[Finding]) -> str:
    return "\n\n".join(f"{f.kind}: {printable(f.summary)}\n{details(f)}" for f in findings)
