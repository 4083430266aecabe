"""Asks the dialect's target check, `llc` and `ptxas` about one configuration of each class, target by target.

Each other instruction that a model maps to an intrinsic is tried on the GPU just below its minimum.

A minimum target is the model's if it states one. Else it is the oldest GPU for which `ptxas` takes the instruction,
with the oldest PTX that both tools take. Code is compiled for each PTX version, and only its GPU is ever relabelled.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from textwrap import indent

from formal.backends.llvm_stages import Select
from formal.backends.nvptx.ptxas import Requirements, relabelled
from formal.backends.nvptx.targets import OLDEST, Targets, has, is_specific, number
from formal.execute.mlir import MlirStage, Verify
from formal.execute.scheduler import Job, PipelineRun, gather
from formal.execute.stages import Result, Stage, shell_command
from formal.facts import Failure, Place, Probe, Reply, Target, Trial
from formal.ir.llvm_ir import without_overloads
from formal.ir.units import Unit
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

# Each class, and each failure at a minimum target, costs several processes.
_MOST_STATED_CLASSES, _MOST_OBSERVED_CLASSES, _MOST_FAILURES = 16, 3, 3
_NEEDS_GPU = re.compile(r".*\.target sm_(\d+) or.*")
_NEEDS_VERSION = re.compile(r".*\.version (\d+)\.(\d) or.*")
_LAYOUT = re.compile(r"\.(?:row|col|stride)\b")
_FATAL = "LLVM ERROR: "
_BLOCK_SIZE = re.compile(r"Feature '(\.block\d+)' requires PTX")


def for_target(function: str, target: Target) -> str:
    """The function in a `gpu.module`, whose verifier runs the dialect's target check."""
    attribute = f'#nvvm.target<chip = "{target.chip}", features = "+ptx{target.version}">'
    return f"gpu.module @{target.chip}_ptx{target.version} [{attribute}] {{\n{indent(function, '  ')}}}\n"


def _is_about_a_default(error: str, code: Unit) -> bool:
    """`ptxas` 13.0 fills in a block size, and then asks for the PTX that brought those. 12.8 and 13.5 do not."""
    return (feature := _BLOCK_SIZE.match(error)) is not None and feature[1] not in code.text


def _instruction(probe: Probe) -> object:
    """Its intrinsic, but for the layouts of matrices, which no target depends on."""
    return probe.trace and _LAYOUT.sub("", without_overloads(probe.trace.instruction))


def _unmet(needs: Mapping[int, str], had: int) -> Failure | None:
    return next((Failure("illegal-ptx", text, text, "assemble") for need, text in needs.items() if need > had), None)


class TargetCheck(Verify):
    """A pipeline's first tool, of which only the errors count: LLVM 21 prints the check's, and exits 0."""

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        return self.in_parts(tools, units, "-o", "/dev/null")


class _Doubtful(Select):
    """For a target that should lack the instruction. Each refusal is a process, so batches are small."""

    batch_size = 8


@dataclass
class _Case:
    """One configuration, and what is known of it so far."""

    config: Config
    ir: Unit
    # Its code for the newest PTX, and each PTX version that `ptxas` says the instruction needs, with those words.
    code: Unit
    needs: dict[int, str] = field(default_factory=dict)
    # The same for GPUs, and whether `ptxas` asks for nothing but some GPU "or higher".
    gpus_needed: dict[int, str] = field(default_factory=dict)
    names_its_gpus: bool = False
    # Why `ptxas` refuses that code for each GPU, if it does.
    on_gpu: dict[str, Failure | None] = field(default_factory=dict)
    compiled: dict[Target, PipelineRun] = field(default_factory=dict)


class Trials:
    def __init__(self, job: Job, writer: Writer, lowering: Sequence[Stage]) -> None:
        self._job, self._writer, self._model, self._lowering = job, writer, writer.model, lowering
        self._targets = Targets.of(job.tools)

    async def run(self, probes: Sequence[Probe], wanted: Sequence[Probe]) -> dict[Config, tuple[Trial, ...]]:
        """`probes` are legal and differ in their instruction or their failure."""
        working = [probe for probe in probes if not probe.failure]
        failing = [probe for probe in probes if probe.failure and self._model.minimum_target(probe.config)]
        chosen = {p.config: p for p in (*wanted, *working, *failing[:_MOST_FAILURES])}
        cases = {case.config: case for case in await gather(map(self._case, chosen.values())) if case}
        classes: dict[object, list[_Case]] = {}
        for probe in working:
            if case := cases.get(probe.config):
                needs = probe.trace and probe.trace.target, max(case.needs, default=0), max(case.gpus_needed, default=0)
                classes.setdefault((self._model.targets(case.config), needs), []).append(case)
        stated = any(self._model.minimum_target(probe.config) for probe in probes[:1])
        groups = list(islice(classes.values(), _MOST_STATED_CLASSES if stated else _MOST_OBSERVED_CLASSES))
        groups += [[cases[probe.config]] for probe in failing if probe.config in cases]
        places: dict[Config, dict[Target, Place]] = {}
        with_all_siblings = True
        for case, minimum in await gather(map(self._representative, groups)):
            places[case.config] = self._places(case, minimum, with_all_siblings)
            with_all_siblings &= not is_specific(minimum.chip)
        # `llc` has a predicate for each instruction, and any one of those may be too lax.
        others = {_instruction(probe): probe.config for probe in reversed(working) if stated and self._model.tabled}
        rest = [cases[config] for config in others.values() if config in cases and config not in places]
        for probe in (probe for probe in wanted if probe.config in cases):
            for trial in (trial for trial in probe.trials if trial.works):
                places.setdefault(probe.config, {}).setdefault(trial.target, "other")
        tried = await gather(self._trials(cases[config], own) for config, own in places.items())
        found = dict(zip(places, tried, strict=True))
        for case, below in zip(rest, await gather(map(self._on_an_older_gpu, rest)), strict=True):
            own = found.get(case.config, ())
            found[case.config] = (*below, *(t for t in own if all(t.target != older.target for older in below)))
        return found

    async def _on_an_older_gpu(self, case: _Case) -> tuple[Trial, ...]:
        minimum = self._model.minimum_target(case.config)
        older = minimum and self._targets.older_gpu(minimum)
        if older is None or not self._targets.knows(older):
            return ()
        return (Trial(older, "older-gpu", None, *await self._replies(case, older)),)

    async def _case(self, probe: Probe) -> _Case | None:
        """None for a configuration that no target compiles."""
        [lowered] = await self._job.run_all(self._lowering, [self._writer.unit(probe.config)])
        if lowered is None or lowered.failure or probe.trace is None or probe.trace.target is None:
            return None
        case = _Case(probe.config, lowered.outputs[-1], Unit(""))
        own = Target(probe.trace.target.chip, self._targets.newest_version)
        for home in filter(self._targets.knows, self._targets.capable if probe.failure else [own]):
            if not (ran := await self._compiled(case, home)).failure:
                case.code = ran.outputs[0]
                break
        else:
            return None
        bare = relabelled(case.code, OLDEST)
        assemble = self._targets.stages(OLDEST, False)[0][1]
        [result] = await self._job.run(Requirements(assemble.tool, assemble.arguments), [bare])
        said = result.failure.message if result.failure else ""
        needs = (found for found in _NEEDS_VERSION.finditer(said) if not _is_about_a_default(found[0], bare))
        case.needs = {int(found[1] + found[2]): found[0] for found in needs}
        case.gpus_needed = {int(found[1]): found[0] for found in _NEEDS_GPU.finditer(said)}
        case.names_its_gpus = all(_NEEDS_GPU.match(line) or _NEEDS_VERSION.match(line) for line in said.splitlines())
        return case

    async def _compiled(self, case: _Case, target: Target, is_doubtful: bool = False) -> PipelineRun:
        if target not in case.compiled:
            select, *rest = self._targets.stages(target, False)[0]
            select = _Doubtful(select.tool, select.arguments) if is_doubtful else select
            [ran] = await self._job.run_all([select, *rest], [case.ir])
            assert ran is not None
            case.compiled[target] = ran
        return case.compiled[target]

    async def _refusal_on(self, case: _Case, chip: str) -> Failure | None:
        if case.names_its_gpus:
            return _unmet(case.gpus_needed, number(chip))
        if chip not in case.on_gpu and self._targets.knows(target := Target(chip, self._targets.newest_version)):
            [result] = await self._job.run(self._targets.stages(target, False)[0][1], [relabelled(case.code, target)])
            case.on_gpu[chip] = result.failure
        return case.on_gpu.get(chip)

    async def _assemble_for_each_gpu(self, case: _Case) -> None:
        chips, newest = self._targets.assembled, self._targets.newest_version
        chips = [chip for chip in chips if case.names_its_gpus or self._targets.knows(Target(chip, newest))]
        case.on_gpu = dict(zip(chips, await gather(self._refusal_on(case, chip) for chip in chips), strict=True))

    async def _representative(self, members: Sequence[_Case]) -> tuple[_Case, Target]:
        """The case that stands for a class, and its minimum target."""
        case = members[0]
        await self._assemble_for_each_gpu(case)
        if minimum := self._model.minimum_target(case.config):
            return case, minimum
        having = [chip for chip, refusal in case.on_gpu.items() if not refusal]
        chip = min(having, key=lambda chip: (is_specific(chip), chip.endswith("f")), default=OLDEST.chip)
        minimum = await self._oldest_version(case, self._targets.at_least(chip, max(case.needs, default=0)))
        # `llc` may draw a line inside a class, and a member on the far side of it says more.
        select = self._targets.stages(minimum, False)[0][:1]
        for member, ran in zip(members[1:], await self._job.run_all(select, [m.ir for m in members[1:]]), strict=True):
            if ran and ran.failure and not (await self._compiled(case, minimum)).failure:
                await self._assemble_for_each_gpu(member)
                return member, minimum
        return case, minimum

    async def _oldest_version(self, case: _Case, least: Target) -> Target:
        """The first target from `least` on that both tools take, by bisection; `least` itself if there is none."""
        later = [Target(least.chip, v) for v in self._targets.versions_for(least.chip) if v >= least.version] or [least]
        if not (await self._compiled(case, later[0])).failure or (await self._compiled(case, later[-1])).failure:
            return later[0]
        while len(later) > 2:
            middle = len(later) // 2
            later = later[middle:] if (await self._compiled(case, later[middle])).failure else later[: middle + 1]
        return later[-1]

    def _places(self, case: _Case, minimum: Target, with_all_siblings: bool) -> dict[Target, Place]:
        """Another GPU is tried if it is a specific one, or if the model and `ptxas` differ on it."""
        targets, stated = self._targets, self._model.targets(case.config)
        others: list[Target] = [*stated[1:]]
        for chip, refusal in case.on_gpu.items():
            target = Target(chip, targets.newest_version)
            disputed = stated and any(has(target, one) for one in stated) == bool(refusal)
            leads_family = with_all_siblings and chip.endswith("a") and number(chip) % 10 == 0
            is_sibling = is_specific(minimum.chip) and is_specific(chip) and (leads_family or not refusal)
            if (disputed or is_sibling) and all(chip != one.chip for one in (minimum, *stated)):
                others.append(target)
        older = [v for v in targets.versions_for(minimum.chip) if v < minimum.version] if targets.knows(minimum) else []
        wanted: list[tuple[Target | None, Place]] = [
            *((target, "other") for target in others),
            # A refusal here tells a check that is too lax from none at all.
            (OLDEST, "oldest"),
            (minimum, "minimum"),
            (targets.older_gpu(minimum), "older-gpu"),
            (Target(minimum.chip, older[-1]) if older else None, "older-ptx"),
        ]
        return {target: place for target, place in wanted if target and targets.knows(target)}

    async def _trials(self, case: _Case, places: Mapping[Target, Place]) -> tuple[Trial, ...]:
        known = [target for target in places if self._targets.knows(target)]
        first, function = self._lowering[0], self._writer.function(case.config)
        checks: list[Reply | None] = [None] * len(known)
        if isinstance(first, MlirStage):
            check = TargetCheck(first.tool, first.arguments)
            results = await self._job.run(check, [Unit(for_target(function, target)) for target in known])
            unclear = [t for r, t in zip(results, known, strict=True) if r.failure and t.chip not in r.failure.message]
            # An error says nothing of targets if the op cannot stand in a `gpu.module`, or the release has no targets.
            controls = [f"gpu.module @any {{\n{function}}}\n", for_target("", unclear[0])] if unclear else []
            is_meaningful = all(r.outcome == "passed" for r in await self._job.run(check, list(map(Unit, controls))))
            if is_meaningful and all(r.outcome != "not-run" for r in results):
                checks = [Reply(shell_command([first] if r.failure else self._lowering), r.failure) for r in results]
        replies = await gather(self._replies(case, target) for target in known if places[target] != "oldest")
        return tuple(
            Trial(target, places[target], check, *(() if places[target] == "oldest" else replies.pop(0)))
            for target, check in zip(known, checks, strict=True)
        )

    async def _replies(self, case: _Case, target: Target) -> tuple[Reply, Reply | None]:
        """Those of `llc` and of `ptxas`."""
        stated = self._model.targets(case.config)
        ran = await self._compiled(case, target, bool(stated) and not any(has(target, one) for one in stated))
        stages = self._targets.stages(target, False)[0]
        selecting, failure = shell_command([*self._lowering, stages[0]]), ran.failure
        if failure and not ran.outputs:
            # `llc` also says with a fatal error that the target lacks something.
            if failure.output.startswith(_FATAL):
                failure = Failure("cannot-select", failure.output.removeprefix(_FATAL), failure.output, failure.stage)
            refusal = await self._refusal_on(case, target.chip) or _unmet(case.needs, target.version)
            return Reply(selecting, failure), Reply("", refusal)
        if failure and _is_about_a_default(failure.message, ran.outputs[0]):
            return Reply(selecting), None
        return Reply(selecting), Reply(shell_command([*self._lowering, *stages]), failure)
