"""What the real toolchain emits is what the map says: instruction, modifiers, immediates, operand order."""

from collections.abc import Iterator
from itertools import starmap

from formal.backends.mismatches import Departure
from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.facts import Probe, Trace


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    return starmap(_fault, seen.departures)


def _fault(probe: Probe, trace: Trace, departure: Departure) -> Fault:
    part, expected, got = departure
    wanted, instead = departure.difference
    if part == "operands":
        summary = f"the operands are wrong: {instead} in place of {wanted}"
        return Fault("wrong-output", "wrong-output/operands", summary, probe, expected, got, symptom=departure.gist)
    summary, group = f"{wanted} is lowered as {instead}", f"wrong-output/{departure.gist}"
    shown_by = (trace.assembly_command, got) if part == "assembly" else None
    return Fault("wrong-output", group, summary, probe, expected, got or "nothing", shown_by=shown_by)


THEOREM = Theorem("lowering-faithful", counterexamples, lambda model: model.instruction is not None)
