"""Mutates each rule of a model, and holds the mutated model to the shipped record."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import msgspec

from formal.checking.judge import judge
from formal.findings.known import KnownFindings
from formal.lang.model import Model, Rule
from formal.logic.solver import Solver
from formal.logic.terms import fields_of, variable
from formal.logic.where import spell
from formal.search.guided import Extent
from mutants.subject import Subject

Verdict = Literal["new finding", "known finding lost", "unnoticed", "changes nothing"]


class RuleOutcome(msgspec.Struct, frozen=True):
    name: str
    kind: str
    description: str
    verdict: Verdict


def rule_trial(subject: Subject) -> tuple[RuleOutcome, ...]:
    model, solver = subject.model, Solver()
    stock = _findings(subject, model)

    def verdict(mutated: Model) -> Verdict:
        if solver.find((model.legal & ~mutated.legal) | (mutated.legal & ~model.legal)) is None:
            return "changes nothing"
        found = _findings(subject, mutated)
        if any(not known for _, known in found - stock):
            return "new finding"
        return "known finding lost" if stock - found else "unnoticed"

    return tuple(
        RuleOutcome(f"{model.key}:{rule.name}", kind, description, verdict(_with(model, rule, mutated)))
        for rule in model.rules
        for kind, description, mutated in _mutations(subject, rule)
    )


def _mutations(subject: Subject, rule: Rule) -> Iterator[tuple[str, str, Rule | None]]:
    """A rule is tightened to refuse a legal value of a field that it reads, or negated if no such field varies."""
    yield "dropped", "dropped", None
    fields, random = subject.model.space.fields, subject.random(rule.name)
    if read := [position for position in subject.varying if fields[position].name in fields_of(rule.term)]:
        position = random.choice(read)
        field, value = fields[position], random.choice(subject.legal)[position]
        tightened = replace(rule, term=rule.term & ~variable(field).one_of(value))
        yield "tightened", f"also refuses {field.name} == {spell(value)}", tightened
    else:
        yield "negated", "negated", replace(rule, term=~rule.term)


def _with(model: Model, rule: Rule, mutated: Rule | None) -> Model:
    return replace(model, rules=tuple(filter(None, (mutated if own is rule else own for own in model.rules))))


def _findings(subject: Subject, model: Model) -> set[tuple[str, bool]]:
    judgement = judge(model, subject.record, KnownFindings.of_release(subject.record.release), Extent())
    return {(finding.id, finding.known) for finding in judgement.findings}
