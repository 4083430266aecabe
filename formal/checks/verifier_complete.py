"""The real verifier accepts each legal configuration that the release could lower.

`covers-table` finds a legal configuration for each table entry and `lowering-faithful` holds the output
to the map, so together they show that the real toolchain reaches each entry.
"""

from collections.abc import Iterator

from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault, Theorem
from formal.execute.diagnostics import normalised


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    for probe in seen.legal:
        if probe.verdict == "rejected" and seen.could_lower(probe.config):
            yield Fault(
                "legal-rejected",
                f"legal-rejected/{normalised(probe.message)}",
                "the verifier rejects a legal configuration that this release has an instruction for",
                probe,
                expected=seen.expected(probe.config).instruction or "accepted",
                got=probe.message,
                failure=probe.refusal,
            )


def _none_binding(seen: Behaviour) -> str:
    binding = any(seen.could_lower(probe.config) for probe in seen.legal)
    return "" if binding else "no legal configuration ran that the release is bound to take"


THEOREM = Theorem("verifier-complete", counterexamples, lambda model: model.is_specified, _none_binding)
