"""What the real toolchain emits is what the map says: instruction, modifiers, immediates, operand order."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from formal.facts import Probe, Trace
from formal.pipelines.base import Departure
from formal.proofs.theorem import Behaviour, Fault, Theorem


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    departure_of, expected_of = seen.pipeline.departure, seen.model.expected
    for probe in seen.legal:
        trace = probe.trace
        has_output = trace and (trace.instruction or not trace.failure)
        if trace and has_output and (departure := departure_of(expected_of(probe.config), trace)):
            yield _fault(probe, trace, departure)


def _fault(probe: Probe, trace: Trace, departure: Departure) -> Fault:
    part, expected, got = departure
    if part == "operands":
        wanted, instead = _difference(expected, got, ", ")
        summary, group = f"the operands are wrong: {instead} in place of {wanted}", "operands"
    else:
        got = got or "nothing"
        wanted, instead = _difference(expected, got, ".")
        summary, group = f"{wanted} is lowered as {instead}", re.sub(r"\d+", "N", f"{wanted} as {instead}")
    shown_by = (trace.assembly_command, departure.got) if part == "assembly" else None
    return Fault("wrong-output", f"wrong-output/{group}", summary, probe, expected, got, shown_by=shown_by)


@lru_cache(maxsize=4096)
def _difference(one: str, other: str, separator: str) -> tuple[str, str]:
    expected, got = one.split(separator), other.split(separator)
    changes = [change for change in SequenceMatcher(None, expected, got).get_opcodes() if change[0] != "equal"]
    (_, start, _, got_start, _), (_, _, end, _, got_end) = changes[0], changes[-1]
    wanted, instead = expected[start:end], got[got_start:got_end]
    return separator.join(wanted) or "nothing", separator.join(instead[:8]) or "nothing"


THEOREM = Theorem("lowering-faithful", counterexamples, lambda model: model.instruction is not None)
