"""Fragment sizes, derived from how a matrix is spread over threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from operator import mul
from typing import Any

from formal.logic.terms import Term, choose, lift


@dataclass(frozen=True, eq=False)
class Size:
    """A count, and the formula and the values that it comes from."""

    count: Term
    _formula: Callable[..., Any]
    _values: Mapping[str, Term | int]

    @property
    def inputs(self) -> dict[str, Term]:
        """The terms that the formula's letters stand for."""
        return {name: value for name, value in self._values.items() if isinstance(value, Term)}

    @cached_property
    def formula(self) -> str:
        """The formula, simplified."""
        import sympy  # Slow to import, and only explanations get here.

        letters = {n: sympy.Symbol(n) if isinstance(v, Term) else sympy.Integer(v) for n, v in self._values.items()}
        return str(self._formula(**letters))


def derive(formula: Callable[..., Any], **inputs: Term | int) -> Size:
    """The value of `formula`, a function of the inputs by name, computed exactly: rounded down, and at least 1."""
    exact = _product(formula(**{name: _product(value) for name, value in inputs.items()}))
    count = exact.numerator // exact.denominator.numerator
    return Size(choose(count >= 1, count, 1), formula, inputs)


class size(cached_property[Size]):
    """Marks a method that derives a size, so that explanations can show it."""


@dataclass(frozen=True)
class _Product:
    """A rational number times powers of terms. Division is exact, and equal factors cancel."""

    number: Fraction
    powers: Mapping[Term, int]

    @property
    def numerator(self) -> Term:
        # Single fields first: a product of two of them is shared by every case of the other factors.
        factors = [term for term, power in self.powers.items() for _ in range(power)]
        factors += [lift(self.number.numerator)] * (self.number.numerator != 1 or not factors)
        return reduce(mul, sorted(factors, key=lambda term: (term.op != "var", term.op != "const")))

    @property
    def denominator(self) -> _Product:
        return _Product(Fraction(self.number.denominator), {term: -n for term, n in self.powers.items() if n < 0})

    def __pow__(self, exponent: int) -> _Product:
        return _Product(self.number**exponent, {term: power * exponent for term, power in self.powers.items()})

    def __mul__(self, other: _Product | int) -> _Product:
        powers = Counter(self.powers)
        powers.update((other := _product(other)).powers)
        return _Product(self.number * other.number, powers)

    def __add__(self, other: _Product | int) -> _Product:
        common = self.denominator * (other := _product(other)).denominator
        return _product((self * common).numerator + (other * common).numerator) / common

    def __truediv__(self, other: _Product | int) -> _Product:
        return self * _product(other) ** -1

    def __rtruediv__(self, other: int) -> _Product:
        return self**-1 * other

    def __neg__(self) -> _Product:
        return self * -1

    def __sub__(self, other: _Product | int) -> _Product:
        return self + -other

    def __rsub__(self, other: int) -> _Product:
        return -self + other

    __rmul__, __radd__ = __mul__, __add__


def _product(value: _Product | Term | int) -> _Product:
    if isinstance(value, _Product):
        return value
    return _Product(Fraction(1), {value: 1}) if isinstance(value, Term) else _Product(Fraction(value), {})
