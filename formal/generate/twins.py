"""Probes that differ in one attribute alone."""

from collections.abc import Iterable, Iterator

from formal.facts import Probe
from formal.lang.model import Model
from formal.logic.terms import Config, Value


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


def never_lowered(model: Model, probes: Iterable[Probe]) -> list[Probe]:
    """For each case or type that is accepted and was not seen lowered, a probe that has it.

    An attribute may matter just there. A type that makes invalid IR is no form of the op, and does not count.
    """
    named = [position for position, field in enumerate(model.space.fields) if field.sort != "int"]
    first_type = max((model.positions[attribute.name].stop for attribute in model.attributes), default=0)
    unseen: dict[tuple[int, Value], Probe] = {}
    seen: set[tuple[int, Value]] = set()
    for probe in probes:
        values = [(position, probe.config[position]) for position in named]
        failure = probe.trace and probe.trace.failure
        if _digest(probe):
            seen.update(values)
        elif probe.verdict == "accepted":
            if failure and failure.kind == "invalid-ir":
                seen.update(value for value in values if value[0] >= first_type)
            unseen = dict.fromkeys(values, probe) | unseen
    return [probe for value, probe in unseen.items() if value not in seen]
