"""Pairs of configurations that differ in one attribute alone, until each attribute has been seen to matter."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from formal.facts import Probe
from formal.generate.open_space import with_value
from formal.generate.search import Generator, Search
from formal.generate.variety import varied
from formal.lang.model import Model
from formal.logic.terms import Config

_MOST_PAIRS = 16


def pairs_differing_in(model: Model, attribute: str, probes: Iterable[Probe]) -> Iterator[tuple[Probe, Probe]]:
    """Pairs of compiled legal probes, of which at least one was lowered. What the map calls the same is no pair."""
    place = model.positions[attribute]
    firsts: dict[Config, Probe] = {}
    for probe in probes:
        if probe.trace and (probe.trace.digest or probe.trace.failure):
            first = firsts.setdefault(probe.config[: place.start] + probe.config[place.stop :], probe)
            is_pair = first is not probe and first.trace and (first.trace.digest or probe.trace.digest)
            if is_pair and not (model.instruction and model.expected(first.config) == model.expected(probe.config)):
                yield first, probe


def differ(one: Probe, other: Probe) -> bool:
    """Whether their lowered IR differs, on some target."""
    digests = [{trace.target: trace.digest for trace in probe.elsewhere} for probe in (one, other)]
    elsewhere = any(digests[0][target] != digests[1][target] for target in digests[0].keys() & digests[1].keys())
    return elsewhere or (one.trace and one.trace.digest) != (other.trace and other.trace.digest)


async def _run(search: Search) -> None:
    model, fields = search.model, search.space.fields

    def without_effect() -> dict[str, list[tuple[Probe, Probe]]]:
        probes = [
            search.probe(c)
            for c, trace in search.traces.items()
            if (trace.digest or trace.failure) and not model.broken(c)
        ]
        pairs = {
            attribute.name: list(pairs_differing_in(model, attribute.name, probes)) for attribute in model.attributes
        }
        return {name: found for name, found in pairs.items() if not any(differ(*pair) for pair in found)}

    lowered, representatives = varied(fields, [c for c, t in search.traces.items() if t.digest and not model.broken(c)])
    flips = []
    for name in without_effect():
        for config, position in product(lowered[: max(representatives, _MOST_PAIRS)], model.positions[name]):
            others = [with_value(config, position, v) for v in fields[position].values if v != config[position]]
            flips += [other for other in others if search.space.contains(other) and not model.broken(other)][:3]
    await search.verify(flips)
    await search.compile(flips)
    # Where the lowering depends on the target, an attribute is lost only if it is lost for each.
    for target in (
        search.pipeline.capable_targets(search.job.tools, model.definition)
        if search.pipeline.lowers_for_a_target
        else ()
    ):
        pairs = [pair for found in without_effect().values() for pair in islice(found, _MOST_PAIRS)]
        await search.compile_for(target, list(dict.fromkeys(probe.config for pair in pairs for probe in pair)))


GENERATOR = Generator(50, _run, lambda search: bool(search.model.attributes))
