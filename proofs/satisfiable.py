"""Some configuration is legal."""

from collections.abc import Iterator

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.logic.terms import all_of


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model = spec.model
    with spec.assuming(model.space.term):
        if not spec.is_possible(all_of(rule.term for rule in model.rules)):
            yield Fault("inconsistent-model", "satisfiable", "the rules contradict each other: nothing is legal")


THEOREM = Theorem("satisfiable", counterexamples, lambda model: bool(model.rules))
