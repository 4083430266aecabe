"""Probes that differ in one attribute alone."""

from collections.abc import Iterable, Iterator

from formal.facts import Probe
from formal.lang.model import Model
from formal.logic.terms import Config


def twins(model: Model, attribute: str, probes: Iterable[Probe]) -> Iterator[tuple[Probe, Probe]]:
    """Pairs of followed probes, of which at least one was lowered."""
    place = model.positions[attribute]
    firsts: dict[Config, Probe] = {}
    for probe in probes:
        if probe.trace:
            first = firsts.setdefault(probe.config[: place.start] + probe.config[place.stop :], probe)
            if first is not probe and (_digest(first) or _digest(probe)):
                yield first, probe


def differ(one: Probe, other: Probe) -> bool:
    return _digest(one) != _digest(other)


def _digest(probe: Probe) -> str:
    return probe.trace.digest if probe.trace else ""
