"""An op with no model is the same after it is printed in its own syntax and parsed again."""

from collections.abc import Iterator

from formal.backends.reprinting import is_reprinted, reprint_command
from formal.checks.theorem import Behaviour, Fault, Theorem

_SUMMARIES = {
    "wrong-output": ("changed", "printing and parsing changes the op"),
    "invalid-ir": ("refused", "the parser refuses what the printer wrote"),
    "crash": ("crash", "printing and parsing the op crashes"),
}


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    for probe in seen.legal:
        if failure := probe.trace and probe.trace.reprint:
            group, summary = _SUMMARIES[failure.kind]
            shown_by = reprint_command(seen.pipeline.verifier), failure.output
            yield Fault(failure.kind, f"round-trip/{group}", summary, probe, got=failure.message, shown_by=shown_by)


def _never_printed(seen: Behaviour) -> str:
    return "" if any(probe.trace and probe.trace.digest for probe in seen.legal) else "no configuration was lowered"


THEOREM = Theorem("round-trip", counterexamples, is_reprinted, _never_printed)
