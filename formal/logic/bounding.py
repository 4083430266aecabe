"""A listing that leaves no solution out. Where a formula's shape does not bound an integer, Z3 does."""

from formal.errors import UsageError
from formal.logic.listing import Listing
from formal.logic.narrowing import WIDEST_RANGE
from formal.logic.optimum import least
from formal.logic.solver import Solver
from formal.logic.space import Space
from formal.logic.terms import Field, Term, Value, all_of, lift, variable

# So many values are found one by one, however far apart they lie.
_FEW = 64


def complete_listing(space: Space, formula: Term) -> Listing:
    """All solutions. Raises a `UsageError` that asks for a bound if an integer has too wide a range."""
    listing = Listing(space, formula)
    if not listing.sampled:
        return listing
    solver = Solver()
    with solver.assuming(formula & space.term):
        bounds = {name: _bound(solver, space.field(name)) for name in listing.sampled}
    if wide := [name for name, bound in bounds.items() if bound is None]:
        example = " and ".join(f"{name} in (8, 16)" for name in wide)
        raise UsageError(
            f"the space is infinite or too large to list: there are more than {WIDEST_RANGE:,} values of"
            f" {', '.join(wide)}. Give a bound, as in --where '{example}'."
        )
    # A range includes both its ends, and perhaps the absent value.
    return Listing(space, formula & all_of(bounds.values()), widest=WIDEST_RANGE + 2)


def _bound(solver: Solver, field: Field) -> Term | None:
    """A condition on the field alone that all solutions meet; None if it has too wide a range."""
    term = variable(field)
    seen: list[Value] = []
    while len(seen) <= _FEW:
        found = solver.find(~term.one_of(*seen), [field])
        if found is None:
            return term.one_of(*seen)
        seen.append(found[0])
    middle = next(value for value in seen if isinstance(value, int))
    reach = []
    for distance in (lift(middle) - term, term - middle):
        with solver.assuming(term.given):
            if solver.find(distance > WIDEST_RANGE) is not None:
                return None
            shortfall = least(solver, lift(WIDEST_RANGE) - distance, 0, WIDEST_RANGE) or 0
        reach.append(WIDEST_RANGE - shortfall)
    if sum(reach) > WIDEST_RANGE:
        return None
    return term.between(middle - reach[0], middle + reach[1]) | ~term.given
