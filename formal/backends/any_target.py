"""Follows the configurations of an op whose target is not known.

A configuration passes if any target takes it. It fails only if every target refuses it, or if the failure
is one that no target could mend.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import blake2b

from formal.execute.chains import Passage, run_briefly
from formal.execute.diagnostics import normalised
from formal.execute.stages import Stage, shell_command
from formal.facts import Failure, Trace
from formal.ir.llvm_ir import find_call
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import FUNCTION, Module, Writer

# Each costs processes: configurations that are tried on every target, and failures in one batch.
_MOST_PILOTS = 3
_MOST_FAILED_RUNS = 3
# Failures that the function around the op, or the choice of passes, may be to blame for.
_OUR_OWN = re.compile(
    r"unrealized_conversion_cast|LLVMTranslationDialectInterface|not found for custom op|unregistered dialect"
    r"|illegal VGPR to SGPR copy"
)


@dataclass(frozen=True)
class Route:
    """The way to one target. `skipped` says why the back end is not whole."""

    target: str
    lowering: tuple[Stage, ...]
    backend: tuple[Stage, ...]
    skipped: str


def follow_on_any_target(
    writer: Writer,
    configs: Sequence[Config],
    tools: Toolchain,
    routes: Sequence[Route],
    is_final: Callable[[Failure], bool],
) -> list[Trace | None]:
    """A trace with no failure and no target reached LLVM IR, and got no verdict from there on."""
    survey = _Survey(tools, writer, configs, routes, is_final)
    survey.run()
    return [survey.trace(index) for index in range(len(configs))]


class _Survey:
    def __init__(
        self,
        tools: Toolchain,
        writer: Writer,
        configs: Sequence[Config],
        routes: Sequence[Route],
        is_final: Callable[[Failure], bool],
    ) -> None:
        self._tools, self._configs, self._routes, self._is_final = tools, configs, routes, is_final
        self._module = writer.batch(configs)
        self._one_lowering = len({route.lowering for route in routes}) == 1
        self._lowered: dict[tuple[Stage, ...], tuple[dict[int, Passage], Module]] = {}
        self._tried: dict[int, dict[Route, Passage]] = {index: {} for index in self._module.units}
        self._settled: dict[int, Route] = {}
        self._refused_everywhere: set[int] = set()

    def run(self) -> None:
        """One configuration at a time looks for a target, and the others go along."""
        piloted: set[int] = set()
        self._lower(self._routes[0])
        while len(piloted) < _MOST_PILOTS and (waiting := [i for i in self._waiting() if i not in piloted]):
            failed = [index for index in piloted if self._has_failed(index)]
            told = {self._complaints(index) for index in failed}
            pilot = min(waiting, key=lambda index: (self._complaints(index) in told, self._likeness(index, failed)))
            if self._complaints(pilot) in told and any(map(self._has_passed, self._routes)):
                return
            piloted.add(pilot)
            for route in sorted(self._routes, key=lambda route: not self._has_passed(route)):
                if pilot not in self._settled and route not in self._tried[pilot]:
                    self._try(route, list(dict.fromkeys([pilot, *self._waiting()])))

    def trace(self, index: int) -> Trace | None:
        tried = self._tried[index]
        route = self._settled.get(index)
        if route is None:
            lowered = [
                (r, passage)
                for r in self._routes
                if r.lowering in self._lowered
                and (passage := self._lowered[r.lowering][0].get(index))
                and not passage.failure
            ]
            return self._trace(*lowered[0], "") if lowered else None
        if self._has_failed(index):
            if any(passage.failure and _OUR_OWN.search(passage.failure.message) for passage in tried.values()):
                return None
            if index in self._refused_everywhere:
                # The failure to show is the one on a target that has the op.
                route = max(self._routes, key=lambda r: (self._has_passed(r), len(tried[r].outputs)))
        return self._trace(route, tried[route], route.target)

    def _trace(self, route: Route, passage: Passage, target: str) -> Trace:
        depth, failure = len(route.lowering), passage.failure
        ir = passage.outputs[depth - 1] if len(passage.outputs) >= depth else ""
        is_selected = len(passage.outputs) > depth
        call = find_call(ir, ())
        nameless = re.sub(rf"{FUNCTION}\d+", "", ir)
        return Trace(
            command=shell_command([*route.lowering, *route.backend][: len(passage.outputs) + 1 if failure else depth]),
            failure=failure,
            instruction=call.instruction,
            assembly_command=shell_command([*route.lowering, *route.backend[:1]]) if is_selected else "",
            skipped=route.skipped if target and not failure else "",
            line=call.line if len(self._tried) == 1 else "",
            target=target,
            digest=blake2b(nameless.encode(), digest_size=3).hexdigest() if ir else "",
        )

    def _waiting(self) -> list[int]:
        """The configurations with no verdict yet, but for those that the only lowering never got to."""
        lowered = self._lowered[self._routes[0].lowering][0] if self._one_lowering else self._tried
        return [index for index in self._tried if index not in self._settled and index in lowered]

    def _likeness(self, index: int, others: list[int]) -> int:
        """How many cases and types a configuration shares with the others."""
        pairs = (pair for other in others for pair in zip(self._configs[index], self._configs[other], strict=True))
        return sum(isinstance(value, str) and value == theirs for value, theirs in pairs)

    def _has_failed(self, index: int) -> bool:
        return index in self._settled and self._tried[index][self._settled[index]].failure is not None

    def _has_passed(self, route: Route) -> bool:
        return any(self._settled[i] is route and not self._has_failed(i) for i in self._settled)

    def _complaints(self, index: int) -> str:
        failures = [passage.failure for passage in self._tried[index].values() if passage.failure]
        return normalised(failures[0].message) if failures else ""

    def _lower(self, route: Route) -> tuple[dict[int, Passage], Module]:
        if route.lowering not in self._lowered:
            module = self._module.only(index for index in self._tried if index not in self._settled)
            self._lowered[route.lowering] = run_briefly(self._tools, route.lowering, module, _MOST_FAILED_RUNS)
            for index, passage in self._lowered[route.lowering][0].items():
                if passage.failure:
                    self._note(index, route, passage, final=self._one_lowering)
        return self._lowered[route.lowering]

    def _try(self, route: Route, indices: list[int]) -> None:
        lowered, ir = self._lower(route)
        module = ir.only(i for i in indices if i in ir.units and route not in self._tried[i])
        for index, passage in run_briefly(self._tools, route.backend, module, _MOST_FAILED_RUNS)[0].items():
            whole = Passage([*lowered[index].outputs, *passage.outputs], passage.failure)
            self._note(index, route, whole, final=passage.failure is None or self._is_final(passage.failure))

    def _note(self, index: int, route: Route, passage: Passage, final: bool) -> None:
        tried = self._tried[index]
        tried[route] = passage
        if final or len(tried) == len(self._routes):
            self._settled[index] = route
            if not final:
                self._refused_everywhere.add(index)
