"""Terms as SMT-LIB text. Names are numbered, because Z3's strings are far too slow."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from formal.logic.terms import ABSENT, Config, Field, Term, Value, possible

_LONGEST_INLINE = 80
_MOST_CASES = 16


class Question(NamedTuple):
    """Whether the assertions can all hold, and the solver's answer: `sat`, `unsat` or `unknown`."""

    assertions: tuple[Term, ...]
    answer: str


def benchmark(title: str, questions: Sequence[Question]) -> str:
    """A whole SMT-LIB file that asks the questions in turn."""
    script = Script()
    checks = []
    for question in questions:
        assertions = [f"(assert {script.text(term)})" for term in question.assertions]
        checks += ["", "(push 1)", *assertions, f"(set-info :status {question.answer})", "(check-sat)", "(pop 1)"]
    legend = [f"  {number}: {json.dumps(name)}" for name, number in script.symbols.items()]
    comments = [*title.splitlines(), f"An absent value is {ABSENT}. Names are numbered:", *legend]
    head = ["(set-info :smt-lib-version 2.6)", "(set-logic ALL)"]
    return "\n".join([*(f"; {line}" for line in comments), *head, *script.preamble, *checks, ""])


class Script:
    """Translates terms, and collects the declarations and definitions that they need."""

    def __init__(self) -> None:
        self.preamble: list[str] = []
        self.symbols: dict[str, int] = {}
        self._declared: set[str] = set()
        self._defined: dict[str, str] = {}
        self._done: dict[int, tuple[Term, str]] = {}

    def text(self, term: Term) -> str:
        if id(term) not in self._done:
            text = self._translate(term)
            if len(text) > _LONGEST_INLINE:
                if text not in self._defined:
                    self._defined[text] = f"t{len(self._defined)}"
                    self.preamble.append(f"(define-fun {self._defined[text]} () {_sort(term.sort)} {text})")
                text = self._defined[text]
            self._done[id(term)] = term, text
        return self._done[id(term)][1]

    def variable(self, field: Field) -> str:
        name = f"|${field.name}|"
        if name not in self._declared:
            self._declared.add(name)
            self.preamble.append(f"(declare-const {name} {_sort(field.sort)})")
        return name

    def decode(self, field: Field, text: str) -> Value:
        """The value that the solver printed for a field."""
        if field.sort == "bool":
            return text == "true"
        number = int(text.strip("()").replace(" ", ""))
        if number == ABSENT:
            return None
        return number if field.sort == "int" else list(self.symbols)[number]

    def _literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, str):
            return str(self.symbols.setdefault(value, len(self.symbols)))
        number = ABSENT if value is None else value
        return str(number) if number >= 0 else f"(- {-number})"

    def _translate(self, term: Term) -> str:
        if term.op == "const":
            return self._literal(term.data)
        if term.op == "var":
            return self.variable(term.data)
        args = [self.text(arg) for arg in term.args]
        if term.op == "among":
            return self._among(args, list(term.data))
        if term.op == "lookup":
            rows_by_value: dict[Value, list[Config]] = {}
            for row, value in term.data.items():
                rows_by_value.setdefault(value, []).append(row)
            cases = [(self._among(args[:-1], rows), self._literal(v)) for v, rows in rows_by_value.items()]
            return _cases(cases, args[-1])
        if term.op in ("*", "div", "mod") and term.args[1].op != "const":
            return self._by_cases(term, args)
        return f"({term.op} {' '.join(args)})"

    def _by_cases(self, term: Term, args: list[str]) -> str:
        """Split on an operand that has few values, which keeps the arithmetic linear."""
        for side in (1, 0) if term.op == "*" else (1,):
            values = possible(term.args[side])
            if values is not None and len(values) <= _MOST_CASES:
                cases = [
                    (f"(= {args[side]} {literal})", f"({term.op} {args[1 - side]} {literal})")
                    for literal in map(self._literal, values)
                ]
                return _cases(cases[:-1], cases[-1][1])
        return f"({term.op} {' '.join(args)})"

    def _among(self, keys: list[str], rows: list[Config]) -> str:
        return _join(
            "or",
            [_join("and", [f"(= {k} {self._literal(v)})" for k, v in zip(keys, row, strict=True)]) for row in rows],
        )


def _sort(sort: str) -> str:
    return "Bool" if sort == "bool" else "Int"


def _join(op: str, parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({op} {' '.join(parts)})"


def _cases(cases: list[tuple[str, str]], default: str) -> str:
    return "".join(f"(ite {test} {value} " for test, value in cases) + default + ")" * len(cases)
