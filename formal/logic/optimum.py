"""The least value that a term takes among the solutions of a formula."""

from formal.logic.solver import Solver
from formal.logic.terms import Term


def least(solver: Solver, term: Term, low: int, high: int) -> int | None:
    """The least `bound` from `low` to `high` for which `term <= bound` has a solution; None if none has.

    Steps double from `low`, since the answer is mostly near it.
    """
    if solver.find(term <= high) is None:
        return None
    step = 1
    while low < high:
        middle = min(low + step - 1, (low + high) // 2)
        if solver.find(term <= middle) is None:
            low, step = middle + 1, step * 2
        else:
            high = middle
    return low
