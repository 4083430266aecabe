"""Compiles configurations for the first of several targets that takes them.

A configuration fails only if every target refuses it, or if the failure is one that no target could fix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from formal.execute.diagnostics import normalised
from formal.execute.mlir import MlirStage, has_op
from formal.execute.runner import BUDGET
from formal.execute.scheduler import Job, PipelineRun
from formal.execute.stages import Stage, shell_command
from formal.facts import Failure, Target
from formal.ir.units import Unit
from formal.logic.terms import Config

# Each refusal by `llc` costs a process, so only so many configurations are tried on every target.
_MOST_SAMPLES = 3


@dataclass(frozen=True, eq=False)
class Route:
    """The stages for one target. `skipped` says why the back end is not whole."""

    target: Target
    lowering: tuple[Stage, ...]
    backend: tuple[Stage, ...]
    skipped: str

    @cached_property
    def commands(self) -> list[str]:
        """The shell pipeline up to each stage."""
        stages = [*self.lowering, *self.backend]
        return [shell_command(stages[: index + 1]) for index in range(len(stages))]


class Failures(Protocol):
    def depends_on_target(self, failure: Failure) -> bool: ...

    def may_be_too_new(self, failure: Failure) -> bool: ...

    def is_caused_by_the_probe(self, failure: Failure) -> bool: ...


class TargetSearch:
    """`op` is the op that the passes have to remove, if they do."""

    def __init__(self, job: Job, units: Sequence[Unit], routes: Sequence[Route], failures: Failures, op: str) -> None:
        self._job, self._units, self._routes, self._failures, self._op = job, units, routes, failures, op
        self._lowered: dict[tuple[Stage, ...], dict[int, PipelineRun]] = {route.lowering: {} for route in routes}
        self._tried: list[dict[Route, PipelineRun]] = [{} for _ in units]
        self._settled: dict[int, Route] = {}
        self._working: list[Route] = []

    async def run(self, configs: Sequence[Config]) -> None:
        """One configuration at a time looks for a target, and the others are tried where it has found one."""
        waiting = list(range(len(configs)))
        if len(self._routes) == 1:
            return await self._try(self._routes[0], waiting)
        for route in self._routes:
            await self._lower(route, waiting)
            waiting = [index for index in waiting if route in self._tried[index] and index not in self._settled]
        samples: list[int] = []
        while len(samples) < _MOST_SAMPLES and (waiting := [i for i in self._waiting() if i not in samples]):
            failed = [i for i in samples if i in self._settled and self._tried[i][self._settled[i]].failure]
            diagnostics = set(map(self._diagnostic, failed))
            sample = min(waiting, key=lambda i: (self._diagnostic(i) in diagnostics, _similarity(configs, i, failed)))
            if self._working and self._diagnostic(sample) in diagnostics:
                return None
            samples.append(sample)
            for route in dict.fromkeys([*self._working, *self._routes]):
                # What `llc` refuses of the sample, it is likely to refuse of the others too.
                if await self._lower(route, [sample]) and route not in self._tried[sample]:
                    is_new = route not in self._working
                    await self._try(route, list(dict.fromkeys([sample, *self._waiting()])), 1 if is_new else BUDGET)
                    await self._try(route, self._waiting() if is_new and route in self._working else [])
                if sample in self._settled:
                    break
        return None

    def outcome(self, index: int) -> tuple[Route, PipelineRun, bool] | None:
        """The route and the run that say most about a configuration, and whether that is a verdict."""
        if index in self._settled:
            return self._settled[index], self._tried[index][self._settled[index]], True
        lowered = ((route, self._lowered[route.lowering].get(index)) for route in self._routes)
        found = ((route, ran, False) for route, ran in lowered if ran and not ran.failure)
        return next(found, None) if len(self._routes) > 1 else None

    def _waiting(self) -> list[int]:
        return [i for i in range(len(self._units)) if i not in self._settled and self.outcome(i)]

    def _diagnostic(self, index: int) -> str:
        failures = [ran.failure for ran in self._tried[index].values() if ran.failure]
        return normalised(failures[0].message) if failures else ""

    async def _lower(self, route: Route, indices: Sequence[int]) -> dict[int, PipelineRun]:
        """The runs of those that lower. The others are noted."""
        known = self._lowered[route.lowering]
        fresh = [index for index in indices if index not in known]
        runs = await self._job.run_all(route.lowering, [self._units[index] for index in fresh])
        known |= {index: self._without_op(route, ran) for index, ran in zip(fresh, runs, strict=True) if ran}
        for index in indices:
            if index in known and known[index].failure:
                self._note(index, route, known[index])
        return {index: known[index] for index in indices if index in known and not known[index].failure}

    def _without_op(self, route: Route, ran: PipelineRun) -> PipelineRun:
        for position, (stage, output) in enumerate(zip(route.lowering, ran.outputs, strict=False)):
            if self._op and isinstance(stage, MlirStage) and stage.name == "lower" and has_op(output.text, self._op):
                failure = Failure("not-lowered", "the pass leaves the op in place and exits 0", self._op, stage.name)
                return PipelineRun(ran.outputs[:position], failure)
        return ran

    async def _try(self, route: Route, indices: Sequence[int], budget: int = BUDGET) -> None:
        lowered = await self._lower(route, [index for index in indices if route not in self._tried[index]])
        runs = await self._job.run_all(route.backend, [ran.outputs[-1] for ran in lowered.values()], budget)
        for index, ran in zip(lowered, runs, strict=True):
            if ran:
                self._note(index, route, PipelineRun([*lowered[index].outputs, *ran.outputs], ran.failure))

    def _note(self, index: int, route: Route, ran: PipelineRun) -> None:
        tried = self._tried[index]
        tried[route] = ran
        if ran.failure is None:
            self._working += [route] * (route not in self._working and not route.skipped)
        if ran.failure is None or not self._is_worth_another_target(ran.failure):
            self._settled[index] = route
        elif len(tried) == len(self._routes):
            self._settled[index] = max(self._routes, key=lambda other: self._rank(other, tried[other]))

    def _is_worth_another_target(self, failure: Failure) -> bool:
        """An assembler that is too old for some target is no judge of a word that it does not know."""
        is_outdated = any(route.skipped for route in self._routes)
        return self._failures.depends_on_target(failure) or (is_outdated and self._failures.may_be_too_new(failure))

    def _rank(self, route: Route, ran: PipelineRun) -> tuple[bool, bool, int, bool]:
        """The failure to show is one that may be our own doing, or else the one on a target that has the op."""
        is_ours = ran.failure is not None and self._failures.is_caused_by_the_probe(ran.failure)
        is_about_the_target = ran.failure is not None and route.target.chip[:3] in ran.failure.message
        return is_ours, route in self._working, len(ran.outputs), not is_about_the_target


def _similarity(configs: Sequence[Config], index: int, others: Sequence[int]) -> int:
    """How many cases and types a configuration shares with the others."""
    pairs = (pair for other in others for pair in zip(configs[index], configs[other], strict=True))
    return sum(isinstance(value, str) and value == theirs for value, theirs in pairs)
