"""Sends a batch of probes through a chain of tools, and pins each failure on the probe that causes it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from formal.execute.diagnostics import crash
from formal.execute.stages import Stage
from formal.facts import Failure
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain, may_be_chance, repeated
from formal.writer import FUNCTION, Module

# Each of these costs processes of its own. A batch that has had this many gives the rest back.
_MOST_FAILED_RUNS = 8
# To find a failure that names no probe, so few run one by one, and so many each as a file of its own in one process.
_SINGLY, _MOST_SIFTED = 6, 128
_NAME = re.compile(rf"(?<={FUNCTION})\d+")


@dataclass
class Passage:
    """One probe's way through the chain: the output of each stage that it passed."""

    outputs: list[str] = field(default_factory=list)
    failure: Failure | None = None


def run_chain(tools: Toolchain, stages: Sequence[Stage], module: Module) -> dict[int, Passage]:
    """The passage of each probe, but for those left over after too many failures."""
    return _Chain(tools, stages, module).run()


def run_briefly(
    tools: Toolchain, stages: Sequence[Stage], module: Module, failed_runs: int
) -> tuple[dict[int, Passage], Module]:
    """Like `run_chain`, in few processes; and the last stage's output.

    If the first probe stops a tool that cannot carry on, the others are left over.
    """
    chain = _BriefChain(tools, stages, module, failed_runs)
    return chain.run(), chain.output


class _Chain:
    def __init__(
        self, tools: Toolchain, stages: Sequence[Stage], module: Module, failed_runs: int = _MOST_FAILED_RUNS
    ) -> None:
        self._tools, self._stages, self._module, self._most_failed_runs = tools, stages, module, failed_runs
        self._passages = {index: Passage() for index in module.units}
        self._twins: dict[int, int] = {}
        self._failed_runs = 0
        self._suspects: set[Stage] = set()

    def run(self) -> dict[int, Passage]:
        self._advance(0, self._module)
        for stage in self._suspects:
            self._tools.vouch(stage.tool, stage, partial(_require_working, self._tools, stage))
        for index in reversed(self._twins):
            own, twin = self._passages[index], self._passages[self._twins[index]]
            own.outputs += twin.outputs[len(own.outputs) :]
            own.failure = twin.failure
        return {i: p for i, p in self._passages.items() if p.failure or len(p.outputs) == len(self._stages)}

    def _advance(self, depth: int, module: Module) -> None:
        if depth == len(self._stages):
            return
        stage = self._stages[depth]
        while module.units and self._failed_runs < self._most_failed_runs:
            done = stage.run(self._tools, module)
            # The crash of a batch is repeated in the search for its cause.
            if len(module.units) == 1 and may_be_chance(done):
                done = stage.run(self._tools, module)
            if done.status == 0:
                self._advance(depth + 1, self._accept(stage, done, module, depth))
                return
            failures = dict(self._culprits(stage, done, module))
            for index, failure in failures.items():
                self._passages[index].failure = failure
            if not failures:
                # The failure did not repeat, or takes several probes together.
                for half in _halves(module):
                    self._advance(depth, half)
                return
            module = module.only(index for index in module.units if index not in failures)

    def _culprits(self, stage: Stage, done: Completed, module: Module) -> Iterator[tuple[int, Failure]]:
        if done.status == 0:
            return
        if done.hung:
            _require_working(self._tools, stage)
        blamed = stage.blame(done, module)
        if len(module.units) > 1 and any(map(stage.is_doubtful, blamed.values())):
            yield from self._culprits_among(stage, [module.only([index]) for index in blamed])
            return
        if not blamed and len(module.units) == 1:
            if not done.crashed:
                raise self._tools.broken(stage.tool, "process a probe", done)
            blamed = {min(module.units): crash(stage.tool, done)}
        if blamed:
            self._note_failed_run(stage)
            yield from blamed.items()
            return
        sifted = False
        for culprit in self._sifted_culprits(stage, module) if _SINGLY < len(module.units) <= _MOST_SIFTED else ():
            sifted = True
            yield culprit
        if not sifted:
            yield from self._culprits_among(stage, _halves(module))

    def _sifted_culprits(self, stage: Stage, module: Module) -> Iterator[tuple[int, Failure]]:
        while module.units and self._failed_runs < self._most_failed_runs:
            if not (verdicts := stage.sift(self._tools, module)):
                return
            failures = {index: failure for index, failure in verdicts.items() if failure}
            doubtful = [i for i, failure in failures.items() if failure.kind == "crash" or stage.is_doubtful(failure)]
            yield from self._culprits_among(stage, [module.only([index]) for index in doubtful])
            if certain := [(index, failure) for index, failure in failures.items() if index not in doubtful]:
                self._note_failed_run(stage)
                yield from certain
            module = module.only(index for index in module.units if index not in verdicts)

    def _note_failed_run(self, stage: Stage) -> None:
        self._failed_runs += 1
        self._suspects.add(stage)

    def _culprits_among(self, stage: Stage, parts: Sequence[Module]) -> Iterator[tuple[int, Failure]]:
        for part in parts:
            if self._failed_runs < self._most_failed_runs:
                yield from self._culprits(stage, stage.run(self._tools, part), part)

    def _accept(self, stage: Stage, done: Completed, given: Module, depth: int) -> Module:
        output = stage.read(done, given)
        if output.units.keys() != given.units.keys():
            raise self._tools.broken(stage.tool, f"print its result for {len(given.units)} functions", done)
        distinct: dict[str, int] = {}
        for index, unit in output.units.items():
            passage = self._passages[index]
            passage.failure = stage.inspect(unit, done)
            if passage.failure is None:
                passage.outputs.append(unit)
                # Synonyms lower to the same text, which needs to go further only once.
                twin = distinct.setdefault(self._identity(index, unit, depth), index)
                if twin != index:
                    self._twins[index] = twin
        return output.only(distinct.values())

    def _identity(self, index: int, unit: str, depth: int) -> str:
        return _NAME.sub("", unit, count=1) if depth == 0 else str(index)


class _BriefChain(_Chain):
    output = Module({})

    def _advance(self, depth: int, module: Module) -> None:
        for stage in self._stages:
            module = self._through(stage, module)
        self.output = module

    def _through(self, stage: Stage, module: Module) -> Module:
        while module.units and self._failed_runs <= self._most_failed_runs:
            done = stage.run(self._tools, module)
            if done.status == 0:
                return self._accept(stage, done, module, 0)
            verdicts = self._sifted(stage, module) if len(module.units) > 1 else None
            if verdicts is None or not any(verdicts.values()):
                verdicts = dict.fromkeys(module.units) | dict(self._culprits(stage, done, module))
                if not any(verdicts.values()) or self._stops_pilot(verdicts, done):
                    verdicts = {index: failure for index, failure in verdicts.items() if failure}
            for index, failure in verdicts.items():
                self._passages[index].failure = failure
            module = module.only(index for index, failure in verdicts.items() if failure is None)
        return Module({})

    def _stops_pilot(self, verdicts: dict[int, Failure | None], done: Completed) -> bool:
        return done.crashed and verdicts.get(next(iter(self._module.units))) is not None

    def _sifted(self, stage: Stage, module: Module) -> dict[int, Failure | None] | None:
        verdicts: dict[int, Failure | None] = {}
        for _ in range(self._most_failed_runs + 1):
            if module.units:
                if (found := stage.sift(self._tools, module)) is None:
                    return None
                verdicts |= found
                module = module.only(index for index in module.units if index not in found)
        self._suspects.add(stage)
        return verdicts

    def _identity(self, index: int, unit: str, depth: int) -> str:
        return str(index)


def _require_working(tools: Toolchain, stage: Stage) -> None:
    if (done := repeated(lambda: stage.run(tools, Module({0: stage.empty_input})))).status != 0:
        raise tools.broken(stage.tool, "process an empty module", done)


def _halves(module: Module) -> list[Module]:
    indices = list(module.units)
    if len(indices) <= _SINGLY:
        return [module.only([index]) for index in indices]
    return [module.only(indices[: len(indices) // 2]), module.only(indices[len(indices) // 2 :])]
