"""`check` and `prove`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from formal.api._baselines import accepted_into, with_stale
from formal.api._choice import EVERYTHING, Chosen, choose, only_touched
from formal.api._judge import Judgement, for_a_report, with_evidence
from formal.api._mistakes import refuse_unknown_ops
from formal.api._reproducers import located, tree_of
from formal.api._run import SILENCE, Finish, Progress, Run
from formal.api._smtlib import write_theorems
from formal.api._summary import report_of
from formal.catalog import load_models, matches, names_of, select
from formal.errors import UsageError
from formal.generate.effort import Extent
from formal.interpreter import tuned_interpreter
from formal.records.reference import Reference
from formal.records.source import Source
from formal.results.report import Report
from formal.sources import Selection, open_source, record_named
from formal.toolchain.checkout import Checkout
from formal.toolchain.workers import Workers
from formal.triage.baseline import Baseline, read_baseline
from formal.triage.known import Known


@dataclass(frozen=True)
class Checked:
    source: Source
    judgements: Sequence[Judgement]
    report: Report


def check(
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    known: bool = True,
    deep: bool = False,
    exhaustive: bool = False,
    within: str | None = None,
    target: str | None = None,
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    changed: str | None = None,
    against: int | str | Path | None = None,
    smtlib: str | Path | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Prove and observe the theorems of the named ops, or of all.

    `against` is the reference: a release number or a record. By default it is the nearest shipped release.
    `deep` also runs every illegal configuration that is one field away from a legal one.
    `target`, such as `sm_90a`, leaves out the configurations that it does not have.
    What the `baseline` file lists counts as known; `update_baseline` rewrites it to list what is found.
    `changed` is a revision of the checkout around the current directory: only the ops that the changes since
    then can touch are checked.
    Each proved theorem is written into the directory `smtlib`.
    """
    extent = Extent(exhaustive, within, target, deep)
    is_cut = within is not None or target is not None
    if update_baseline and (baseline is None or is_cut):
        raise UsageError(
            "--update-baseline needs --baseline FILE, and a search that is not cut by --within or --target"
        )
    is_first = baseline is None or (update_baseline and not Path(baseline).exists())
    listed = Baseline() if is_first else read_baseline(Path(str(baseline)))
    entries = [entry.known for entry in listed.entries]
    finish = partial(_with_theorems_in, smtlib)
    with checked(
        ops, llvm, models, extent, progress, finish, known=known, baseline=entries, changed=changed, against=against
    ) as run:
        report = run.report
    if update_baseline:
        return accepted_into(Path(str(baseline)), report)
    return report if is_cut else with_stale(report, listed)


def prove(
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    known: bool = True,
    smtlib: str | Path | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Prove the theorems that need only the release's definitions and table, and write them into `smtlib`."""
    with checked(ops, llvm, models, None, progress, partial(_with_theorems_in, smtlib), known=known) as run:
        return run.report


def _with_theorems_in(
    smtlib: str | Path | None, source: Source, judgements: Sequence[Judgement]
) -> Sequence[Judgement]:
    if smtlib is not None:
        write_theorems(Path(smtlib), source.version, judgements)
    return for_a_report(source, judgements)


@contextmanager
def checked(
    ops: Sequence[str],
    llvm: Selection,
    models: Sequence[str | Path],
    extent: Extent | None,
    progress: Progress,
    finish: Finish = with_evidence,
    *,
    known: bool = True,
    baseline: Sequence[Known] = (),
    changed: str | None = None,
    against: int | str | Path | None = None,
    has_reference: bool = True,
    must_be_live: bool = False,
    proves: bool = True,
) -> Iterator[Checked]:
    """A run over the named ops, with its source still open. With no `extent` nothing is observed."""
    modelled = load_models(models)
    checkout = None if changed is None else Checkout(changed)
    given = None if against is None else record_named(against)
    workers = Workers(progress.probed)
    with tuned_interpreter(), open_source(llvm, workers.tell) as source:
        if must_be_live and source.kind != "live":
            raise UsageError("a record is made from a live toolchain: put mlir-opt on PATH, or pass --llvm")
        tree = tree_of(llvm.source, source)
        refuse_unknown_ops(modelled.values(), source.dialect)
        reference = Reference(source, given) if has_reference else None
        patterns = list(ops or source.own_dialects or [EVERYTHING])
        # Nothing is proved of an op with no model.
        chosen = (
            choose(source, modelled, patterns, reference) if extent else Chosen(select(modelled, ops, source.dialect))
        )
        chosen = only_touched(chosen, checkout, source) if checkout else chosen
        run = Run(source, reference, extent, progress, known, baseline, proves, finish, workers, llvm.jobs)
        judgements = [located(judgement, tree) for judgement in run.judge_all(chosen)]
        names = {op.key(): names_of(op) for op in chosen.ops}
        keys = [judgement.report.model for judgement in judgements]
        named = {p: {k for k in keys if matches(p, names.get(k.removesuffix("@drift"), [k]))} for p in patterns}
        is_cut = bool(extent and (extent.within or extent.target))
        yield Checked(source, judgements, report_of(source, reference, judgements, named, is_cut))
