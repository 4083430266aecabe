"""Runs a draft's space, to see what the toolchain takes and what it makes of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from msgspec import structs

from formal.backends import pipeline_named
from formal.facts import Probe, Trace
from formal.generate.floors import assembled_floors
from formal.generate.neighbours import Neighbours
from formal.generate.prober import Prober
from formal.generate.variety import plainness, varied
from formal.lang import Instruction, joined
from formal.lang.model import Model
from formal.logic.listing import Listing
from formal.logic.terms import Config, lift
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

# Configurations: a space that is run whole, a random sample, those whose neighbours are run, those that are lowered.
_WHOLE, _DRAWS, _EXPANDED, _FOLLOWED = 5_000, 500, 60, 200
_ROUNDS, _STEPS = 3, 1_000_000


@dataclass(frozen=True)
class Evidence:
    """Each list has the plainest configuration first."""

    probed: int
    whole: bool
    # The configurations against which nothing is known, and by each complaint those that draw it.
    taken: list[Config]
    refused: dict[str, list[Config]]
    traces: dict[Config, Trace]
    floors: dict[Config, str]


def gather(tools: Toolchain, model: Model, accepted: Sequence[Config]) -> Evidence:
    """`model` has fields only. The search of a large space starts from the `accepted` configurations."""
    fields, prober = model.space.fields, Prober(tools, model, lambda count: None)
    listing = Listing(model.space, lift(True), 8)
    everything = listing.head(_WHOLE, _STEPS)
    prober.verify([*accepted, *(everything or listing.draws(_DRAWS, Random(model.name)))])
    neighbours = Neighbours(model, model.space, {field.name: field.values for field in fields})
    for _ in range(_ROUNDS):
        prober.verify(
            c for config in varied(fields, prober.seen["accepted"][0])[0][:_EXPANDED] for c in neighbours.wide(config)
        )

    answers = {config: prober.answers[config] for config in sorted(prober.answers, key=plainness(fields))}
    passed = [config for config, (verdict, _) in answers.items() if verdict == "accepted"]
    chosen = {*passed[:1], *varied(fields, passed)[0][:_FOLLOWED]}
    traces = _traces(tools, model, [config for config in passed if config in chosen])
    refused = defaultdict(list)
    for config, (verdict, message) in answers.items():
        if verdict != "accepted":
            refused[message.partition("\n")[0]].append(config)
        elif config in traces and (failure := traces[config].failure):
            refused[f"the verifier accepts it, but: {failure.message}"].append(config)
    working = {config: trace for config, trace in traces.items() if not trace.failure}
    floors = assembled_floors(tools, model, [Probe(config, "accepted", "", trace) for config, trace in working.items()])
    # Where lowering fails for some, one that was not lowered may be another of those.
    taken = (
        list(working)
        if working and len(working) < len(traces)
        else [c for c in passed if c in working or c not in traces]
    )
    return Evidence(len(answers), everything is not None and not listing.sampled, taken, dict(refused), working, floors)


def _traces(tools: Toolchain, model: Model, configs: list[Config]) -> dict[Config, Trace]:
    """First a target is found for each; then it is followed as a model's would be, which traces its operands."""
    pipeline = pipeline_named(model.pipeline)
    traces: dict[Config, Trace] = {}
    waiting = configs
    for _ in range(_ROUNDS):
        found = pipeline.follow(tools, Writer(model, pipeline.frame), waiting, "", False) if waiting else []
        traces |= {config: trace for config, trace in zip(waiting, found, strict=True) if trace and trace.target}
        waiting = [config for config in waiting if config not in traces]
    mapped = Writer(replace(model, instruction=Instruction(joined(""), ())), pipeline.frame)
    for target in dict.fromkeys(trace.target for trace in traces.values()):
        batch = [config for config, trace in traces.items() if trace.target == target and not trace.failure]
        for config, trace in zip(
            batch, pipeline.follow(tools, mapped, batch, target, False) if batch else [], strict=True
        ):
            traces[config] = structs.replace(trace, target=target) if trace else traces[config]
    return {config: traces[config] for config in configs if config in traces}
