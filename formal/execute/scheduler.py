"""Lets the searches of several ops share batches.

Each search is a coroutine that awaits `Job.run`. When all are waiting, the requests for the earliest stage are run
together. There is no clock in it, so the same searches always make the same batches.
"""

from collections import deque
from collections.abc import Coroutine, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from types import coroutine
from typing import Any, TypeVar, get_args

from formal.execute import runner
from formal.execute.runner import BUDGET, Crashes, Request
from formal.execute.stages import Result, Stage
from formal.facts import Failure, StageName
from formal.ir.units import Unit
from formal.toolchain.tools import Toolchain

T = TypeVar("T")
Work = Coroutine[Any, Any, T]

_STAGES = get_args(StageName)


@dataclass
class PipelineRun:
    """One case's way through a pipeline: the output of each stage that it passed."""

    outputs: list[Unit] = field(default_factory=list)
    failure: Failure | None = None


@dataclass
class Job:
    """One op's access to the tools."""

    tools: Toolchain
    # Ops at a later phase wait for those at an earlier one, so that like requests come together.
    phase: int = 0
    _crashes: Crashes = field(default_factory=Crashes)

    async def run(self, stage: Stage, units: Sequence[Unit], budget: int | None = BUDGET) -> list[Result]:
        request = Request(stage, units, self._crashes, budget)
        if units:
            await _wait_for((self.phase, request))
        return request.results

    async def run_all(
        self, stages: Sequence[Stage], units: Sequence[Unit], budget: int | None = BUDGET
    ) -> list[PipelineRun | None]:
        """Each stage on the output of the one before. None for a case that some stage did not get to."""
        runs, inputs = {index: PipelineRun() for index in range(len(units))}, dict(enumerate(units))
        for stage in stages:
            results = await self.run(stage, list(inputs.values()), budget)
            for index, result in zip(list(inputs), results, strict=True):
                if result.outcome == "passed":
                    inputs[index] = result.output or inputs[index]
                    runs[index].outputs.append(inputs[index])
                    continue
                del inputs[index]
                runs[index].failure = result.failure
                if result.outcome == "not-run":
                    del runs[index]
        return [runs.get(index) for index in range(len(units))]


@coroutine
def _wait_for(wanted: tuple[int, Request] | list[Work[Any]]) -> Generator[Any, Any, Any]:
    return (yield wanted)


async def gather(work: Iterable[Work[T]]) -> list[T]:
    """The results of coroutines that run side by side."""
    started = list(work)
    results: list[T] = await _wait_for(started) if started else []
    return results


@dataclass
class _Task:
    work: Work[Any]
    parent: "_Task | None" = None
    children: list["_Task"] = field(default_factory=list)
    unfinished: int = 0
    result: Any = None


_Waiting = dict[tuple[int, Stage], list[tuple[_Task, Request]]]


def complete(tools: Toolchain, work: Work[T]) -> T:
    """Run a coroutine to its end."""
    root = _Task(work)
    ready, waiting = deque([root]), _Waiting()
    try:
        while ready or waiting:
            while ready:
                _step(ready.popleft(), ready, waiting)
            due = [entry for key in _due(waiting) for entry in waiting.pop(key)]
            runner.run(tools, [request for _, request in due])
            ready.extend(task for task, _ in due)
    finally:
        for task in ready:
            task.work.close()
    result: T = root.result
    return result


def _due(waiting: _Waiting) -> list[tuple[int, Stage]]:
    """Of the earliest stages, those that many wait for. The others may yet be joined by more."""
    order = {key: (key[0], _STAGES.index(key[1].name)) for key in waiting}
    first = min(order.values(), default=None)
    sizes = {key: len(waiting[key]) for key in order if order[key] == first}
    return [key for key in sizes if 2 * sizes[key] >= max(sizes.values())]


def _step(task: _Task, ready: deque[_Task], waiting: _Waiting) -> None:
    results, task.children = [child.result for child in task.children], []
    try:
        wanted = task.work.send(results or None)
    except StopIteration as end:
        task.result = end.value
        if parent := task.parent:
            parent.unfinished -= 1
            ready.extend([parent] * (parent.unfinished == 0))
        return
    if isinstance(wanted, tuple):
        phase, request = wanted
        waiting.setdefault((phase, request.stage), []).append((task, request))
    else:
        task.children, task.unfinished = [_Task(work, task) for work in wanted], len(wanted)
        ready.extend(task.children)
