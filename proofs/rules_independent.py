"""Each rule alone rejects some configuration."""

from collections.abc import Iterator

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.lang.model import Rule
from formal.logic.terms import all_of, fields_of


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model = spec.model
    with spec.assuming(model.space.term):
        for rule in model.rules:
            alone = all_of(~other.term if other is rule else other.term for other in model.rules)
            if not _about_what_is_absent(spec, rule) and not spec.is_possible(alone):
                yield Fault(
                    "inconsistent-model",
                    f"rules-independent/{rule.name}",
                    f"the rule {rule.name} rejects nothing that the other rules allow",
                    config=spec.counterexample(rule.term),
                )


def _about_what_is_absent(spec: Specification, rule: Rule) -> bool:
    """A rule about an attribute or a case that this release lacks cannot be broken in it."""
    fields = fields_of(rule.term).values()
    lacking = not fields or any(len(field.values) == 1 for field in fields)
    return lacking and spec.solver.find(~rule.term) is None


THEOREM = Theorem("rules-independent", counterexamples, lambda model: bool(model.rules))
