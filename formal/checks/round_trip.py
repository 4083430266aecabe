"""An op is the same after it is printed in its custom assembly and parsed again."""

from collections.abc import Iterator

from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault, Theorem
from formal.generate.round_trips import has_custom_assembly

_SUMMARIES = {
    "wrong-output": ("changed", "printing and parsing changes the op"),
    "invalid-ir": ("refused", "the parser refuses what the printer wrote"),
    "crash": ("crash", "printing and parsing the op crashes"),
}


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    for probe in seen.legal:
        if (reply := probe.round_trip) and (failure := reply.refusal):
            group, summary = _SUMMARIES.get(failure.kind, _SUMMARIES["invalid-ir"])
            shown_by = reply.command, failure.output
            yield Fault(
                failure.kind,
                f"round-trip/{group}",
                summary,
                probe,
                got=failure.message,
                shown_by=shown_by,
                failure=failure,
            )


def _never_printed(seen: Behaviour) -> str:
    return "" if any(probe.round_trip for probe in seen.legal) else "no configuration was printed"


THEOREM = Theorem("round-trip", counterexamples, has_custom_assembly, _never_printed)
