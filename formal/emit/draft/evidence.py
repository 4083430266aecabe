"""Runs a draft's space, to see what the toolchain takes and what it makes of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from formal.execute import scheduler
from formal.facts import Probe, Target, Trace
from formal.generate import observe
from formal.generate.listings import STEPS
from formal.generate.neighbours import Neighbours
from formal.generate.search import Generator, Search
from formal.generate.variety import simplicity, varied
from formal.logic.terms import Config, lift

# Configurations: a space that is run whole, a random sample, those whose neighbours are run, those that are lowered.
_WHOLE, _DRAWS, _EXPANDED, _COMPILED = 5_000, 5_000, 60, 200
_ROUNDS = 3
# Instructions whose minimum target is searched for.
_INSTRUCTIONS = 24


@dataclass(frozen=True)
class Evidence:
    """Each list has the simplest configuration first."""

    probed: int
    whole: bool
    # The configurations against which nothing is known, and by diagnostic those that are refused.
    taken: list[Config]
    refused: dict[str, list[Config]]
    traces: dict[Config, Trace]
    minimum_targets: dict[Config, Target]


def gather(search: Search, accepted: Sequence[Config]) -> Evidence:
    """The search's model has fields only. That of a large space starts from the `accepted` configurations."""
    model, fields = search.model, search.space.fields
    listing = search.listings.of(lift(True), widest=8)
    everything = listing.head(_WHOLE, STEPS)

    async def widely(search: Search) -> None:
        await search.verify([*accepted, *(everything or listing.draws(_DRAWS, search.random("any")))])
        neighbours = Neighbours(model, model.space, {field.name: field.values for field in fields})
        for _ in range(_ROUNDS):
            expanded = varied(fields, search.seen["accepted"][0])[0][:_EXPANDED]
            await search.verify(mutated for config in expanded for mutated in neighbours.wide(config))
        passed = sorted(search.seen["accepted"][0], key=simplicity(fields))
        await search.compile_whole([*passed[:1], *varied(fields, passed)[0][:_COMPILED]])

    observed = scheduler.complete(search.job.tools, observe(search, [Generator(0, widely)]))
    probes = sorted(observed.probes, key=lambda probe: simplicity(fields)(probe.config))
    refused = defaultdict(list)
    for probe in probes:
        if failure := probe.refusal or probe.failure:
            refused[f"{'the verifier accepts it, but: ' * (not probe.refusal)}{failure.message}"].append(probe.config)
    working = {probe.config: probe.trace for probe in probes if probe.trace and probe.trace.compiled}
    # Where lowering fails for some, one that was not lowered may be another of those.
    some_fail = working and any(probe.trace and probe.trace.failure for probe in probes)
    taken = list(working) if some_fail else [p.config for p in probes if not (p.refusal or p.failure)]
    minimums = _minimum_targets(search, working) if search.pipeline.has_minimum_targets else {}
    return Evidence(
        observed.probed, everything is not None and not listing.sampled, taken, dict(refused), working, minimums
    )


def _minimum_targets(search: Search, traces: dict[Config, Trace]) -> dict[Config, Target]:
    """A check tries a few of an op's instructions. A draft has to state the target of each."""
    alike: dict[object, list[Config]] = defaultdict(list)
    for config, trace in traces.items():
        if not trace.skipped:
            alike[trace.target, trace.instruction, trace.assembly].append(config)
    groups = {configs[0]: configs for configs in alike.values()}
    chosen = list(dict.fromkeys([*list(groups)[:1], *varied(search.space.fields, list(groups))[0]]))[:_INSTRUCTIONS]
    probes = (Probe(config, "accepted", None, traces[config]) for config in chosen)
    asked = scheduler.gather(search.pipeline.trials(search.job, search.writer, [probe], []) for probe in probes)
    minimums = {
        member: trial.target
        for found in scheduler.complete(search.job.tools, asked)
        for config, trials in found.items()
        for trial in trials
        if trial.place == "minimum"
        for member in groups[config]
    }
    return {config: minimums[config] for config in traces if config in minimums}
