"""`gen-tests`: a lit suite for the ops, on disk."""

from collections.abc import Sequence
from pathlib import Path

from formal.api._run import SILENCE, Progress
from formal.api.check import checked
from formal.checks.behaviour import Behaviour
from formal.emit.lit.cases import Cases, cases_of
from formal.emit.lit.counterexamples import counterexample_files
from formal.emit.lit.coverage import missing, uses_in
from formal.emit.lit.folder import CONFIG, CONFIG_TEXT, Folder
from formal.emit.lit.negative import negative_files
from formal.emit.lit.positive import positive_files
from formal.errors import FormalError, UsageError
from formal.generate.effort import Extent
from formal.results.report import Report
from formal.results.suite import OpTests, Suite
from formal.sources import Selection


def gen_tests(
    out: str | Path,
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    full: bool = False,
    check: bool = False,
    missing_from: str | Path | None = None,
    within: str | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Suite:
    """Write the `stale` files of the ops' lit suite into `out` and remove the `obsolete`; with `check`, only name them.

    The suite is small; a `full` one has each instruction and each diagnostic.
    With `missing_from`, the suite has only the rules and instructions that the tests in that folder leave untested.
    """
    folder = Folder.at(out, "gen-tests")
    existing = None if missing_from is None else _tests_in(Path(missing_from), folder)
    files = {CONFIG: CONFIG_TEXT}
    tested: list[OpTests] = []
    with checked(ops, llvm, models, Extent(within=within), progress) as run:
        source, judgements, report = run.source, run.judgements, run.report
        observed = [(j.behaviour, j) for j in judgements if j.behaviour and j.report.probed and not j.report.unchecked]
        if not observed:
            raise UsageError(f"there is nothing to test: {_why_nothing(report, within)}")
        if report.undecided:
            raise FormalError(f"no verdict: {'; '.join(report.undecided)}")
        uses, unread = uses_in(existing or (), [seen.model.definition.name for seen, _ in observed], source)
        all_cases = cases_of([seen for seen, _ in observed], source, full or existing is not None)
        for (seen, judgement), everything in zip(observed, all_cases, strict=True):
            findings = [(f, group.shown) for f, group in zip(judgement.findings, judgement.groups, strict=True)]
            cases = everything
            if existing is not None:
                cases, findings = missing(seen.model, cases, uses, seen.pipeline.same_instruction), []
            failing, untestable = counterexample_files(seen, findings, judgement.shown)
            own = negative_files(seen, cases.negative) | positive_files(seen, cases.positive) | failing
            files |= {f"{seen.model.key}/{name}": text for name, text in own.items()}
            tested.append(_summary(seen, cases, everything, len(failing), untestable))
    # The folder of an op that was not run stays as it is, unless the release lacks the op.
    limits = {op.model: "" for op in report.ops if op.absent}
    options = [f"--within {within}"] * bool(within) + ["--missing-from"] * (missing_from is not None)
    for op in (judgement.report for _, judgement in observed):
        limits[op.model] = "; ".join([*options, *op.skipped])
    needed = folder.changes(files, limits)
    if not check:
        folder.apply(needed)
    changed = tuple(needed.stale), tuple(needed.obsolete)
    return Suite(report.llvm, tuple(tested), tuple(files), *changed, tuple(unread), tuple(report.skipped))


def _why_nothing(report: Report, within: str | None) -> str:
    if all(op.absent for op in report.ops):
        return "this LLVM lacks the ops"
    if within and not any(op.probed for op in report.ops):
        return "--within matches no configuration"
    reasons = [*dict.fromkeys(op.unchecked for op in report.ops if op.unchecked), *report.skipped]
    return "; ".join(reasons) or "no configuration was run"


def _tests_in(place: Path, out: Folder) -> list[Path]:
    """What an earlier run wrote into `out` is about to be replaced, so it does not count."""
    if not place.exists():
        raise UsageError(f"--missing-from {place}: there is no such file or directory")
    paths = sorted(path for path in place.rglob("*.mlir") if path.is_file()) if place.is_dir() else [place]
    return [path for path in paths if not out.is_generated(path.resolve())]


def _summary(seen: Behaviour, cases: Cases, everything: Cases, failing: int, untestable: Sequence[str]) -> OpTests:
    model = seen.model
    written, enforced = ({c.rules[0] for c in some.negative if len(c.rules) == 1} for some in (cases, everything))
    instructions = dict.fromkeys(model.expected(case.probe.config).instruction for case in cases.positive)
    return OpTests(
        model.key,
        len(cases.negative),
        len(cases.positive),
        failing,
        rules=tuple(rule.name for rule in model.rules if rule in written),
        instructions=tuple(filter(None, instructions)),
        unenforced=tuple(rule.name for rule in model.rules if rule not in enforced),
        untestable=tuple(untestable),
    )
