"""Which sets of broken rules are each a missing verifier check of their own."""

from collections.abc import Iterable


def _smallest_first(sets: Iterable[int]) -> list[int]:
    return sorted(set(sets) - {0}, key=lambda bits: (bits.bit_count(), bits))


def accepted_sets(accepted: Iterable[int]) -> list[int]:
    """A set whose every rule is already in a smaller one only combines those."""
    sets, seen = [], 0
    for bits in _smallest_first(accepted):
        if bits & ~seen:
            sets.append(bits)
            seen |= bits
    return sets


def crashing_sets(crashed: Iterable[int]) -> list[int]:
    """A verifier that crashes never gets to the other broken rules, so they do not matter."""
    sets: list[int] = []
    for bits in _smallest_first(crashed):
        if not any(smaller & bits == smaller for smaller in sets):
            sets.append(bits)
    return sets
