"""Some configuration is legal."""

from collections.abc import Iterator

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem


def counterexamples(spec: Specification) -> Iterator[Fault]:
    if spec.solver.find(spec.model.legal) is None:
        yield Fault("inconsistent-model", "satisfiable", "the rules contradict each other: nothing is legal")


THEOREM = Theorem("satisfiable", counterexamples, lambda model: bool(model.rules))
