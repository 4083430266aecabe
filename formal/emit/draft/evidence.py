"""Runs a draft's space, to see what the toolchain takes and what it makes of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from formal.execute.scheduler import complete
from formal.facts import Target, Trace
from formal.generate import observe, targets
from formal.generate.listings import STEPS
from formal.generate.neighbours import Neighbours
from formal.generate.search import Generator, Search
from formal.generate.variety import simplicity, varied
from formal.logic.terms import Config, lift

# Configurations: a space that is run whole, a random sample, those whose neighbours are run, those that are lowered.
_WHOLE, _DRAWS, _EXPANDED, _COMPILED = 5_000, 500, 60, 200
_ROUNDS = 3


@dataclass(frozen=True)
class Evidence:
    """Each list has the simplest configuration first."""

    probed: int
    whole: bool
    # The configurations against which nothing is known, and by each complaint those that draw it.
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

    observed = complete(search.job.tools, observe(search, [Generator(0, widely), targets.GENERATOR]))
    probes = sorted(observed.probes, key=lambda probe: simplicity(fields)(probe.config))
    refused = defaultdict(list)
    for probe in probes:
        if failure := probe.refusal or probe.failure:
            refused[f"{'the verifier accepts it, but: ' * (not probe.refusal)}{failure.message}"].append(probe.config)
    working = {probe.config: probe.trace for probe in probes if probe.trace and probe.trace.compiled}
    # Where lowering fails for some, one that was not lowered may be another of those.
    some_fail = working and any(probe.trace and probe.trace.failure for probe in probes)
    taken = list(working) if some_fail else [p.config for p in probes if not (p.refusal or p.failure)]
    minimums = {p.config: t.target for p in probes for t in p.trials if t.place == "minimum" and p.config in working}
    return Evidence(
        observed.probed, everything is not None and not listing.sampled, taken, dict(refused), working, minimums
    )
