"""A model's fields, and conditions over them, as Python source."""

import json
import keyword
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

import formal.lang
from formal.lang import OneOf, Op, Several, TypeAttr, Types
from formal.lang.attributes import Attribute, FlagsAttr, IntAttr, StructAttr
from formal.lang.model import Model
from formal.logic.describe import Condition, describe
from formal.logic.terms import Config, Field, Value, possible

# Of an expression, which leaves room for its indentation.
LONGEST_LINE = 92
# A class attribute with one of these names would hide a mark, a method of the draft or a member of `Op`.
_TAKEN = {*formal.lang.__all__, *dir(Op), *Op.__annotations__, "instruction", "minimum_target"}


def literal(value: Value) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def literals(values: Iterable[Value]) -> str:
    return ", ".join(map(literal, values))


def tuple_of(texts: Sequence[str]) -> str:
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def call(start: str, end: str, arguments: Sequence[str], brackets: str = "()") -> str:
    """On one line if that fits. A comma among the brackets makes one argument a tuple."""
    start, end = start + brackets[:1], brackets[-1:] + end
    line = f"{start}{', '.join(arguments)}{',' * (',' in brackets and len(arguments) == 1)}{end}"
    if len(line) <= LONGEST_LINE and "\n" not in line:
        return line
    return f"{start}\n" + textwrap.indent("".join(f"{argument},\n" for argument in arguments), "    ") + end


def member(name: str) -> str:
    """The class attribute that declares an argument."""
    return f"{name}_" if keyword.iskeyword(name) or name in _TAKEN else name


def declarations(derived: Model, with_constants: Collection[str]) -> list[str]:
    """A line for each argument of a derived model. Only the named operands are also tried as constants."""
    fields = {field.name: field for field in derived.space.fields}
    lines = [f"{member(a.name)} = {_attribute(a, derived, fields)}" for a in derived.attributes]
    for value in (*derived.operands, *derived.results):
        constants = fields[f"{value.name}.value"].values[1:] if value.name in with_constants else ()
        is_defined = isinstance(value.types, OneOf) and value.definition and not value.definition.open
        options = [] if is_defined else [_types(value.types, integers_only=bool(constants))]
        options += [f"constants={tuple_of([*map(literal, constants)])}"] if constants else []
        if value.definition and value.definition.name != value.name:
            options.append(f"earlier_names=({literal(value.definition.name)},)")
        kind = "Result" if value in derived.results else "Operand"
        lines.append(call(f"{member(value.name)} = {kind}", "", options))
    return lines


def _attribute(attribute: Attribute[object], model: Model, fields: dict[str, Field]) -> str:
    arguments = ""
    if isinstance(attribute, IntAttr):
        # The last two are the type's limits, which are always probed.
        arguments = literals(sorted(v for v in fields[attribute.name].values[:-2] if isinstance(v, int) and v >= 0))
    elif isinstance(attribute, StructAttr):
        probes = {part: [v for v in term.data.values[:-2] if v > 1] for part, term in attribute.parts.items()}
        arguments = ", ".join(f"{part}={tuple_of([*map(str, values)])}" for part, values in probes.items())
    elif isinstance(attribute, TypeAttr):
        arguments = f"OneOf({literals(fields[attribute.name].values)})"
    return f"{type(attribute).__name__}({arguments})"


def _types(types: Types, integers_only: bool) -> str:
    if isinstance(types, Several):
        counts = tuple_of([*map(str, types.count.data.values)])
        return f"Several({literals(possible(types.element) or ())}, counts={counts})"
    assert isinstance(types, OneOf)
    choices = [t for t in possible(types.type) or () if not integers_only or re.fullmatch(r"i\d+", str(t or "i0"))]
    return f"OneOf({literals(choices)})"


def expression(model: Model, position: int) -> str:
    """How a model's method reads a field."""
    name, _, part = model.space.names[position].partition(".")
    attribute = next((a for a in model.attributes if a.name == name), None)
    if isinstance(attribute, FlagsAttr) and part != "given":
        part = f"has({literal(part)})"
    elif not part and (attribute is None or isinstance(attribute, TypeAttr)):
        part = "type"
    return ".".join(filter(None, ("self", member(name), part)))


def alternatives(model: Model, inside: Sequence[Config], outside: Sequence[Config]) -> list[list[tuple[str, str]]]:
    """The ways to be inside, each as conditions that hold together, and each of those with its negation."""
    columns = [dict.fromkeys(column) for column in zip(*inside, *outside, strict=True)]
    description = describe(model.space.fields, inside, outside)
    return [[_test(model, c, columns[c.position]) for c in both] for both in description.alternatives]


def _test(model: Model, condition: Condition, seen: Iterable[Value]) -> tuple[str, str]:
    field, term = model.space.fields[condition.position], expression(model, condition.position)
    _, operator, bound = condition.text.split(" ", 2)
    if operator == ">=":
        return f"({term} >= {bound})", f"({term} < {bound})"
    if operator == "<=":
        between = f"{term}.between({field.low}, {bound})"
        return (between, f"~{between}") if None in field.values else (f"({term} <= {bound})", f"({term} > {bound})")
    negated = operator in ("!=", "not")
    values = [value for value in seen if condition.holds(value) != negated]
    if field.sort == "bool":
        pair = (term, f"~{term}") if values == [True] else (f"~{term}", term)
    elif values == [None]:
        pair = f"~{term}.given", f"{term}.given"
    elif len(values) == 1:
        pair = f"({term} == {literal(values[0])})", f"({term} != {literal(values[0])})"
    else:
        listed = f"{term}.one_of({literals(sorted(values, key=lambda v: (v is not None, v)))})"
        pair = listed, f"~{listed}"
    return (pair[1], pair[0]) if negated else pair


def holding(ways: list[list[tuple[str, str]]]) -> str:
    """A condition that is true in each of the ways."""
    return " | ".join(" & ".join(test for test, _ in both) for both in ways)


def excluding(ways: list[list[tuple[str, str]]]) -> list[str]:
    """Conditions that together rule all of the ways out."""
    return [
        f"implies({bare(' & '.join(test for test, _ in given))}, {bare(last[1])})" if given else bare(last[1])
        for *given, last in ways
    ]


def bare(condition: str) -> str:
    return (
        condition[1:-1]
        if condition.startswith("(") and condition.count("(") == 1 and condition[-1] == ")"
        else condition
    )
