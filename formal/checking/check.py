"""`check`, `prove` and `record`."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Protocol

from formal.catalog import load_models, select
from formal.checking.judge import Judgement, judge
from formal.checking.report import Llvm, OpReport, Report
from formal.errors import UsageError
from formal.files import write_whole
from formal.findings.known import KnownFindings
from formal.lang.binding import bind
from formal.lang.op import Op
from formal.pipelines import DIALECT_FILES, PIPELINES
from formal.search.guided import Extent
from formal.sources import Selection, open_source
from formal.sources.base import Source
from formal.sources.record import RecordedFinding, encode_record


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
    exhaustive: bool = False,
    within: str | None = None,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Prove and observe the theorems of the named ops, or of all modelled ones."""
    return _run(ops, llvm, models, known, Extent(exhaustive, within), progress)


def prove(
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    known: bool = True,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Prove the theorems that need only the release's definitions and table."""
    return _run(ops, llvm, models, known, None, progress)


def record(
    out: str | Path,
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    models: Sequence[str | Path] = (),
    progress: Progress = SILENCE,
) -> Report:
    """Write a record of a live toolchain, and return what a check of it finds with nothing known."""
    chosen = select(load_models(models), ops)
    if not Path(out).absolute().parent.is_dir() or Path(out).is_dir():
        raise UsageError(f"cannot write {out}: it must be a file in a directory that exists")
    with open_source(llvm, progress.probed) as source:
        if source.kind != "live":
            raise UsageError("a record is made from a live toolchain: put mlir-opt on PATH, or pass --llvm")
        judgements = judge_all(chosen, source, KnownFindings(), Extent(), progress)
        content = encode_record(
            source.version,
            {name: source.dialect(name) for name in DIALECT_FILES},
            {pipeline.table_name: source.table(name) for name, pipeline in PIPELINES.items()},
            {j.report.model: j.behaviour.observations for j in judgements if j.behaviour},
            [RecordedFinding(f.id, f.op, f.kind, f.where, f.summary) for j in judgements for f in j.findings],
        )
    write_whole(Path(out), content)
    return report_of(source, judgements)


def judge_all(
    ops: Sequence[type[Op]], source: Source, known: KnownFindings, extent: Extent | None, progress: Progress
) -> list[Judgement]:
    """Judge several ops at once. The first error ends the run."""

    def work(op: type[Op]) -> Judgement:
        model = bind(op, source.dialect)
        judgement = (
            judge(model, source, known, extent) if model else Judgement(OpReport(op.name, op.key(), absent=True))
        )
        progress.finished(op.name)
        return judgement

    progress.begin(len(ops))
    return _concurrently(work, ops, source.jobs)


def report_of(source: Source, judgements: Sequence[Judgement]) -> Report:
    findings = sorted((finding for j in judgements for finding in j.findings), key=lambda finding: finding.order)
    llvm = Llvm(source.version, source.kind, source.place)
    return Report(llvm, tuple(j.report for j in judgements), tuple(findings))


def _run(
    ops: Sequence[str],
    llvm: Selection,
    models: Sequence[str | Path],
    known: bool,
    extent: Extent | None,
    progress: Progress,
) -> Report:
    chosen = select(load_models(models), ops)
    with open_source(llvm, progress.probed) as source:
        stock = KnownFindings.of_release(source.release) if known else KnownFindings()
        return report_of(source, judge_all(chosen, source, stock, extent, progress))


def _concurrently(work: Callable[[type[Op]], Judgement], ops: Sequence[type[Op]], jobs: int) -> list[Judgement]:
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [pool.submit(work, op) for op in ops]
        wait(futures, return_when=FIRST_EXCEPTION)
        for future in futures:
            if future.done() and future.exception():
                future.result()
        return [future.result() for future in futures]
    finally:
        # Work under way ends when the source closes and its next tool cannot start.
        pool.shutdown(wait=False, cancel_futures=True)
