"""Configurations that a model's rules single out, with no tool asked."""

from collections.abc import Iterator
from functools import cached_property
from random import Random

from formal.generate.effort import Effort
from formal.generate.variety import varied
from formal.lang.model import Model
from formal.logic.listing import Listing
from formal.logic.nearest import Completions
from formal.logic.solver import Solver
from formal.logic.space import Space
from formal.logic.terms import Config, Term, Value, all_of

STEPS = 1_000_000
# An integer with more values than this is tried only at its boundaries.
WIDEST_LISTED = 64
# So many legal configurations are listed, to find those of each instruction.
_MOST_SORTED = 5_000

Values = dict[str, tuple[Value, ...]]


class Listings:
    def __init__(self, model: Model, space: Space, effort: Effort) -> None:
        self._model, self._space, self._effort = model, space, effort

    def random(self, purpose: object) -> Random:
        """Each choice has its own numbers, so that a change in one leaves the others as they are."""
        return Random(f"{self._model.name} {purpose}")

    def of(self, formula: Term, extra: Values | None = None, widest: int = WIDEST_LISTED) -> Listing:
        return Listing(self._space, formula, widest, extra)

    def draws(self, formula: Term, count: int, extra: Values | None = None) -> list[Config]:
        """Varied solutions, mostly of those that no release may refuse: a refusal of the others shows nothing."""
        optional, random = self._model.may_reject, self.random(count)
        binding = [] if optional.op == "const" else self.of(formula & ~optional, extra).draws(count, random)
        binding = binding[: count * 3 // 4]
        return list(dict.fromkeys([*binding, *self.of(formula, extra).draws(count - len(binding), random)]))

    def solved(self, formula: Term) -> list[Config]:
        """Z3's example, for a formula whose solutions lie away from the probe values."""
        found = Solver().find(all_of([formula, self._space.term]), self._space.fields)
        return [] if found is None else [found]

    @cached_property
    def legal(self) -> tuple[list[Config], int]:
        """The legal configurations to search around, and how many at the front represent all."""
        fields, legal = self._space.fields, self._model.legal
        found = self.of(legal).head(self._effort.legal, STEPS)
        if found is None and self._effort.by_instruction:
            found = self._of_each_instruction()
        if found is None:
            found = varied(fields, self.draws(legal, 4 * self._effort.legal_sample))[0][: self._effort.legal_sample]
        return varied(fields, found or self.solved(legal))

    def _of_each_instruction(self) -> list[Config]:
        """One with each instruction and set of targets, then one with each value; and those around the minimal one."""
        model, most = self._model, self._effort.legal_sample
        many = self.of(model.legal).head(_MOST_SORTED, 10 * STEPS) or self.draws(model.legal, 8 * most)
        ordered = varied(self._space.fields, many)[0]
        # Several types of the first operand may share an instruction, and a lowering tells them apart.
        first = [at[0] for operand in model.operands[:1] if len(at := model.positions[operand.name]) == 1]
        each = {(model.expected(c).instruction, model.targets(c), *(c[i] for i in first)): c for c in reversed(ordered)}
        named = [position for position, field in enumerate(self._space.fields) if field.sort != "int"]
        values = {(position, config[position]): config for config in reversed(ordered) for position in named}
        needed = list(dict.fromkeys([*each.values(), *values.values()]))
        sample = list(dict.fromkeys([*needed, *ordered]))[: max(most, len(needed))]
        return list(dict.fromkeys([*self._around_the_minimal(), *sample]))

    def _around_the_minimal(self) -> Iterator[Config]:
        """With one field changed, so that a fault shows by itself. Constant operands, which fold, get the same."""
        model, space = self._model, self._space
        constants = (operand.types.value.data for operand in model.operands if operand.types.value.op == "var")
        for given in ({}, *({field.name: field.values[1]} for field in constants)):
            minimal = Completions(space, given).least_broken([model.legal & ~model.may_reject])
            for position, field in enumerate(space.fields if minimal else ()):
                values = field.values if field.sort != "int" or not given else ()
                changed = ((*minimal[:position], value, *minimal[position + 1 :]) for value in values if minimal)
                yield from (config for config in changed if space.contains(config) and not model.broken(config))

    @cached_property
    def further_legal(self) -> list[Config]:
        """All legal configurations, or a larger sample than the one that is searched around."""
        if self._effort.by_instruction:
            return []
        effort, listing = self._effort, self.of(self._model.legal)
        found = listing.head(effort.further_infinite if listing.sampled else effort.further_finite, 10 * STEPS)
        return self.draws(self._model.legal, effort.further_sample) if found is None else found

    @cached_property
    def probe_values(self) -> Values:
        """Each field's probe values, and the least and the greatest that are legal."""
        values = {field.name: field.values for field in self._space.fields}
        for field, column in zip(self._space.fields, zip(*self.legal[0], strict=True), strict=False):
            if field.sort == "int" and (numbers := [value for value in column if isinstance(value, int)]):
                values[field.name] = tuple(dict.fromkeys([*field.values, min(numbers), max(numbers)]))
        return values
