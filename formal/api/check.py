"""`check`, `prove` and `record`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol

from formal.api._baselines import accepted_into, with_stale
from formal.api._choice import EVERYTHING, choose, obstacle_of
from formal.api._judge import Judgement, judge
from formal.api._mistakes import refuse_unknown_ops
from formal.api._smtlib import write_theorems
from formal.backends import DIALECT_FILES, PIPELINES
from formal.catalog import is_users, load_models, select
from formal.checks import verifier_sound
from formal.emit.lit.cases import with_spellings
from formal.errors import UsageError
from formal.execute.concurrency import concurrently
from formal.files import require_writable_place, write_whole
from formal.generate.effort import Extent
from formal.lang.binding import dialect_of
from formal.lang.op import Op
from formal.records.drift import bind_known
from formal.records.record import RecordedFinding, encode_record
from formal.records.source import Source
from formal.results.report import Llvm, OpReport, Report, TheoremResult
from formal.sources import Selection, open_source
from formal.toolchain.changes import changed_files, touched_by
from formal.triage.baseline import Baseline, read_baseline
from formal.triage.known import KnownFindings


class Progress(Protocol):
    """Told how a run is going, from any thread."""

    def begin(self, ops: int) -> None: ...

    def probed(self, configurations: int) -> None: ...

    def finished(self, op: str) -> None: ...


class Silence:
    def begin(self, ops: int) -> None: ...

    def probed(self, configurations: int) -> None: ...

    def finished(self, op: str) -> None: ...


SILENCE = Silence()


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
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Prove and observe the theorems of the named ops, or of all modelled ones.

    `deep` also runs every illegal configuration that is one field away from a legal one.
    `target`, such as `sm_90a`, leaves out the configurations that it does not have.
    What the `baseline` file lists counts as known; `update_baseline` rewrites it to list what is found.
    `changed` is a revision of the checkout around the current directory: only the ops that the changes since
    then can touch are checked.
    """
    extent = Extent(exhaustive, within, target, deep)
    is_cut = within is not None or target is not None
    if update_baseline and (baseline is None or is_cut):
        raise UsageError(
            "--update-baseline needs --baseline FILE, and a search that is not cut by --within or --target"
        )
    is_first = baseline is None or (update_baseline and not Path(baseline).exists())
    listed = Baseline() if is_first else read_baseline(Path(str(baseline)))
    with judged(ops, llvm, models, known, extent, progress, listed, changed) as (source, judgements):
        report = report_of(source, judgements)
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
    with judged(ops, llvm, models, known, None, progress) as (source, judgements):
        if smtlib is not None:
            write_theorems(Path(smtlib), source.version, judgements)
        return report_of(source, judgements)


def record(
    out: str | Path,
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Record the named ops of a live toolchain, or all; return what a check finds with nothing known."""
    modelled = load_models(models)
    require_writable_place(Path(out))
    with open_source(llvm, progress.probed) as source:
        if source.kind != "live":
            raise UsageError("a record is made from a live toolchain: put mlir-opt on PATH, or pass --llvm")
        chosen = choose(source, modelled, ops or [EVERYTHING])
        judgements = judge_all(chosen, source, KnownFindings(), Extent(), progress)
        observed = [j.behaviour for j in judgements if j.behaviour]
        spelled = concurrently(partial(with_spellings, source=source), observed, source.jobs)
        content = encode_record(
            source.version,
            {name: source.dialect(name) for name in DIALECT_FILES},
            {pipeline.table_name: source.table(name) for name, pipeline in PIPELINES.items()},
            {seen.model.key: observations for seen, observations in zip(observed, spelled, strict=True)},
            [RecordedFinding(f.id, f.op, f.kind, f.where, f.summary) for j in judgements for f in j.findings],
            {name: source.examples(name) or {} for name in DIALECT_FILES},
        )
    write_whole(Path(out), content)
    return report_of(source, judgements)


def judge_all(
    ops: Sequence[type[Op]], source: Source, known: KnownFindings, extent: Extent | None, progress: Progress
) -> list[Judgement]:
    """Judge several ops at once."""

    def work(op: type[Op]) -> Judgement:
        if obstacle := obstacle_of(op):
            unchecked = TheoremResult(verifier_sound.THEOREM.name, "skipped", obstacle)
            judgement = Judgement(OpReport(op.name, op.key(), theorems=(unchecked,)))
        elif model := bind_known(op, source.dialect):
            judgement = judge(model, source, known, extent)
            if judgement.specification:
                judgement.specification.release_solver()
        else:
            judgement = Judgement(OpReport(op.name, op.key(), absent=True))
        progress.finished(op.name)
        return judgement

    progress.begin(len(ops))
    return concurrently(work, ops, source.jobs)


def report_of(source: Source, judgements: Sequence[Judgement]) -> Report:
    findings = sorted((finding for j in judgements for finding in j.findings), key=lambda finding: finding.order)
    llvm = Llvm(source.version, source.kind, source.place)
    return Report(llvm, tuple(j.report for j in judgements), tuple(findings))


@contextmanager
def judged(
    ops: Sequence[str],
    llvm: Selection,
    models: Sequence[str | Path],
    known: bool,
    extent: Extent | None,
    progress: Progress,
    baseline: Baseline | None = None,
    changed: str | None = None,
) -> Iterator[tuple[Source, list[Judgement]]]:
    """The judgements of the named ops, with their source still open."""
    modelled = load_models(models)
    files = None if changed is None else changed_files(changed)
    with open_source(llvm, progress.probed) as source:
        refuse_unknown_ops(modelled.values(), source.dialect)
        # Nothing is proved of an op with no model.
        chosen = choose(source, modelled, ops) if extent else select(modelled, ops, source.dialect)
        touched = None if files is None else touched_by(files, source.own_dialects)
        chosen = [op for op in chosen if touched is None or is_users(op) or touched(dialect_of(op.name))]
        stock = KnownFindings.of_release(source.release).entries if known else ()
        own = [entry.known for entry in baseline.entries] if baseline else []
        yield source, judge_all(chosen, source, KnownFindings([*own, *stock]), extent, progress)
