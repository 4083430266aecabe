"""Chooses one configuration for each floor, and tries it at and just below that floor.

A floor is the model's if it states one, else the least target for which the assembler takes the instruction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from formal.backends import pipeline_named
from formal.backends.nvptx import Nvptx, Target
from formal.backends.nvptx import targets as ladder
from formal.backends.nvptx.trials import Bench
from formal.facts import Observations, Place, Probe
from formal.generate.variety import plainness, varied
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import Module, Writer

# Instructions that are shown to the assembler, for each target at which they were seen to work.
_MOST_SURVEYED = 48
# Each class, and each failure at a floor, costs several processes.
_MOST_STATED_CLASSES, _MOST_OBSERVED_CLASSES, _MOST_FAILURES = 16, 3, 3


@dataclass(frozen=True)
class _Group:
    """Configurations that need the same of a target, with their IR and their code for a target that has them."""

    configs: dict[int, Config]
    ir: Module
    code: Module
    floor: Target


@dataclass(frozen=True)
class _Class:
    """The configuration that stands for a group."""

    config: Config
    code: Module
    floor: Target


def has_floors(model: Model) -> bool:
    return isinstance(pipeline_named(model.pipeline), Nvptx)


def with_trials(tools: Toolchain, model: Model, observations: Observations) -> Observations:
    """The observations, in which one probe of each class has its trials."""
    pipeline = pipeline_named(model.pipeline)
    if not isinstance(pipeline, Nvptx):
        return observations
    bench = Bench(tools, pipeline, Writer(model, pipeline.frame))
    followed = [p for p in observations.probes if p.trace and not p.trace.skipped and not model.broken(p.config)]
    plain = plainness(model.space.fields)
    followed.sort(key=lambda probe: plain(probe.config))
    classes = [*_working(bench, model, followed), *_failing(bench, model, followed)]
    specific = next((found for found in classes if ladder.is_specific(found.floor)), None)
    tried = tools.runner.map(lambda c: bench.trials(c.config, c.code, _places(bench, c.floor, c is specific)), classes)
    trials = {found.config: results for found, results in zip(classes, tried, strict=True)}
    probes = (replace(p, trials=trials[p.config]) if p.config in trials else p for p in observations.probes)
    return replace(observations, probes=tuple(probes))


def assembled_floors(tools: Toolchain, model: Model, probes: Sequence[Probe]) -> dict[Config, str]:
    """The least target for which the assembler takes each distinct instruction, by the first probe that has it."""
    pipeline = pipeline_named(model.pipeline)
    if not isinstance(pipeline, Nvptx):
        return {}
    groups = _groups(Bench(tools, pipeline, Writer(model, pipeline.frame)), model, probes)
    return {config: ladder.spell(group.floor) for group in groups for config in group.configs.values()}


def _places(bench: Bench, floor: Target, with_siblings: bool) -> dict[Target, Place]:
    wanted: list[tuple[Target | None, Place]] = [
        # A refusal here tells a check that is too lax from none at all.
        (ladder.OLDEST, "oldest"),
        (floor, "floor"),
        (ladder.older_gpu(floor), "older-gpu"),
        (ladder.older_ptx(floor), "older-ptx"),
    ]
    wanted += [(sibling, "sibling") for sibling in ladder.siblings(floor) if with_siblings]
    return {target: place for target, place in wanted if target and bench.knows(target)}


def _groups(bench: Bench, model: Model, followed: Sequence[Probe]) -> Iterator[_Group]:
    """The configurations that were assembled, by what the assembler says that they need."""
    homes = _surveyed(model, followed)
    configs = [config for members in homes.values() for config in members]
    ir = bench.lowered(configs) if configs else None
    if ir is None:
        return
    for home, members in homes.items():
        if code := bench.selected(ir.only(map(configs.index, members)), home):
            demands = bench.demands(code)
            for demand in dict.fromkeys(demands.values()):
                alike = {index: configs[index] for index in demands if demands[index] == demand}
                first, floor = [min(alike)], home
                if not model.floor(members[0]):
                    floor = bench.least_assembled(code.only(first), demand, home)
                    floor = bench.least_selected(ir.only(first), floor, home)
                yield _Group(alike, ir.only(alike), code.only(alike), floor)


def _working(bench: Bench, model: Model, followed: Sequence[Probe]) -> Iterator[_Class]:
    stated = any(model.floor(probe.config) for probe in followed[:1])
    for group in islice(_groups(bench, model, followed), _MOST_STATED_CLASSES if stated else _MOST_OBSERVED_CLASSES):
        # `llc` may draw a line inside a group, and a member on the far side of it says more.
        may_split = not stated and len(group.configs) > 1 and bench.assembles(group.code, group.floor)
        index = min(bench.unselected(group.ir, group.floor) if may_split else (), default=min(group.configs))
        yield _Class(group.configs[index], group.code.only([index]), group.floor)


def _surveyed(model: Model, followed: Sequence[Probe]) -> dict[Target, list[Config]]:
    """For each target at which some worked, the plainest configuration of each instruction."""
    homes: dict[Target, dict[object, Config]] = defaultdict(dict)
    for probe in followed:
        if (trace := probe.trace) and not trace.failure and (target := trace.target or model.floor(probe.config)):
            homes[Target.parse(target)].setdefault((trace.instruction, trace.assembly, trace.digest), probe.config)
    chosen = {}
    for home, plainest in homes.items():
        first, *rest = plainest.values()
        kept = set(varied(model.space.fields, rest)[0][: _MOST_SURVEYED - 1])
        chosen[home] = [first, *(config for config in rest if config in kept)]
    return chosen


def _failing(bench: Bench, model: Model, followed: Sequence[Probe]) -> Iterator[_Class]:
    """Those that fail at the model's floor and work at a higher target, where the floor may be what is wrong."""
    failing: dict[tuple[str, str], Config] = {}
    for probe in followed:
        failure = probe.trace.failure if probe.trace else None
        if failure and failure.kind in ("cannot-select", "illegal-ptx") and (floor := model.floor(probe.config)):
            failing.setdefault((floor, failure.message), probe.config)
    chosen = list(failing.values())[:_MOST_FAILURES]
    ir = bench.lowered(chosen) if chosen else None
    if ir is None:
        return
    newest = next(v for v in reversed(ladder.VERSIONS) if v == ladder.VERSIONS[0] or _knows_version(bench, v))
    homes = [ladder.at_least(gpu, newest) for gpu in ("sm_90a", "sm_100a", "sm_120a")]
    for index, config in enumerate(chosen):
        for home in filter(bench.knows, homes):
            if (code := bench.selected(ir.only([index]), home)) and bench.assembles(code, home):
                yield _Class(config, code, Target.parse(model.floor(config)))
                break


def _knows_version(bench: Bench, version: int) -> bool:
    return bench.knows(ladder.at_least(ladder.OLDEST.sm, version))
