"""What Z3 proves, one file for each theorem."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.logic.smtlib import Question
from formal.logic.solver import Undecided
from formal.proofs import (
    covers_table,
    lowering_injective,
    lowering_total,
    refines,
    rules_independent,
    satisfiable,
)

PROVED = (
    satisfiable.THEOREM,
    rules_independent.THEOREM,
    lowering_total.THEOREM,
    lowering_injective.THEOREM,
    covers_table.THEOREM,
    refines.THEOREM,
)


class Proof(NamedTuple):
    theorem: Theorem[Specification]
    status: Literal["proved", "refuted", "skipped", "unknown"]
    # Why it is skipped or unknown.
    reason: str = ""
    faults: tuple[Fault, ...] = ()
    # What Z3 was asked, if it is proved.
    questions: tuple[Question, ...] = ()


def prove(spec: Specification) -> Iterator[Proof]:
    """The verdict on each theorem. One that leaves Z3 nothing to answer is left out."""
    for theorem in (theorem for theorem in PROVED if theorem.applies(spec.model)):
        spec.questions.clear()
        try:
            faults = list(theorem.counterexamples(spec))
            standing = faults and _without_drift(theorem, spec, faults)
        except Undecided as error:
            yield Proof(theorem, "unknown", str(error))
            continue
        if standing:
            yield Proof(theorem, "refuted", faults=tuple(standing))
        elif faults:
            yield Proof(theorem, "skipped", f"{spec.model.name} has drifted, so that {faults[0].summary}")
        elif spec.questions:
            yield Proof(theorem, "proved", questions=tuple(spec.questions))


def _without_drift(theorem: Theorem[Specification], spec: Specification, faults: list[Fault]) -> list[Fault]:
    """The faults that the model has in the newest shipped release too."""
    if (shipped := spec.before_drift()) is None or not theorem.applies(shipped.model):
        return faults
    there = {(fault.group, fault.entry) for fault in theorem.counterexamples(shipped)}
    return [fault for fault in faults if (fault.group, fault.entry) in there]
