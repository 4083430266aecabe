"""Mutates each rule of a model, and holds the mutated model to the shipped record."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import msgspec

from formal.api._judge import Judgement, judge
from formal.api._judge import Subject as Judged
from formal.checks.specification import Specification
from formal.generate.effort import Extent
from formal.lang.model import Model, Rule
from formal.logic.solver import Solver
from formal.logic.terms import fields_of, variable
from formal.logic.where import spell
from formal.records.reference import Reference
from mutants.subject import Subject

Verdict = Literal["new finding", "known findings change", "more unsupported", "unnoticed", "changes nothing"]


class RuleOutcome(msgspec.Struct, frozen=True):
    name: str
    kind: str
    description: str
    verdict: Verdict


def rule_trial(subject: Subject) -> tuple[RuleOutcome, ...]:
    model, solver = subject.model, Solver()
    stock = _judged(subject, model)

    def verdict(mutated: Model) -> Verdict:
        if solver.find((model.legal & ~mutated.legal) | (mutated.legal & ~model.legal)) is None:
            return "changes nothing"
        found = _judged(subject, mutated)
        if _new(found) - _new(stock):
            return "new finding"
        if _counts(found) != _counts(stock):
            return "known findings change"
        return "more unsupported" if found.report.unsupported > stock.report.unsupported else "unnoticed"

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


def _judged(subject: Subject, model: Model) -> Judgement:
    record = subject.record
    [observations] = record.observe({model: ()}, Extent())
    recorded = Reference(record).of(model, [model.definition.name])
    return judge(Judged(Specification.of(model, record), model, recorded, (), (), (), True), record, observations, "")


def _new(judgement: Judgement) -> set[str]:
    return {finding.id for finding in judgement.findings if not finding.known}


def _counts(judgement: Judgement) -> dict[str, int]:
    return {finding.id: finding.count for finding in judgement.findings}
