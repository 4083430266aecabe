"""Asks the dialect's target check, `llc` and `ptxas` about one target after another."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from textwrap import indent

from formal.backends.nvptx import Nvptx, Target
from formal.backends.nvptx import targets as ladder
from formal.execute.diagnostics import MLIR_ERROR, crash, mlir_errors, unit_at_line
from formal.execute.stages import Stage, shell_command
from formal.facts import Failure, Place, Reply, Trial
from formal.logic.terms import Config
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import Module, Writer

_HEADER = re.compile(r"^\.version .*\n\.target .*\n\.address_size .*\n", re.MULTILINE)
_REQUIREMENT = re.compile(r", line (\d+); error .*?(?:\.target sm_(\d+) or|\.version (\d)\.(\d) or|$)", re.MULTILINE)


def for_target(function: str, target: Target) -> str:
    """The function in a `gpu.module`, whose verifier runs the dialect's target check."""
    attribute = f'#nvvm.target<chip = "{target.sm}", features = "+{target.ptx}">'
    return f"gpu.module @{target.sm}_{target.ptx} [{attribute}] {{\n{indent(function, '  ')}}}\n"


def input_file(function: str, trial: Trial) -> str:
    """Translation passes over a `gpu.module`, so the function is there twice: to be checked, and to be compiled."""
    return (for_target(function, Target.parse(trial.target)) if trial.check else "") + function


class Bench:
    """Runs one op. A tool that fails here has already been seen to work, on the op's own probes."""

    def __init__(self, tools: Toolchain, pipeline: Nvptx, writer: Writer) -> None:
        self._tools, self._pipeline, self._writer = tools, pipeline, writer
        self._lowering = pipeline.lowering(writer, "")
        self._done: dict[tuple[Stage, str], Completed] = {}

    def knows(self, target: Target) -> bool:
        """Whether both `llc` and `ptxas` have the target."""
        return not self._pipeline.backend(self._tools, ladder.spell(target), False)[1]

    def lowered(self, configs: Sequence[Config]) -> Module | None:
        return self._through(self._lowering, self._writer.module(dict(enumerate(configs))))

    def selected(self, ir: Module, target: Target) -> Module | None:
        return self._through(self._backend(target)[:1], ir)

    def unselected(self, ir: Module, target: Target) -> list[int]:
        """The first probe for which `llc` has no instruction, if there is one."""
        select = self._backend(target)[0]
        return list(select.blame(self._run(select, ir.text), ir))

    def assembles(self, code: Module, target: Target) -> bool:
        return self.knows(target) and self._assemble(code.text, target).status == 0

    def demands(self, code: Module) -> dict[int, Target]:
        """What `ptxas` says that each probe needs, when it is given the oldest target. A guess, to be tried."""
        needs = dict.fromkeys(code.units, (ladder.OLDEST.number, 0))
        locate = unit_at_line(code)
        said = self._assemble(code.text, ladder.OLDEST).stderr if self.knows(ladder.OLDEST) else ""
        for line, gpu, major, minor in _REQUIREMENT.findall(said):
            if (index := locate(int(line))) is not None:
                needs[index] = max(needs[index][0], int(gpu or 0)), max(needs[index][1], int(major + minor or 0))
        return {index: ladder.at_least(f"sm_{gpu}", version) for index, (gpu, version) in needs.items()}

    def least_assembled(self, code: Module, guess: Target, home: Target) -> Target:
        """The least target for which `ptxas` takes the code, which it takes for `home`."""
        if self.assembles(code, guess):
            return guess
        gpu, newest = home.sm, ladder.version_of(home)
        gpus = [g for g in ladder.RUNGS if guess.number <= Target(g, "").number <= home.number]
        if gpus and self.assembles(code, ladder.at_least(gpus[-1], newest)):
            gpu = gpus[bisect_left(gpus[:-1], True, key=lambda g: self.assembles(code, ladder.at_least(g, newest)))]
        elif self.assembles(code, ladder.at_least(ladder.SPECIFIC[0], newest)):
            gpu = ladder.SPECIFIC[0]
        least = ladder.at_least(gpu, ladder.version_of(guess))
        return self._first_version(least, home, lambda target: self.assembles(code, target)) or home

    def least_selected(self, ir: Module, floor: Target, home: Target) -> Target:
        """The floor, with a later PTX version if only that keeps `llc` from it. `ptxas` is lax about some versions."""
        return self._first_version(floor, home, lambda target: not self.unselected(ir, target)) or floor

    def _first_version(self, least: Target, home: Target, works: Callable[[Target], bool]) -> Target | None:
        """The first target that works, with the GPU of `least` and a version from its own up to that of `home`."""
        if self.knows(least) and works(least):
            return least
        versions = [v for v in ladder.VERSIONS if ladder.version_of(least) < v <= ladder.version_of(home)]
        later = [ladder.at_least(least.sm, version) for version in versions]
        position = bisect_left(later, True, key=lambda target: self.knows(target) and works(target))
        return later[position] if position < len(later) else None

    def trials(self, config: Config, code: Module, places: Mapping[Target, Place]) -> tuple[Trial, ...]:
        """The configuration on its own at each target. `code` is its assembly for a target that has it."""
        function = self._writer.function(config)
        checks, ir = self._checked(function, list(places))
        if ir is None:
            return ()
        return tuple(
            Trial(ladder.spell(t), place, checks.get(t), *(() if place == "oldest" else self._compiled(ir, code, t)))
            for t, place in places.items()
        )

    def _checked(self, function: str, targets: list[Target]) -> tuple[dict[Target, Reply], str | None]:
        """The target check's replies, and the function's IR. Only a run with no error has accepted a target."""
        waiting = dict(enumerate(targets)) if self._has_target_attribute else {}
        replies: dict[Target, Reply] = {}
        while True:
            modules = Module({index: for_target(function, target) for index, target in waiting.items()}, "", function)
            text = modules.text
            for stage in self._lowering:
                done = self._run(stage, text)
                # LLVM 21 prints the check's error, and exits 0.
                if done.status != 0 or MLIR_ERROR.search(done.stderr):
                    break
                text = done.stdout
            else:
                return replies | dict.fromkeys(waiting.values(), Reply(shell_command(self._lowering))), text
            if not waiting:
                return {}, None
            errors = mlir_errors(done.stderr, modules) if stage is self._lowering[0] else {}
            refused = {index: message for index, message in errors.items() if waiting[index].sm in message}
            if not refused:
                # The op cannot stand in a `gpu.module` at all, which says nothing of targets.
                waiting, replies = {}, {}
            for index, message in refused.items():
                refusal = Failure("legal-rejected", message, f"error: {message}")
                replies[waiting.pop(index)] = Reply(shell_command([stage]), refusal)

    @cached_property
    def _has_target_attribute(self) -> bool:
        def ask() -> bool:
            return self._tools.run("mlir-opt", [], for_target("", ladder.OLDEST)).status == 0

        return self._tools.once("#nvvm.target", ask)

    def _compiled(self, ir: str, code: Module, target: Target) -> tuple[Reply, Reply]:
        select, assemble = self._backend(target)
        selected = self._run(select, ir)
        selection = Reply(shell_command([*self._lowering, select]), _refusal(select, selected))
        assembled = self._assemble(code.text if selection.refusal else selected.stdout, target)
        command = "" if selection.refusal else shell_command([*self._lowering, select, assemble])
        return selection, Reply(command, _refusal(assemble, assembled))

    def _assemble(self, code: str, target: Target) -> Completed:
        return self._run(self._backend(target)[1], _HEADER.sub(target.header, code, count=1))

    def _backend(self, target: Target) -> list[Stage]:
        return self._pipeline.backend(self._tools, ladder.spell(target), False)[0]

    def _through(self, stages: Sequence[Stage], module: Module) -> Module | None:
        for stage in stages:
            done = self._run(stage, module.text)
            if done.status != 0 or (output := stage.read(done, module)).units.keys() != module.units.keys():
                return None
            module = output
        return module

    def _run(self, stage: Stage, text: str) -> Completed:
        if (stage, text) not in self._done:
            self._done[stage, text] = done = self._tools.run(stage.tool, stage.arguments, text)
            if done.starved:
                raise self._tools.broken(stage.tool, f"process {self._writer.model.name} for another target", done)
        return self._done[stage, text]


def _refusal(stage: Stage, done: Completed) -> Failure | None:
    if done.status == 0:
        return None
    # A backend also says with a fatal error that the target lacks something.
    fatal = re.search(r"LLVM ERROR: (.*)", done.stderr)
    otherwise = Failure("cannot-select", fatal[1], fatal[0]) if fatal else crash(stage.tool, done)
    return stage.blame(done, Module({0: ""})).get(0, otherwise)
