"""What the real toolchain emits is what the map says: instruction, modifiers, immediates, operand order."""

from collections.abc import Iterator
from itertools import starmap

from formal.backends.mismatches import Mismatch
from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault, Theorem
from formal.facts import Probe, Trace


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    yield from starmap(_fault, seen.mismatches)
    for probe, trace, usual in seen.on_other_paths:
        if trace.path == "unconverted" and (trace.instruction, trace.operands) != (usual.instruction, usual.operands):
            yield from (_fault(probe, trace, each).on_its_path() for each in seen.mismatches_in(probe.config, trace))


def _fault(probe: Probe, trace: Trace, mismatch: Mismatch) -> Fault:
    part, expected, got = mismatch
    wanted, instead = mismatch.difference
    if part == "operands":
        summary = f"the operands are wrong: {mismatch.in_words}"
        return Fault("wrong-output", "wrong-output/operands", summary, probe, expected, got, symptom=mismatch.gist)
    summary, group = f"{wanted} is lowered as {instead}", f"wrong-output/{mismatch.gist}"
    shown_by = (trace.assembly_command, got) if part == "assembly" else None
    return Fault("wrong-output", group, summary, probe, expected, got or "nothing", shown_by=shown_by)


def _never_lowered(seen: Behaviour) -> str:
    lowered = any(probe.trace and (probe.trace.instruction or not probe.trace.failure) for probe in seen.legal)
    return "" if lowered else "no legal configuration was lowered"


THEOREM = Theorem("lowering-faithful", counterexamples, lambda model: model.instruction is not None, _never_lowered)
