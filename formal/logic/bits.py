"""Terms for machine integers, which wrap around. A comparison of two is an ordinary condition."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from operator import is_not
from typing import Any, cast

from formal.logic.terms import Term


class Bits(Term):
    """A bit-vector. Division, shifts and comparisons are unsigned. A Python integer takes the other side's width."""

    __slots__ = ("width",)

    def __init__(self, op: str, width: int, args: tuple[Term, ...] = (), data: str = "") -> None:
        self.op, self.sort, self.args, self.data, self.width = op, "bits", args, data, width
        self.fields, self.optional = None, False

    __hash__ = Term.__hash__

    def apply(self, operator: str, other: Any) -> Bits:
        """One of SMT-LIB's binary operators, such as `bvsdiv`."""
        return Bits("apply", self.width, (self, self._like(other)), operator)

    def compare(self, operator: str, other: Any) -> Term:
        """One of SMT-LIB's comparisons, such as `bvslt`."""
        return Term("apply", "bool", (self, self._like(other)), operator)

    def _like(self, other: object) -> Bits:
        if isinstance(other, int):
            return constant(other, self.width)
        if not isinstance(other, Bits):
            raise TypeError("a run-time value combines with another or with an integer: write run.known(term)")
        if other.width != self.width:
            raise TypeError(f"a value of {self.width} bits meets one of {other.width}: write .resized(width)")
        return other

    def __eq__(self, other: Any) -> Term:  # type: ignore[override]
        return self.compare("=", other)

    def __le__(self, other: Any) -> Term:
        return self.compare("bvule", other)

    def __lt__(self, other: Any) -> Term:
        return self.compare("bvult", other)

    def __ge__(self, other: Any) -> Term:
        return self.compare("bvuge", other)

    def __gt__(self, other: Any) -> Term:
        return self.compare("bvugt", other)

    def __add__(self, other: Any) -> Bits:
        return self.apply("bvadd", other)

    def __sub__(self, other: Any) -> Bits:
        return self.apply("bvsub", other)

    def __rsub__(self, other: int) -> Bits:
        return self._like(other) - self

    def __mul__(self, other: Any) -> Bits:
        return self.apply("bvmul", other)

    def __floordiv__(self, other: Any) -> Bits:
        return self.apply("bvudiv", other)

    def __mod__(self, other: Any) -> Bits:
        return self.apply("bvurem", other)

    def __lshift__(self, other: Any) -> Bits:
        return self.apply("bvshl", other)

    def __rshift__(self, other: Any) -> Bits:
        return self.apply("bvlshr", other)

    def __and__(self, other: Any) -> Bits:
        return self.apply("bvand", other)

    def __or__(self, other: Any) -> Bits:
        return self.apply("bvor", other)

    def __xor__(self, other: Any) -> Bits:
        return self.apply("bvxor", other)

    __rand__, __ror__, __radd__, __rmul__ = __and__, __or__, __add__, __mul__

    def field(self, lowest: int, width: int) -> Bits:
        """`width` bits, from bit `lowest` up."""
        if not 0 <= lowest < lowest + width <= self.width:
            raise TypeError(f"a value of {self.width} bits has no {width} bits from bit {lowest} up")
        if self.data == "concat":
            # Lanes that are put into a vector one by one would otherwise nest as deep as there are many.
            start = lowest
            for piece in cast(Sequence[Bits], self.args[::-1]):
                if 0 <= start <= piece.width - width:
                    return piece.field(start, width)
                start -= piece.width
        operator = f"(_ extract {lowest + width - 1} {lowest})"
        return self if width == self.width else Bits("apply", width, (self,), operator)

    def resized(self, width: int, *, signed: bool = False) -> Bits:
        """Truncated or extended."""
        if width <= self.width:
            return self.field(0, width)
        return Bits("apply", width, (self,), f"(_ {'sign' if signed else 'zero'}_extend {width - self.width})")

    def fits(self, width: int, *, signed: bool = False) -> Term:
        """True where truncation to the width loses nothing."""
        return self.resized(width, signed=signed).resized(self.width, signed=signed) == self

    def split(self, width: int) -> list[Bits]:
        """Pieces of this width, the least significant first."""
        return [self.field(lowest, width) for lowest in range(0, self.width, width)]


@lru_cache(4096)
def constant(value: int, width: int) -> Bits:
    return Bits("literal", width, data=f"(_ bv{value % (1 << width)} {width})")


def free(name: str, width: int) -> Bits:
    """Any value. Two with one name and width are the same."""
    return Bits("free", width, data=f"|{name}:{width}|")


def packed(pieces: Sequence[Bits]) -> Bits:
    """The pieces side by side, the first in the least significant bits."""
    if len(pieces) == 1:
        return pieces[0]
    return Bits("apply", sum(piece.width for piece in pieces), tuple(reversed(pieces)), "concat")


def select(condition: Term, then: Bits, otherwise: Bits | int) -> Bits:
    return Bits("apply", then.width, (condition, then, then._like(otherwise)), "ite")


def bit(condition: Term) -> Bits:
    """A condition as an `i1`."""
    return select(condition, constant(1, 1), 0)


def with_opaque_products(term: Term) -> Term:
    """With an unknown function in place of each product of two variables. What holds of that holds of the product.

    A solver sees at once that equal factors give equal values, which takes it hours to see of two multipliers.
    """
    done: dict[Term, Term] = {}

    def rewrite(node: Term) -> Term:
        if node.args and node not in done:
            args = tuple(map(rewrite, node.args))
            if isinstance(node, Bits) and node.data == "bvmul" and all(arg.op != "literal" for arg in args):
                done[node] = Bits("function", node.width, tuple(sorted(args, key=lambda a: a.op == "free")), "product")
            elif any(map(is_not, args, node.args)):
                done[node] = copy(node)
                done[node].args = args
            else:
                done[node] = node
        return done.get(node, node)

    return rewrite(term)
