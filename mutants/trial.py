"""Puts an op's mutants to `formal check` and to the lit suite of the stock toolchain."""

import sys
from collections.abc import Callable
from functools import cached_property

import msgspec

import formal
from formal.execute.verifier import Verifier
from formal.logic.evaluate import predicate
from formal.logic.where import names_broken_rules
from formal.results.finding import Finding
from formal.results.report import Report
from formal.toolchain.tools import Toolchain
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
    # The same for `check --deep`, which gets only those that `check` missed.
    deep_escape: str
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
        alarms = [f"lit {key}"] * _lit_fails(toolchain, None)
        usual, deep = _Check(toolchain, alarms), _Check(toolchain, alarms, "--deep")
        can_go_deep = not Verifier(tools).mode.split
        outcomes = []
        for name, mutant in mutants.items() if usual.stock else ():
            if wanted(name):
                findings, escape = usual.of(mutant)
                deep_escape = deep.of(mutant)[1] if escape and can_go_deep else escape
                about = name, mutant.kind, str(mutant), mutant.is_single, mutant.is_legal
                outcomes.append(Outcome(*about, escape, findings, deep_escape, _lit_fails(toolchain, mutant)))
    return Trial(tuple(outcomes), tuple(f"{key} {mutant}" for mutant in generator.left_out), tuple(alarms))


class _Check:
    """`formal check` with certain options. What it says of the wrappers with no fault goes into `alarms`."""

    def __init__(self, toolchain: Wrapped, alarms: list[str], *options: str) -> None:
        self._toolchain, self._alarms = toolchain, alarms
        self._arguments = "check", toolchain.subject.model.key, *options

    @cached_property
    def stock(self) -> Report | None:
        report, complaint = self._run(None)
        self._alarms += [f"{' '.join(self._arguments)}: {complaint}"] if report is None else _new_findings(report)
        return report

    def of(self, mutant: Mutant) -> tuple[tuple[str, ...], str]:
        """The ids of the new findings, or else why there are none."""
        stock = self.stock
        report, complaint = self._run(mutant)
        if report is None or stock is None:
            return (), complaint or "no verdict on the stock toolchain"
        findings = tuple(_new_findings(report))
        return findings, "" if findings else _escape(mutant, bool(self._toolchain.met), report, stock)

    def _run(self, mutant: Mutant | None) -> tuple[Report | None, str]:
        """The report, or why there is no verdict."""
        options = ["--llvm", str(self._toolchain.prefix), "--jobs", "1", "--format", "json"]
        done = self._toolchain.run(mutant, [sys.executable, "-m", "formal", *self._arguments, *options])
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
    holds = predicate(model.space.fields, model.where(finding.where))
    return names_broken_rules(finding.where) != mutant.is_legal and holds(mutant.witness)


def _lit_fails(toolchain: Wrapped, mutant: Mutant | None) -> bool:
    lit = [sys.executable, "-c", "import lit.main; lit.main.main()"]
    done = toolchain.run(mutant, [*lit, "--workers=1", "--max-failures=1", toolchain.prefix / "suite"])
    if done.returncode not in (0, 1) or "Total Discovered Tests" not in done.stdout:
        raise RuntimeError(f"lit did not run: {done.stderr}")
    return done.returncode == 1
