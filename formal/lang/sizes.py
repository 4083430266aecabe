"""Fragment sizes, derived with sympy from how a matrix is spread over threads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, mul
from typing import Any

from formal.logic.terms import Term, choose, lift


@dataclass(frozen=True, eq=False)
class Size:
    """A count, the simplified formula that it comes from, and the terms that the formula's letters stand for."""

    count: Term
    formula: str
    inputs: dict[str, Term]


def derive(formula: Callable[..., Any], **inputs: Term | int) -> Size:
    """Simplify `formula`, a function of the inputs by name. The count is rounded down, and at least 1."""
    import sympy  # Slow to import, and many commands never get here.

    terms = {name: value for name, value in inputs.items() if isinstance(value, Term)}
    expression = formula(
        **{name: sympy.Symbol(name) if name in terms else sympy.Integer(inputs[name]) for name in inputs}
    )

    def as_term(node: Any) -> Term:
        if node.is_Symbol:
            return terms[node.name]
        if node.is_Integer:
            return lift(int(node))
        if node.is_Pow:
            return reduce(mul, [as_term(node.base)] * int(node.exp))
        # Plain fields first: a product of two of them is shared by every case of the other factors.
        factors = sorted(map(as_term, node.args), key=lambda term: term.op != "var")
        return reduce(add if node.is_Add else mul, factors)

    numerator, denominator = map(as_term, expression.as_numer_denom())
    count = numerator // denominator
    return Size(choose(count >= 1, count, 1), str(expression), terms)


class size(cached_property[Size]):
    """Marks a method that derives a size, so that explanations can show it."""
