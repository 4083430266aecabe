"""Puts an op's mutants to `formal check` and to the lit suite of the stock toolchain."""

import sys
from collections.abc import Callable

import msgspec

import formal
from formal.checking.report import Report
from formal.findings.finding import Finding
from formal.logic.evaluate import predicate
from formal.logic.where import BROKEN
from formal.tools.toolchain import Toolchain
from mutants.generation import Generator
from mutants.mutant import Mutant
from mutants.subject import Subject
from mutants.toolchain import Wrapped, wrapped


class Outcome(msgspec.Struct, frozen=True):
    name: str
    kind: str
    description: str
    is_single: bool
    is_legal: bool
    # Why `check` missed it; empty if it did not.
    escape: str
    # The ids of the new findings.
    findings: tuple[str, ...]
    caught_by_lit: bool


class Trial(msgspec.Struct, frozen=True):
    outcomes: tuple[Outcome, ...]
    left_out: tuple[str, ...]
    # What the wrappers were blamed for when they changed nothing. Any of this voids the outcomes.
    false_alarms: tuple[str, ...]


def trial(subject: Subject, tools: Toolchain, wanted: Callable[[str], bool]) -> Trial:
    """`wanted` picks mutants by name."""
    key = subject.model.key
    with wrapped(subject, tools) as toolchain:
        generator = Generator(toolchain)
        mutants = {f"{key}:{number}": mutant for number, mutant in enumerate(generator.mutants(), 1)}
        formal.gen_tests(toolchain.prefix / "suite", [key], formal.Selection(record=subject.record.release))
        stock, complaint = _check(toolchain, None)
        alarms = [f"check {key}: {complaint}"] if stock is None else _new_findings(stock)
        alarms += [f"lit {key}"] * _lit_fails(toolchain, None)
        outcomes = [_outcome(toolchain, name, m, stock) for name, m in mutants.items() if stock and wanted(name)]
    return Trial(tuple(outcomes), tuple(f"{key} {mutant}" for mutant in generator.left_out), tuple(alarms))


def _outcome(toolchain: Wrapped, name: str, mutant: Mutant, stock: Report) -> Outcome:
    report, complaint = _check(toolchain, mutant)
    findings = _new_findings(report) if report else []
    escape = "" if findings else _escape(mutant, bool(toolchain.met), report, stock) if report else complaint
    by_lit = _lit_fails(toolchain, mutant)
    return Outcome(name, mutant.kind, str(mutant), mutant.is_single, mutant.is_legal, escape, tuple(findings), by_lit)


def _check(toolchain: Wrapped, mutant: Mutant | None) -> tuple[Report | None, str]:
    """The report, or why there is no verdict."""
    options = ["--llvm", str(toolchain.prefix), "--jobs", "1", "--format", "json"]
    done = toolchain.run(mutant, [sys.executable, "-m", "formal", "check", toolchain.subject.model.key, *options])
    if done.returncode not in (0, 1) or not done.stdout:
        return None, f"no verdict: {done.stderr.strip()[-300:]}"
    report = msgspec.json.decode(done.stdout, type=Report)
    assert done.returncode == bool(_new_findings(report))
    return report, ""


def _new_findings(report: Report) -> list[str]:
    return [finding.id for finding in report.findings if not finding.known]


def _escape(mutant: Mutant, met: bool, report: Report, stock: Report) -> str:
    if not met:
        return "never lowered" if mutant.fault.in_lowering else "never probed"
    if report.ops[0].unsupported > stock.ops[0].unsupported:
        return "a release may refuse it"
    counts = {finding.id: finding.count for finding in stock.findings}
    # Nearly every configuration lacks a target check, which hides nothing else.
    known = [finding for finding in report.findings if not finding.lacks_target_check]
    if hiding := [f.id for f in known if f.count > counts.get(f.id, 0) or _covers(f, mutant)]:
        return f"hidden by a known finding: {', '.join(hiding)}"
    return "run, but no theorem objects"


def _covers(finding: Finding, mutant: Mutant) -> bool:
    model = mutant.subject.model
    is_about_legal = not finding.where.startswith(BROKEN)
    return is_about_legal == mutant.is_legal and predicate(model.space.fields, model.where(finding.where))(
        mutant.witness
    )


def _lit_fails(toolchain: Wrapped, mutant: Mutant | None) -> bool:
    lit = [sys.executable, "-c", "import lit.main; lit.main.main()"]
    done = toolchain.run(mutant, [*lit, "--workers=1", "--max-failures=1", toolchain.prefix / "suite"])
    if done.returncode not in (0, 1) or "Total Discovered Tests" not in done.stdout:
        raise RuntimeError(f"lit did not run: {done.stderr}")
    return done.returncode == 1
