"""Lists the solutions of a formula with generated nested loops.

Asking Z3 for them one by one takes milliseconds each. Here each condition is tested in the outermost
loop that can decide it, and a field that an equation dictates is computed, not searched for.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from random import Random

from formal.logic.equations import Equation, equations
from formal.logic.evaluate import Code
from formal.logic.narrowing import WIDEST_RANGE, candidates
from formal.logic.space import Space
from formal.logic.terms import Config, Field, Term, Value, conjuncts, fields_of

_Run = Callable[[Sequence[Sequence[Value]], Callable[[], bool]], Iterator[Config]]


class _OutOfSteps(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Loop:
    """A loop over one field, or over none, and the conditions that it decides."""

    name: str | None
    equation: Equation | None
    conditions: tuple[Term, ...]

    @property
    def reads(self) -> set[str]:
        return set(self.equation.reads if self.equation else ()).union(*map(fields_of, self.conditions))

    def clauses(self, code: Code, metered: bool = False) -> list[str]:
        clauses: list[str] = []

        def add(clause: str) -> None:
            clauses.extend(f"for {name} in ({text},)" for name, text in code.assignments)
            code.assignments.clear()
            clauses.append(clause)

        if self.name is not None:
            variable = code.variables[self.name]
            values = f"all_{variable}"
            if self.equation:
                dictated = f"({code.expression(self.equation.value)},)"
                values = f"({values} if {code.expression(self.equation.waived)} else {dictated})"
            add(f"for {variable} in {values}{' if step()' if metered else ''}")
            if self.equation and self.equation.partial:
                add(f"if {variable} is not None")
        for condition in self.conditions:
            add(f"if {code.expression(condition)}")
        return clauses


class Listing:
    """The configurations of a space that satisfy a formula.

    An integer field with more than `widest` candidates is tried only at its probe values and at those in
    `extra`. Such fields are named in `sampled`; where that is empty, the listing is complete.
    """

    def __init__(
        self,
        space: Space,
        formula: Term,
        widest: int = WIDEST_RANGE,
        extra: Mapping[str, Sequence[Value]] | None = None,
    ) -> None:
        whole = formula & space.term
        self._fields = space.fields
        self._equations = equations(whole)
        self._conditions = [(part, frozenset(fields_of(part))) for part in dict.fromkeys(conjuncts(whole))]
        self.sampled: list[str] = []
        self.domains: dict[str, tuple[Value, ...]] = {}
        for field in space.fields:
            own = tuple(part for part, names in self._conditions if names <= {field.name})
            values = candidates(field, whole, own, widest)
            if values is None:
                values = tuple(dict.fromkeys([*field.values, *(extra or {}).get(field.name, ())]))
                if not self._is_dictated(field):
                    self.sampled.append(field.name)
            self.domains[field.name] = values
        self._loops = self._nest()
        self._compiled: dict[bool, _Run] = {}

    def __iter__(self) -> Iterator[Config]:
        return self._run(metered=False)(list(self.domains.values()), bool)

    def count(self) -> int:
        """How many solutions there are. Those that agree on what the inner loops read are counted together."""
        counts: dict[Config, int] = {(): 1}
        kept: list[str] = []
        for depth, loop in enumerate(self._loops):
            code = Code(self._fields)
            needed = set[str]().union(*(inner.reads for inner in self._loops[depth + 1 :]))
            before, kept = kept, [name for name in (*kept, loop.name) if name is not None and name in needed]
            given, key = ("".join(f"{code.variables[name]}, " for name in names) for names in (before, kept))
            domain = "_" if loop.name is None else f"all_{code.variables[loop.name]}"
            steps = f"((({key}), count) for ({given}), count in counts.items() {' '.join(loop.clauses(code))})"
            extend = code.define(f"def run(counts, {domain}):\n return {steps}")
            partial, counts = counts, defaultdict(int)
            for values, count in extend(partial, self.domains.get(loop.name or "")):
                counts[values] += count
        return sum(counts.values())

    def head(self, most: int, steps: int) -> list[Config] | None:
        """All solutions; None if there are more than `most`, or finding them takes more than `steps`."""
        found = self._take(list(self.domains.values()), most + 1, steps)
        return None if found is None or len(found) > most else found

    def draws(self, count: int, random: Random, steps: int = 20_000) -> list[Config]:
        """Up to `count` varied solutions."""
        domains = [list(values) for values in self.domains.values()]
        swaps = [(values, i, (i + 1).bit_length()) for values in domains for i in reversed(range(1, len(values)))]
        drawn: dict[Config, None] = {}
        misses = 0
        while len(drawn) < count and misses < 20 + len(drawn) // 4:
            _shuffle(swaps, random.getrandbits)
            found = self._take(domains, 1, steps)
            if found and found[0] not in drawn:
                drawn[found[0]] = None
            else:
                misses += 1
        return list(drawn)

    def _take(self, domains: Sequence[Sequence[Value]], most: int, steps: int) -> list[Config] | None:
        def exhausted() -> Iterator[bool]:
            raise _OutOfSteps
            yield

        step = itertools.chain(itertools.repeat(True, steps), exhausted()).__next__
        try:
            return list(itertools.islice(self._run(metered=True)(domains, step), most))
        except _OutOfSteps:
            return None

    def _is_dictated(self, field: Field) -> bool:
        return field.name in self._equations and self._equations[field.name].waived.op == "const"

    def _plan(self) -> list[str]:
        """Order the loops so that the condition which is cheapest to decide comes next."""
        width = {f.name: 1 if self._is_dictated(f) else len(self.domains[f.name]) for f in self._fields}
        order: dict[str, None] = {}

        def needs(names: frozenset[str]) -> dict[str, None]:
            needed: dict[str, None] = {}
            for name in sorted(names - order.keys(), key=lambda name: (width[name], name)):
                if name in self._equations:
                    needed |= needs(self._equations[name].reads)
                needed[name] = None
            return needed

        # A condition on one field is already reflected in its domain.
        waiting = {names for _, names in self._conditions if len(names) > 1}
        while waiting := {names for names in waiting if names - order.keys()}:
            options = (needs(names) for names in waiting)
            order |= min(options, key=lambda names: (prod(width[n] for n in names), list(names)))
        order |= needs(frozenset(width))
        return list(order)

    def _run(self, metered: bool) -> _Run:
        if metered not in self._compiled:
            self._compiled[metered] = self._compile(metered)
        return self._compiled[metered]

    def _compile(self, metered: bool) -> _Run:
        code = Code(self._fields)
        clauses = [clause for loop in self._loops for clause in loop.clauses(code, metered)]
        unpack = "".join(f"all_{variable}, " for variable in code.variables.values())
        run: _Run = code.define(
            f"def run(domains, step):\n ({unpack}) = domains\n return ({code.row} for _ in (0,) {' '.join(clauses)})"
        )
        return run

    def _nest(self) -> list[_Loop]:
        """Give each condition to the outermost loop that can decide it."""
        loops = [_Loop(None, None, tuple(condition for condition, names in self._conditions if not names))]
        assigned: set[str] = set()
        for name in self._plan():
            assigned.add(name)
            equation = self._equations.get(name)
            # The domain has settled the conditions on this field alone.
            settled = frozenset([name] if not equation and name not in self.sampled else [])
            due = (c for c, names in self._conditions if name in names and names <= assigned and names != settled)
            loops.append(_Loop(name, equation, tuple(due)))
        return loops


def _shuffle(swaps: Sequence[tuple[list[Value], int, int]], random_bits: Callable[[int], int]) -> None:
    """`Random.shuffle` of every domain in one loop, which takes a third of the time."""
    for values, i, bits in swaps:
        while (j := random_bits(bits)) > i:
            pass
        values[i], values[j] = values[j], values[i]
