"""Traces sums and products of a function's parameters, to see in which order indices make up an address."""

from collections.abc import Iterable, Sequence
from math import inf

from formal.ir.signature import Parameter

# In place of `COMPUTED`, in a trace.
TRANSPOSED = "an address with its indices in another order"


class Offsets:
    """For each value, the factor of each parameter in it. A factor that is not a constant counts as infinite."""

    def __init__(self, parameters: Iterable[str]) -> None:
        self._factors: dict[str, dict[int, float]] = {name: {position: 1} for position, name in enumerate(parameters)}

    def sum(self, name: str, terms: Iterable[str]) -> None:
        self._factors[name] = {p: factor for term in terms for p, factor in self._factors.get(term, {}).items()}

    def product(self, name: str, terms: Iterable[str], constant: int | None) -> None:
        self.sum(name, terms)
        scale = inf if constant is None else float(abs(constant))
        self._factors[name] = {position: factor * scale for position, factor in self._factors[name].items()}

    def is_transposed(self, name: str, parameters: Sequence[Parameter]) -> bool:
        """In a memref with no layout of its own, no index has a larger factor than the one before it."""
        factors = [factor for _, factor in sorted(self._factors.get(name, {}).items())]
        has_layout = any("strided<" in parameter.type or "affine_map<" in parameter.type for parameter in parameters)
        return not has_layout and factors != sorted(factors, reverse=True)
