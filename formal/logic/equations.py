"""Fields whose value a constraint dictates: `field == …`, perhaps under a condition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from formal.logic.evaluate import evaluator
from formal.logic.terms import Config, Field, Term, any_of, choose, conjuncts, fields_of, substitution, variable


@dataclass(frozen=True, eq=False)
class Equation:
    """Unless `waived` holds, the field must equal `value`."""

    value: Term
    waived: Term
    reads: frozenset[str]
    # The value can be absent and the field cannot, and then nothing meets the equation.
    partial: bool


def equations(formula: Term) -> dict[str, Equation]:
    """At most one equation a field, free of cycles, each after the ones that it reads."""
    found: dict[str, Equation] = {}

    def depends_on(names: frozenset[str], name: str) -> bool:
        return name in names or any(depends_on(found[n].reads, name) for n in names if n in found)

    for part in conjuncts(formula):
        *excuses, claim = part.args if part.op == "or" else (part,)
        waived = any_of(excuses)
        for equality in conjuncts(claim):
            if equality.op != "=" or equality.args[0].op != "var":
                continue
            name, value = equality.args[0].data.name, equality.args[1]
            reads = frozenset([*fields_of(value), *fields_of(waived)])
            if name not in found and not depends_on(reads, name):
                found[name] = Equation(value, waived, reads, value.optional and not equality.args[0].optional)

    ordered: dict[str, Equation] = {}

    def place(name: str) -> None:
        if name in found and name not in ordered:
            for read in sorted(found[name].reads):
                place(read)
            ordered[name] = found[name]

    for name in found:
        place(name)
    return ordered


def repairer(fields: Sequence[Field], known: dict[str, Equation], changed: str) -> Callable[[Config], Config] | None:
    """A function that recomputes the fields which follow from `changed`; None if there are none."""
    variables = {field.name: variable(field) for field in fields}
    updated: dict[str, Term] = {}
    for name, equation in known.items():
        if name != changed and equation.reads & {changed, *updated}:
            kept = equation.waived | (equation.partial and ~equation.value.given)
            updated[name] = substitution(updated)(choose(kept, variables[name], equation.value))
    return evaluator(fields, list((variables | updated).values())) if updated else None
