"""Which sets of broken rules are each a hole of their own in a verifier."""

from collections.abc import Iterable

from formal.facts import Probe


def _smallest_first(sets: Iterable[int]) -> list[int]:
    return sorted(set(sets) - {0}, key=lambda bits: (bits.bit_count(), bits))


def accepting_holes(accepted: Iterable[int]) -> list[int]:
    """A set whose every rule is already in a smaller hole only combines those holes."""
    holes, seen = [], 0
    for bits in _smallest_first(accepted):
        if bits & ~seen:
            holes.append(bits)
            seen |= bits
    return holes


def crashing_holes(crashed: Iterable[int]) -> list[int]:
    """A verifier that crashes never gets to the other broken rules, so they do not matter."""
    holes: list[int] = []
    for bits in _smallest_first(crashed):
        if not any(hole & bits == hole for hole in holes):
            holes.append(bits)
    return holes


def refusals_of(legal: Iterable[Probe]) -> set[str]:
    """What the verifier says to legal configurations that it does not take.

    An illegal one that gets the same answer was stopped by that other fault, and says nothing of a hole's extent.
    """
    return {probe.message for probe in legal if probe.verdict != "accepted"}
