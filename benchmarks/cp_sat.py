"""A formula as a model for OR-tools CP-SAT, the peer in listing."""

from collections.abc import Callable
from itertools import product
from typing import Any

from ortools.sat.python import cp_model

from formal.logic.bounding import complete_listing
from formal.logic.space import Space
from formal.logic.terms import ARITHMETIC, Term, Value, conjuncts


class Translation:
    """A formula as a CP-SAT model. Each term is a variable that the fields determine, so solutions map one to one."""

    def __init__(self, space: Space, formula: Term) -> None:
        self.model = cp_model.CpModel()
        self._codes: dict[Value, int] = {}
        self._done: dict[int, tuple[Term, Any]] = {}
        self._values: dict[int, set[int]] = {}
        domains = complete_listing(space, formula).domains
        self._fields = {}
        for field in space.fields:
            high = field.high if field.sort == "int" and field.low == 0 else None
            values = range(high + 1) if high is not None else map(self._code, domains[field.name])
            self._fields[field.name] = self._variable(set(values))
        for part in conjuncts(formula):
            self.model.add(self._term(part) == 1)

    def _code(self, value: Value) -> int:
        return int(value) if isinstance(value, int) else self._codes.setdefault(value, -1 - len(self._codes))

    def _variable(self, values: set[int]) -> Any:
        made = self.model.new_int_var_from_domain(cp_model.Domain.from_values(sorted(values)), "")
        self._values[made.index] = values
        return made

    def _term(self, term: Term) -> Any:
        if id(term) not in self._done:
            self._done[id(term)] = term, self._translate(term)
        return self._done[id(term)][1]

    def _translate(self, term: Term) -> Any:
        if term.op == "const":
            return self._variable({self._code(term.data)})
        if term.op == "var":
            return self._fields[term.data.name]
        model, args = self.model, [self._term(arg) for arg in term.args]
        if term.op in ("among", "lookup"):
            return self._table(term, args)
        if term.op == "ite":
            result = self._variable(self._values[args[1].index] | self._values[args[2].index])
            model.add(result == args[1]).only_enforce_if(args[0])
            model.add(result == args[2]).only_enforce_if(~args[0])
            return result
        if term.op in ARITHMETIC:
            pairs = product(*(self._values[arg.index] for arg in args))
            result = self._variable({ARITHMETIC[term.op](a, b) for a, b in pairs})
            match term.op:
                case "*":
                    model.add_multiplication_equality(result, args)
                case "div":
                    model.add_division_equality(result, *args)
                case "mod":
                    model.add_modulo_equality(result, *args)
                case _:
                    model.add(result == ARITHMETIC[term.op](*args))
            return result
        conditions: dict[str, Callable[[], tuple[Any, Any]]] = {
            "not": lambda: (args[0] == 0, args[0] == 1),
            "and": lambda: (sum(args) == len(args), sum(args) < len(args)),
            "or": lambda: (sum(args) >= 1, sum(args) == 0),
            "=": lambda: (args[0] == args[1], args[0] != args[1]),
            "<=": lambda: (args[0] <= args[1], args[0] > args[1]),
        }
        holds, fails = conditions[term.op]()
        truth = self._variable({0, 1})
        model.add(holds).only_enforce_if(truth)
        model.add(fails).only_enforce_if(~truth)
        return truth

    def _table(self, term: Term, args: list[Any]) -> Any:
        is_lookup = term.op == "lookup"
        table = term.data if is_lookup else dict.fromkeys(term.data, True)
        coded = {tuple(map(self._code, row)): self._code(value) for row, value in table.items()}
        inputs = list({arg.index: arg for arg in args}.values())
        rows = []
        for row in product(*(sorted(self._values[arg.index]) for arg in inputs)):
            at = {arg.index: value for arg, value in zip(inputs, row, strict=True)}
            values = tuple(at[arg.index] for arg in args)
            rows.append((*row, coded.get(values[:-1], values[-1]) if is_lookup else coded.get(values, 0)))
        result = self._variable({row[-1] for row in rows} if is_lookup else {0, 1})
        self.model.add_allowed_assignments([*inputs, result], rows)
        return result


class Counter(cp_model.CpSolverSolutionCallback):  # type: ignore[misc]
    count = 0

    def on_solution_callback(self) -> None:
        self.count += 1


def count_solutions(model: cp_model.CpModel) -> int:
    solver, counter = cp_model.CpSolver(), Counter()
    solver.parameters.enumerate_all_solutions = True
    solver.parameters.num_workers = 1
    solver.solve(model, counter)
    return counter.count
