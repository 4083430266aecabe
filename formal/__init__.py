"""States the legality of MLIR's GPU ops once, and holds real LLVM to it. Each command is a call here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from formal.checking.auditing import audit as audit
    from formal.checking.check import check as check
    from formal.checking.check import prove as prove
    from formal.checking.check import record as record
    from formal.checking.diff import diff as diff
    from formal.checking.draft import draft as draft
    from formal.checking.enumeration import enumerate_legal as enumerate_legal
    from formal.checking.explanation import explain as explain
    from formal.checking.explanation import explain_file as explain_file
    from formal.checking.gen_tests import gen_tests as gen_tests
    from formal.checking.inventory import list_ops as list_ops
    from formal.checking.report import Report as Report
    from formal.errors import FormalError as FormalError
    from formal.findings.finding import Finding as Finding
    from formal.reports.formats import render as render
    from formal.reports.html import as_html as as_html
    from formal.sources import Selection as Selection

# Imported on first use, so that `formal --help` does not wait for Z3.
_HOMES = {
    "Finding": "findings.finding",
    "FormalError": "errors",
    "Report": "checking.report",
    "Selection": "sources",
    "as_html": "reports.html",
    "audit": "checking.auditing",
    "check": "checking.check",
    "diff": "checking.diff",
    "draft": "checking.draft",
    "enumerate_legal": "checking.enumeration",
    "explain": "checking.explanation",
    "explain_file": "checking.explanation",
    "gen_tests": "checking.gen_tests",
    "list_ops": "checking.inventory",
    "prove": "checking.check",
    "record": "checking.check",
    "render": "reports.formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'formal' has no attribute {name!r}")
    return getattr(import_module(f"formal.{_HOMES[name]}"), name)
