"""A legal configuration of a higher op maps to a legal one of the lower."""

from collections.abc import Iterator

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.logic.terms import all_of


def counterexamples(spec: Specification) -> Iterator[Fault]:
    lower = spec.model.refinement
    assert lower is not None
    with spec.assuming(spec.model.legal):
        if spec.counterexample(all_of(rule.term for rule in lower.rules)) is None:
            return
        for rule in lower.rules:
            if (config := spec.counterexample(rule.term)) is not None:
                yield Fault(
                    "inconsistent-model",
                    f"refines/{rule.name}",
                    f"a legal configuration maps to a {lower.op} that breaks the rule {rule.name}",
                    expected=rule.text,
                    citation=str(rule.citation),
                    config=config,
                )


THEOREM = Theorem("refines", counterexamples, lambda model: model.refinement is not None)
