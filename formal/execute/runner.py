"""The batch runner: gets one stage's answer for each of many cases, in few processes.

A case's answer is the one that it gets alone, so it does not depend on the batch. Nor does what is left unrun: a
request's cases count in their own order, up to the one that uses up the budget.
"""

from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from formal.execute.diagnostics import is_deliberate, is_hang
from formal.execute.stages import NOT_RUN, Result, Stage
from formal.facts import Failure
from formal.ir.units import Unit
from formal.toolchain.tools import Toolchain

# How many cases of one request may each end a process.
BUDGET = 4
# The largest batch just after a failure, and how fast it grows back.
_LARGEST_RETRY, _GROWTH = 512, 8
# How often a silent crash must repeat: the first of its kind, and any after one has failed to.
_REPEATS, _REPEATS_IF_FLAKY = 4, 9


@dataclass
class Crashes:
    """What is known of one op's crashes."""

    repeated: set[Failure] = field(default_factory=set)
    flaky: bool = False


class Request:
    """Cases for one stage. Equal ones run once. With no `budget`, all run."""

    def __init__(self, stage: Stage, units: Sequence[Unit], crashes: Crashes, budget: int | None) -> None:
        self.stage, self.crashes = stage, crashes
        positions: dict[Unit, int] = {}
        self._positions = [positions.setdefault(unit, len(positions)) for unit in units]
        self.units = list(positions)
        self._budget = budget or len(units) + 1
        self._results, self._fatal = [NOT_RUN] * len(positions), list[int]()
        # The cases after this one do not count.
        self.last = len(positions)

    def answer(self, position: int, result: Result) -> None:
        self._results[position] = result
        if result.failure and result.is_fatal:
            insort(self._fatal, position)
            if len(self._fatal) >= self._budget:
                self.last = self._fatal[self._budget - 1]

    @property
    def results(self) -> list[Result]:
        return [self._results[position] if position <= self.last else NOT_RUN for position in self._positions]


_Case = tuple[Request, int]


def run(tools: Toolchain, requests: Sequence[Request]) -> None:
    """Answer the requests. Their batches do not depend on the number of jobs."""
    tools.runner.map(partial(_run_batch, tools), list(_batches(requests)))


def _batches(requests: Sequence[Request]) -> Iterator[list[_Case]]:
    alike: dict[tuple[Stage, str, str], list[_Case]] = {}
    for request in requests:
        frames: dict[tuple[str, str], list[_Case]] = {}
        for position, unit in enumerate(request.units):
            frames.setdefault(unit[2:], []).append((request, position))
        for frame, cases in frames.items():
            alike.setdefault((request.stage, *frame), []).extend(cases)
    for (stage, _, _), cases in alike.items():
        count = -(-len(cases) // stage.batch_size)
        yield from (cases[len(cases) * i // count : len(cases) * (i + 1) // count] for i in range(count))


def _run_batch(tools: Toolchain, waiting: list[_Case]) -> None:
    stage, size, isolate = waiting[0][0].stage, len(waiting), False
    # Those that a failed run got past without a verdict. They are likely to pass together.
    passed_over: list[_Case] = []
    # How many at the front hold a failure that no run has named. They are bisected.
    suspects = 0
    while waiting or passed_over:
        if not waiting:
            waiting, passed_over, size, isolate = passed_over, [], len(passed_over), False
        waiting = [case for case in waiting if case[1] <= case[0].last]
        batch, waiting = waiting[:size], waiting[size:]
        units = [request.units[position] for request, position in batch]
        results = stage.attempt(tools, units, isolate) if batch else {}
        for index, result in results.items():
            request, position = batch[index]
            if result.outcome == "crashed":
                result = _confirmed(tools, request, units[index], result)
            request.answer(position, result)
        if len(results) == len(batch):
            is_found = any(result.is_fatal for result in results.values())
            suspects = 0 if is_found else max(suspects - len(batch), 0)
            size = (suspects + 1) // 2 or size * _GROWTH
            isolate = bool(suspects) or (isolate and any(result.failure for result in results.values()))
            continue
        suspects = 0 if results else len(batch)
        reached = max(results, default=-1) + 1
        passed_over += [case for index, case in enumerate(batch[:reached]) if index not in results]
        waiting = batch[reached:] + waiting
        size = max(2 * reached, stage.smallest_retry) if results else (len(batch) + 1) // 2 if isolate else len(batch)
        size, isolate = min(size, _LARGEST_RETRY), True


def _confirmed(tools: Toolchain, request: Request, unit: Unit, suspected: Result) -> Result:
    """A crash counts only if it repeats alone. A stray pointer is now and then valid, so one miss is forgiven."""
    stage, known, result = request.stage, request.crashes, suspected
    assert result.failure is not None
    if not is_deliberate(result.failure):
        crashes = misses = 0
        while True:
            result = stage.alone(tools, unit)
            if result.failure is None or result.outcome != "crashed":
                misses += 1
                known.flaky |= crashes > 0
                if misses > bool(crashes):
                    return result._replace(flaky=True)
                continue
            crashes += 1
            needed = _REPEATS_IF_FLAKY if known.flaky else 1 if result.failure in known.repeated else _REPEATS
            if crashes >= needed or is_deliberate(result.failure) or is_hang(result.failure):
                known.repeated.add(result.failure)
                break
    tools.check_once(stage.tool, partial(stage.require_working, tools))
    return result
