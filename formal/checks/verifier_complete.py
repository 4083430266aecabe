"""The real verifier accepts each legal configuration that the release could lower.

`covers-table` finds a legal configuration for each table entry and `lowering-faithful` holds the output
to the map, so together they show that the real toolchain reaches each entry.
"""

from collections.abc import Iterator

from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.execute.diagnostics import normalised
from formal.lang.derivation import is_derived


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
            )


THEOREM = Theorem("verifier-complete", counterexamples, lambda model: not is_derived(model))
