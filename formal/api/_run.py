"""One run: binds the chosen ops, has the source observe them a few at a time, and judges each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Protocol, TypeAlias

from formal.api._choice import Chosen, obstacle_of
from formal.api._judge import Judgement, Subject, judge, with_evidence
from formal.api._mistakes import refuse_missed_table, refuse_mistakes
from formal.api._reproducers import in_custom_syntax
from formal.api._targets import observed_on, restricted
from formal.catalog import names_of
from formal.checks import no_regression, verifier_sound
from formal.checks.specification import Specification
from formal.execute.concurrency import concurrently
from formal.facts import Observations, OpDefinition
from formal.generate.effort import Extent
from formal.lang.binding import definition_of, dialect_of
from formal.lang.derivation import Derived
from formal.lang.model import Model
from formal.lang.op import Op
from formal.logic.solver import Solver
from formal.records.drift import Change, bind_known, unknown_part
from formal.records.reference import Reference
from formal.records.source import Source
from formal.results.report import Drift, OpReport, TheoremResult
from formal.toolchain.workers import Task, Workers
from formal.triage.findings import finding_of_lost_op
from formal.triage.known import Known, inherited

# Ops share batches in groups, each of which has a worker. These are the least and the most weight of one.
_LIGHTEST_GROUP, _HEAVIEST_GROUP = 40, 170
_FEWEST_GROUPS = 4


class Progress(Protocol):
    """Told how a run is going."""

    def begin(self, ops: int) -> None: ...
    def probed(self, configurations: int) -> None: ...
    def finished(self, op: str) -> None: ...


class Silence:
    def begin(self, ops: int) -> None: ...
    def probed(self, configurations: int) -> None: ...
    def finished(self, op: str) -> None: ...


SILENCE = Silence()
# The last step for a group of ops. It runs in their worker, and returns what the command needs of them.
Finish: TypeAlias = Callable[[Source, Sequence[Judgement]], Sequence[Judgement]]


@dataclass(frozen=True)
class Run:
    """With no `extent`, only the proved theorems are stated."""

    source: Source
    reference: Reference | None
    extent: Extent | None
    progress: Progress = SILENCE
    trusts_reference: bool = True
    baseline: Sequence[Known] = ()
    proves: bool = True
    finish: Finish = with_evidence
    workers: Workers = field(default_factory=Workers)
    jobs: int | None = None

    def judge_all(self, chosen: Chosen) -> list[Judgement]:
        self.progress.begin(len(chosen.ops))
        judgements = [
            self._unbound(name, name, why, [] if why else self._changes([name], None))
            for name, why in chosen.missing.items()
        ]
        groups = list(_groups(chosen.ops, is_live=self.source.kind == "live" and bool(self.extent)))
        tasks = concurrently(self._task, groups, self.source.jobs + 1)
        with closing(self.workers.results(tasks, self.jobs or self.source.jobs, self.source.runner)) as results:
            for judgement in chain.from_iterable(results):
                self.progress.finished(judgement.report.op)
                judgements.append(judgement)
        return sorted(judgements, key=lambda judgement: judgement.report.model)

    def _task(self, ops: Sequence[type[Op]]) -> Task[Sequence[Judgement]]:
        bound = [each for op in ops for each in self._bound(op)]
        subjects = [each for each in bound if isinstance(each, Subject)]
        shared = (
            [*self.source.backends.pipelines.values()],
            *((s.specification, s.specification.model, *s.recorded) for s in subjects),
        )
        return Task(partial(self._judge_group, bound, subjects), list(chain(*shared)))

    def _judge_group(self, bound: Sequence[Subject | Judgement], subjects: Sequence[Subject]) -> Sequence[Judgement]:
        observed = self._observed(subjects)
        judgements = [self._judged(each, observed) if isinstance(each, Subject) else each for each in bound]
        if not all(finding.known for judgement in judgements for finding in judgement.findings):
            self.source.recheck_tools()
        return self.finish(self.source, in_custom_syntax(judgements, self.source))

    def _bound(self, op: type[Op]) -> Iterator[Subject | Judgement]:
        """What there is to judge of the op, or else the verdict on it."""
        definition, dialect = definition_of(op, self.source.dialect), self.source.dialect(dialect_of(op.name))
        why = obstacle_of(op) or dialect.unreadable.get(op.name, "")
        # A model may be absent for want of another op.
        is_gone = not (definition or why or op.name in dialect.ops)
        changes = self._changes(names_of(op)[1:], definition) if definition or is_gone else []
        models = [] if why else list(self._models(op))
        for model in models:
            yield self._subject(op, model, changes if model is models[0] else [])
        if not models:
            why = why or ("its definition has changed so that its model cannot write it" if definition else "")
            yield self._unbound(op.name, op.key(), why, changes)

    def _observed(self, subjects: Sequence[Subject]) -> dict[Model, Observations | None]:
        is_live = self.source.kind == "live"
        wanted = {
            s.part: s.recorded[0].observations.probes if s.recorded and is_live else () for s in subjects if s.part
        }
        # A record has what it has. A live search may try the target, too.
        extent = self.extent and replace(self.extent, target=self.extent.target if is_live else None)
        found = self.source.observe(wanted, extent) if extent else []
        return dict(zip(wanted, found, strict=True))

    def _judged(self, subject: Subject, observed: dict[Model, Observations | None]) -> Judgement:
        name, observations = subject.specification.model.name, observed.pop(subject.part) if subject.part else None
        if observations and subject.part and self.extent and self.extent.target:
            observations = observed_on(subject.part, observations, self.extent.target, self.source)
            subject = subject if observations else replace(subject, part=None)
        if self.proves:
            refuse_missed_table(subject.specification)
        lack = f"the record has no observations of {name}" if subject.part else f"the target lacks {name}"
        return judge(subject, self.source, observations, lack if self.extent else "")

    def _models(self, op: type[Op]) -> Iterator[Model]:
        """The model, bound to what it knows of the op; and the rest of the op, as one with no model."""
        source, dialect = self.source, dialect_of(op.name)
        yield from filter(None, [bind_known(op, source.dialect)])
        pipeline = source.backends.pipeline(op.pipeline or dialect)
        if self.extent and pipeline.takes_unmodelled_ops and not issubclass(op, Derived):
            yield from filter(None, [unknown_part(op, source.dialect, source.table(op.pipeline or dialect))])

    def _subject(self, op: type[Op], model: Model, changes: Sequence[Change]) -> Subject:
        refuse_mistakes(model, self.source)
        spec = Specification.of(model, self.source)
        target = self.extent.target if self.extent else None
        part = restricted(model, target, self.source) if self.extent else None
        if part and target and Solver().find(part.legal) is None:
            part = None
        recorded = self.reference.of(model, names_of(op)[1:]) if self.reference else []
        before = inherited(model, self.reference.before_drift(model) if self.reference else [])
        losses, drift = self._losses_and_drift(model.name, changes)
        return Subject(spec, part, recorded, losses, drift, self.baseline, self.trusts_reference, before, self.proves)

    def _changes(self, names: Sequence[str], definition: OpDefinition | None) -> list[Change]:
        return self.reference.changes(names, definition) if self.reference else []

    def _losses_and_drift(self, op: str, changes: Sequence[Change]) -> tuple[list[Change], tuple[Drift, ...]]:
        """What upstream takes away from one release to the next is drift. With no check to fail, so is all else."""
        can_lose = self.extent and self.reference and not self.reference.is_older
        losses = [change for change in changes if can_lose and change.sort != "gained"]
        return losses, tuple(Drift(op, change.what) for change in changes if change not in losses)

    def _unbound(self, name: str, key: str, why: str, changes: Sequence[Change]) -> Judgement:
        """An op that cannot be checked for this reason; with none, one that the release lacks."""
        losses, drift = self._losses_and_drift(name, changes)
        findings = tuple(finding_of_lost_op(name, key, no_regression.loss(each), self.baseline) for each in losses)
        theorems = [TheoremResult(no_regression.NAME, "refuted")] if findings else []
        theorems += [TheoremResult(verifier_sound.THEOREM.name, "skipped", why)] if why else []
        report = OpReport(name, key, theorems=tuple(theorems), absent=not why, unchecked=why)
        return Judgement(report, findings, drift=drift)


def _groups(ops: Sequence[type[Op]], is_live: bool) -> Iterator[Sequence[type[Op]]]:
    """Ops of one pipeline need the same tools. The groups that take longest come first."""
    share = sum(map(_weight, ops)) // _FEWEST_GROUPS if is_live else 0
    weight = min(max(share, _LIGHTEST_GROUP), _HEAVIEST_GROUP)
    alike: dict[tuple[bool, str], list[type[Op]]] = {}
    for op in ops:
        alike.setdefault((issubclass(op, Derived), op.pipeline or dialect_of(op.name)), []).append(op)
    for members in sorted(alike.values(), key=_effort, reverse=True):
        count = -(-sum(map(_weight, members)) // weight)
        yield from (members[start::count] for start in range(count))


def _effort(ops: Sequence[type[Op]]) -> tuple[int, int]:
    return sum(_count(op, "computes") for op in ops), sum(_count(op, "rule") for op in ops)


def _weight(op: type[Op]) -> int:
    """Each rule brings configurations that break it."""
    return 1 + _count(op, "rule")


def _count(op: type[Op], role: str) -> int:
    return sum(getattr(getattr(op, name), "role", None) == role for name in dir(op))
