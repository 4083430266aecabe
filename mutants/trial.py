"""Puts an op's mutants to `formal check` and to the lit suite of the stock toolchain."""

import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess

import msgspec

import formal
from formal.execute.mlir import Verify
from formal.logic.evaluate import predicate
from formal.logic.where import names_broken_rules
from formal.results.finding import Finding
from formal.results.report import Report
from formal.sources.live import Live
from mutants.checkout import ROOT
from mutants.generation import Generator
from mutants.mutant import Mutant
from mutants.subject import Subject
from mutants.toolchain import Wrapped, wrapped

DEEP, LIT, BESIDE = "with `--deep`", "by lit", "by the other revision"


class Outcome(msgspec.Struct, frozen=True):
    name: str
    kind: str
    description: str
    is_single: bool
    is_legal: bool
    has_model: bool
    needs_an_arbitrary_integer: bool
    # Why `check` missed it; empty if it did not.
    escape: str
    # The ids of the new findings.
    findings: tuple[str, ...]
    # Whether each of the other ways to look for it that apply caught it.
    others: dict[str, bool]


class Trial(msgspec.Struct, frozen=True):
    outcomes: tuple[Outcome, ...]
    left_out: tuple[str, ...]
    # What the wrappers were blamed for when they changed nothing. Any of this voids the outcomes.
    false_alarms: tuple[str, ...]


def trial(
    subject: Subject, live: Live, wanted: Callable[[str], bool], beside: Path | None = None, with_deep: bool = True
) -> Trial:
    """`wanted` picks mutants by name. The checkout `beside` gets each of them, in place of `--deep` and lit."""
    key, has_model, alarms = subject.model.key, subject.model.is_specified, list[str]()
    with wrapped(subject, live) as toolchain:
        generator = Generator(toolchain)
        drawn = {f"{key}:{number}": mutant for number, mutant in enumerate(generator.mutants(), 1)}
        mutants = {name: mutant for name, mutant in drawn.items() if wanted(name)}
        if runs_lit := has_model and not beside and not live.has_assertions:
            formal.gen_tests(toolchain.prefix / "suite", [key], formal.Selection(record=subject.record.release))
            alarms += [f"lit {key}"] * _lit_fails(toolchain, None)
        if beside and mutants and (status := _run_check(toolchain, None, beside).returncode):
            alarms.append(f"check {key} of the other revision exits {status}")
        usual, deep = _Check(toolchain, alarms), _Check(toolchain, alarms, "--deep")
        can_go_deep = has_model and Verify("mlir-opt").flags(live.tools) is not None
        outcomes = []
        for name, mutant in mutants.items() if mutants and usual.stock else ():
            findings, escape = usual.of(mutant)
            if beside:
                others = {BESIDE: _run_check(toolchain, mutant, beside).returncode == 1}
            else:
                others = {DEEP: not escape or (can_go_deep and not deep.of(mutant)[1])} if with_deep else {}
            others |= {LIT: _lit_fails(toolchain, mutant)} if runs_lit else {}
            about = name, mutant.kind, str(mutant), mutant.is_single, mutant.is_legal, has_model
            outcomes.append(Outcome(*about, mutant.needs_an_arbitrary_integer, escape, findings, others))
    return Trial(tuple(outcomes), tuple(f"{key} {mutant}" for mutant in generator.left_out), tuple(alarms))


def _run_check(toolchain: Wrapped, mutant: Mutant | None, checkout: Path, *options: str) -> CompletedProcess[str]:
    arguments = "check", toolchain.subject.model.key, "--llvm", toolchain.prefix, "--jobs=1", "--format=json"
    return toolchain.run(mutant, [sys.executable, "-m", "formal", *arguments, *options], checkout)


class _Check:
    """`formal check` with certain options. What it says of the wrappers with no fault goes into `alarms`."""

    def __init__(self, toolchain: Wrapped, alarms: list[str], *options: str) -> None:
        self._toolchain, self._alarms, self._options = toolchain, alarms, options

    @cached_property
    def stock(self) -> Report | None:
        report, complaint = self._run(None)
        self._alarms += (
            [f"check {self._toolchain.subject.model.key}: {complaint}"] if report is None else _new_findings(report)
        )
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
        done = _run_check(self._toolchain, mutant, ROOT, *self._options)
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
    holds = predicate(model.space.fields, model.where(finding.condition.where))
    return names_broken_rules(finding.condition.where) != mutant.is_legal and holds(mutant.witness)


def _lit_fails(toolchain: Wrapped, mutant: Mutant | None) -> bool:
    lit = [sys.executable, "-c", "import lit.main; lit.main.main()"]
    done = toolchain.run(mutant, [*lit, "--workers=1", "--max-failures=1", toolchain.prefix / "suite"])
    if done.returncode not in (0, 1) or "Total Discovered Tests" not in done.stdout:
        raise RuntimeError(f"lit did not run: {done.stderr}")
    return done.returncode == 1
