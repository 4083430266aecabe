"""The `--where` language: comparisons, `in`, `and`, `or` and `not`. It is parsed, never evaluated."""

import json
import operator
import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, NoReturn

from formal.errors import UsageError, did_you_mean
from formal.logic.space import Space
from formal.logic.terms import Field, Term, Value, all_of, any_of, lift, variable

LONGEST = 200_000
DEEPEST = 50
# Each one stands for all of a model's rules.
MOST_BROKEN = 50
# `broken == a+b` holds where rules a and b are broken, and no others.
BROKEN = "broken"

_WORD = r"[A-Za-z_][\w.+]*"
# A condition that is copied from a web page may have no-break spaces.
_SPACE = r"[\s\xa0]*"
_TOKEN = re.compile(
    rf"""{_SPACE}(-?\d{{1,20}}(?!\w)|{_WORD}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[=!<>]=|[=<>()\[\],]|\Z)""",
    re.ASCII,
)
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "null": None}
_KEYWORDS = {"and", "or", "not", "in", BROKEN, *_CONSTANTS}
_COMPARISONS: dict[str, Callable[[Any, Any], Term]] = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def spell(value: Value, reserved: Collection[str] = ()) -> str:
    """A value as the language writes it."""
    bare = isinstance(value, str) and re.fullmatch(_WORD, value, re.ASCII)
    return str(value) if bare and value not in _KEYWORDS and value not in reserved else json.dumps(value)


def unquoted(value: Value, absent: str) -> str:
    """A value as a table shows it."""
    return absent if value is None else value if isinstance(value, str) else spell(value)


def parse_value(field: Field, text: str) -> Value:
    """A field's value from its text, checked against the field's domain."""
    value = _literal(field, text)
    if field.sort == "int" and type(value) is int:
        return value
    if any(value == known and type(value) is type(known) for known in field.values):
        return value
    if field.sort == "int":
        raise UsageError(f"{field.name} takes an integer, not {text}")
    known = [spell(value) for value in field.values]
    raise UsageError(f"{field.name} has no value {text}.{did_you_mean(text, known)} Its values are: {', '.join(known)}")


def _literal(field: Field, text: str) -> Value:
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    if text.startswith('"'):
        try:
            return str(json.loads(text, strict=False))
        except ValueError:
            raise UsageError(f"{text} is not one quoted name, with escapes as in JSON") from None
    if field.sort == "int" and re.fullmatch(r"-?\d{1,20}", text, re.ASCII):
        return int(text)
    return _CONSTANTS.get(text, text)


def parse_where(
    text: str, space: Space, rules: Mapping[str, Term], any_value: bool = False, arguments: Collection[str] = ()
) -> Term:
    """The condition as a term.

    With `any_value`, a value that the release lacks is merely never equal, and a lost field or rule restricts nothing.
    A field that is named after one of the op's `arguments` is not taken for a misspelling of another one.
    """
    if len(text) > LONGEST:
        raise UsageError(f"the condition is longer than the limit of {LONGEST:,} characters")
    return _Parser(text, space, rules, any_value, arguments).whole()


@cache
def names_broken_rules(text: str) -> bool:
    """Whether a condition that parses has a `broken ==`, however it is spaced and wherever it stands."""
    return BROKEN in _TOKEN.findall(text)


class _Parser:
    def __init__(
        self, text: str, space: Space, rules: Mapping[str, Term], any_value: bool, arguments: Collection[str]
    ) -> None:
        self.text, self.space, self.rules, self.any_value, self.arguments = text, space, rules, any_value, arguments
        self.token, self.start, self.end = "", 0, 0
        self.brokens = 0
        self.advance()

    def whole(self) -> Term:
        term = self.either(0)
        if self.token:
            self.expected("'and', 'or' or the end")
        return term

    def either(self, depth: int) -> Term:
        parts = [self.both(depth)]
        while self.accept("or"):
            parts.append(self.both(depth))
        return any_of(parts)

    def both(self, depth: int) -> Term:
        parts = [self.single(depth)]
        while self.accept("and"):
            parts.append(self.single(depth))
        return all_of(parts)

    def single(self, depth: int) -> Term:
        if depth > DEEPEST:
            self.fail(f"it is nested deeper than the limit of {DEEPEST}")
        if self.accept("not"):
            return ~self.single(depth + 1)
        if self.accept("("):
            term = self.either(depth + 1)
            self.require(")")
            return term
        if self.token in ("true", "false"):
            return lift(self.advance() == "true")
        return self.broken() if self.accept(BROKEN) else self.comparison()

    def broken(self) -> Term:
        self.brokens += 1
        if self.brokens > MOST_BROKEN:
            self.fail(f"it uses `{BROKEN}` more often than the limit of {MOST_BROKEN}")
        if not self.accept("="):
            self.require("==")
        names = self.token.split("+")
        for name in names:
            if not name:
                self.expected("the names of rules, joined by +")
            if name not in self.rules and not self.any_value:
                self.fail(f"there is no rule {name}.{did_you_mean(name, self.rules)}")
        self.advance()
        return all_of(~term if name in names else term for name, term in self.rules.items())

    def comparison(self) -> Term:
        if not re.fullmatch(_WORD, self.token) or self.token in _KEYWORDS:
            self.expected("a field")
        if self.is_lost(self.token):
            return self.anything()
        field = self.located(lambda: self.space.field(self.token))
        left = variable(field)
        self.advance()
        if self.accept("not"):
            self.require("in")
            return ~left.one_of(*self.values(field))
        if self.accept("in"):
            return left.one_of(*self.values(field))
        if self.token not in _COMPARISONS:
            return left if field.sort == "bool" else self.expected("a comparison")
        ordering = self.token[0] in "<>"
        if ordering and field.sort != "int":
            self.fail(f"{field.name} is not an integer, so it has no order")
        compare = _COMPARISONS[self.advance()]
        if self.token in self.space.names and self.token not in field.values:
            right = variable(self.space.field(self.token))
            if right.sort != left.sort:
                self.fail(f"{field.name} and {self.token} hold different kinds of value")
            self.advance()
        else:
            if ordering and self.token == "null":
                self.expected("an integer")
            right = lift(self.value(field))
        return compare(left, right)

    def is_lost(self, name: str) -> bool:
        """Whether a stored condition names a field that its model has since lost. A near miss is a typo."""
        if not self.any_value or name in self.space.names:
            return False
        argument = name.partition(".")[0]
        known = [n for n in self.space.names if argument not in self.arguments or n.partition(".")[0] == argument]
        return name in self.arguments or not get_close_matches(name, known, n=1, cutoff=0.85)

    def anything(self) -> Term:
        """Pass over a comparison."""
        unknown = Field(self.advance(), "symbol", ())
        if self.accept("not") | self.accept("in"):
            self.values(unknown)
        elif self.token in _COMPARISONS:
            self.advance()
            self.value(unknown)
        return lift(True)

    def values(self, field: Field) -> list[Value]:
        closing = "]" if self.token == "[" else ")"
        self.require("[" if closing == "]" else "(")
        values = [self.value(field)]
        while self.accept(",") and self.token != closing:
            values.append(self.value(field))
        self.require(closing)
        return values

    def value(self, field: Field) -> Value:
        if not self.token or self.token[0] in "=!<>()[],":
            self.expected("a value")
        value: Value = self.located(lambda: _literal(field, self.token))
        is_of_its_sort = not field.values or (field.sort != "int" and isinstance(value, bool) == (field.sort == "bool"))
        if not (self.any_value and is_of_its_sort):
            value = self.located(lambda: parse_value(field, self.token))
        self.advance()
        return value

    def located(self, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except UsageError as error:
            self.fail(str(error))

    def advance(self) -> str:
        taken = self.token
        match = _TOKEN.match(self.text, self.end)
        if match is None:
            self.start = len(self.text) - len(re.sub(f"^{_SPACE}", "", self.text[self.end :], flags=re.ASCII))
            self.fail(f"unexpected {self.text[self.start : self.start + 1]!r}")
        self.token, self.start, self.end = match[1], match.start(1), match.end()
        return taken

    def accept(self, token: str) -> bool:
        return self.token == token and bool(self.advance())

    def require(self, token: str) -> None:
        if not self.accept(token):
            self.expected(f"'{token}'")

    def expected(self, what: str) -> NoReturn:
        self.fail(f"expected {what}, found {repr(self.token) if self.token else 'the end'}")

    def fail(self, problem: str) -> NoReturn:
        shown = max(0, self.start - 60)
        excerpt = re.sub(r"\s", " ", self.text[shown : self.start + 40])
        raise UsageError(
            f"in the condition at position {self.start + 1}: {problem}\n  {excerpt}\n  {' ' * (self.start - shown)}^"
        )
