"""Finds the configuration that an op in a file has. Each argument reads its own fields from the parsed op."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, product
from typing import Any

from formal.facts import OpDefinition, ValueDefinition
from formal.ir.mlir_ops import GenericOp
from formal.ir.mlir_syntax import Syntax, parse_syntax
from formal.lang.attributes import Attribute, TypeAttr
from formal.lang.model import Model
from formal.lang.operands import Operand, Result
from formal.lang.scope import Reader, Reading
from formal.lang.types import Several, Types
from formal.logic.space import Space
from formal.logic.terms import Config, Field, Term, Value, conjuncts, fields_of, possible, variable

# Of the values that a text leaves free, such as the element type of an empty list.
_MOST_CHOICES = 50_000


class Unmodelled(Exception):
    """The op has an attribute or a type that no configuration of its model stands for."""


def configuration(model: Model, op: GenericOp) -> Config:
    """Raises `Unmodelled` if there is none. Of several that stand for the op, it is one that breaks the fewest rules.

    It may have values that the fields hold but that are never searched: it lies in `model.space.holding(…)`.
    """
    options: dict[int, list[Config]] = {}
    unread = None
    for name, part, texts, constant in _arguments(model, op):
        if not (found := _values(model, name, part, texts, constant)):
            given = [*texts[:8], *([] if constant is None else [f"the constant {constant}"])]
            unread = Unmodelled(f"the model has no {name} that is {', '.join(given) or 'absent':.400}")
            if not (found := _with_odd_one_last(model, name, part, texts)):
                raise unread
        if model.positions[name]:
            options[model.positions[name].start] = found
    choices = islice(product(*(options[start] for start in sorted(options))), _MOST_CHOICES)
    configs = filter(model.space.can_hold, (tuple(chain(*choice)) for choice in choices))
    if (config := min(configs, key=lambda config: model.broken(config).bit_count(), default=None)) is None:
        raise Unmodelled("the model does not cover these attributes and types together")
    if unread and not model.broken(config):
        # The odd one is legal at the end alone.
        raise unread
    return config


def _with_odd_one_last(model: Model, name: str, part: Types | Attribute[Any], texts: Sequence[str]) -> list[Config]:
    """Registers of which some have an odd type break the same rules as when the last one has, which a field can say."""
    struct = parse_syntax(texts[0]) if len(texts) == 1 else Syntax("")
    is_struct = struct.name == "!llvm.struct" and len(struct.parameters) == 1
    members = [member.text for member in struct.parameters[0].parameters] if is_struct else texts
    if not isinstance(part, Several) or len(set(members)) < 2:
        return []
    usual = [text for text, _ in Counter(members).most_common(2)]
    odd = [text for text in (*usual, *(possible(part.last) or ())) if isinstance(text, str)]
    lists = ([*[common] * (len(members) - 1), last] for common in usual for last in odd if common != last)
    rewritten = ([f"!llvm.struct<({', '.join(types)})>"] if is_struct else types for types in lists)
    return next(filter(None, (_values(model, name, part, types) for types in rewritten)), [])


def read_argument(model: Model, name: str, types: Sequence[str]) -> dict[str, Value] | None:
    """The fields, but for `.value`, with which an operand, a result or a type attribute is written as these types.

    None if no configuration of the model's space writes them.
    """
    if (part := _part(model, name)) is None:
        return None
    space = own_space(model.space, model.positions[name])
    for values in filter(space.contains, _values(model, name, part, types)):
        if _writes(part, space.named(values), types):
            return {field: value for field, value in space.named(values).items() if field != f"{name}.value"}
    return None


def readings(model: Model, name: str, types: Sequence[str]) -> list[dict[str, Value]]:
    """Every way to read the fields of an operand, a result or a type attribute from these types."""
    part, space = _part(model, name), own_space(model.space, model.positions[name])
    return list(map(space.named, _values(model, name, part, types))) if part else []


def _part(model: Model, name: str) -> Types | Attribute[Any] | None:
    typed: list[Any] = [*model.operands, *model.results, *(a for a in model.attributes if isinstance(a, TypeAttr))]
    attributes = {attribute.name: attribute for attribute in model.attributes}
    return {**attributes, **{argument.name: argument.types for argument in typed}}.get(name)


def as_written(model: Model, op: GenericOp) -> Model:
    """The model, writing the op's own types. They may say more than the fields do, such as a memref's sizes."""
    texts = {name: texts for name, _, texts, _ in _arguments(model, op)}
    return replace(
        model,
        operands=tuple(operand.with_types(texts[operand.name]) for operand in model.operands),
        results=tuple(result.with_types(texts[result.name]) for result in model.results),
    )


def writes_own_types(model: Model, config: Config, op: GenericOp) -> bool:
    """Whether the configuration says all that the op's types do."""
    values = model.space.named(config)
    return all(_writes(argument.types, values, types[span]) for argument, types, span in _spans(model, op))


def _arguments(model: Model, op: GenericOp) -> Iterator[tuple[str, Types | Attribute[Any], Sequence[str], int | None]]:
    """Each argument's name, what reads it, its texts in the op, and the constant that it is."""
    for attribute in model.attributes:
        text = op.attributes.get(attribute.definition.name) if attribute.defined else None
        yield attribute.name, attribute, [text] if text else [], None
    for argument, types, span in _spans(model, op):
        # A field has one constant for all the values of an operand. Unequal ones are read as run-time values.
        constants = set(op.constants[span] if argument.types.value.op == "var" else ())
        yield argument.name, argument.types, types[span], constants.pop() if len(constants) == 1 else None


def constants_read(model: Model, op: GenericOp) -> list[int]:
    """The positions of the operands for which it matters to the model what constant they are."""
    return [place for span in _constant_spans(model, op) for place in range(span.start, span.stop)]


def constant_operands(model: Model, op: GenericOp) -> list[set[int | None]]:
    """The values of each of those operands that is nothing but constants."""
    return [values for span in _constant_spans(model, op) if (values := set(op.constants[span])) and None not in values]


def _constant_spans(model: Model, op: GenericOp) -> Iterator[slice]:
    return (span for argument, _, span in _spans(model, op) if argument.types.value.op == "var" and op.constants[span])


def implied_counts(defined: Sequence[ValueDefinition], total: int) -> list[int]:
    """With no segment sizes, the optional and variadic values share equally what the others leave."""
    single = sum(value.arity == "one" for value in defined)
    return [1 if value.arity == "one" else (total - single) // (len(defined) - single) for value in defined]


def spans_of(definition: OpDefinition, op: GenericOp) -> dict[ValueDefinition, slice]:
    """Which of the op's operands, or of its results, each of those in the definition stands for."""
    sizes = parse_syntax(op.attributes.get(definition.segments, "")).parameters
    spans: dict[ValueDefinition, slice] = {}
    for defined, types, counts in (
        (definition.operands, op.operand_types, [size.integer or 0 for size in sizes]),
        (definition.results, op.result_types, []),
    ):
        counts = counts or implied_counts(defined, len(types))
        if sum(counts) != len(types) or min(counts, default=0) < 0 or len(counts) != len(defined):
            raise Unmodelled("it has too many or too few operands or results")
        spans |= {value: slice(sum(counts[:i]), sum(counts[: i + 1])) for i, value in enumerate(defined)}
    return spans


def _spans(model: Model, op: GenericOp) -> Iterator[tuple[Operand[Types] | Result[Types], tuple[str, ...], slice]]:
    """Each operand and result of the model, with the op's types of that kind and its own span of them."""
    definition, spans = model.definition, spans_of(model.definition, op)
    arguments: Sequence[Operand[Types] | Result[Types]]
    for arguments, defined, types in (
        (model.operands, definition.operands, op.operand_types),
        (model.results, definition.results, op.result_types),
    ):
        for argument in arguments:
            span = spans.pop(argument.definition, slice(0)) if argument.definition else slice(0)
            if argument.definition and sum(other.definition == argument.definition for other in arguments) > 1:
                # Several arguments share a variadic one, a value each.
                end = min(span.start + 1, span.stop)
                spans[argument.definition], span = slice(end, span.stop), slice(span.start, end)
            yield argument, types, span
        if extra := [value.name for value in defined if types[spans.get(value, slice(0))]]:
            raise Unmodelled(f"the model has no {extra[0]}")


def _values(
    model: Model, name: str, part: Types | Attribute[Any], texts: Sequence[str], constant: int | None = None
) -> list[Config]:
    """Each choice of values for the argument's fields that stands for the texts."""
    space = own_space(model.space, model.positions[name])
    if isinstance(part, Attribute) and not part.defined:
        return [] if texts else [space.config({})]
    part = part.types if isinstance(part, TypeAttr) and _has_parser(part) else part
    parsed = [*map(parse_syntax, texts)]
    if not _has_parser(part):
        readings = _matching(part, space.fields, texts)
    else:
        readings = part.parse(parsed) if isinstance(part, Types) else part.parse(next(iter(parsed), None))
    known = {part.value: constant} if isinstance(part, Types) else {}
    choices = (values for reading in readings for values in _completed(space.fields, {**reading, **known}))
    return list(filter(space.can_hold, islice(choices, _MOST_CHOICES)))


def _completed(fields: Sequence[Field], reading: Reading) -> Iterator[Config]:
    """The reading, with each value of the fields that it leaves out. Nothing if a value does not suit its term."""
    choices = {field.name: field.values for field in fields}
    for term, value in reading.items():
        if term.op == "var" and term.sort == "int" and isinstance(value, int):
            choices[term.data.name] = (value,)
            continue
        allowed = term.data.values if term.op == "var" else [term.data]
        if not (same := [known for known in allowed if _normalised(known) == _normalised(value)]):
            return
        if term.op == "var":
            choices[term.data.name] = (same[0],)
    yield from product(*choices.values())


def _has_parser(part: Types | Attribute[Any]) -> bool:
    """A `parse` that is inherited from above the class's `spell` reads another syntax."""
    return "parse" in next(vars(base) for base in type(part).__mro__ if {"parse", "spell"} & vars(base).keys())


def _matching(part: Types | Attribute[Any], fields: Sequence[Field], texts: Sequence[str]) -> Iterator[Reading]:
    """For a class with no `parse`: the probed values and the numbers in the texts that it writes as these texts."""
    numbers = [len(texts), *map(int, re.findall(r"-?\d{1,20}", " ".join(texts))[:8])]
    choices = [
        dict.fromkeys([*field.values, *(n for n in numbers if field.sort == "int" and field.includes(n))])
        for field in fields
    ]
    for values in islice(product(*choices), _MOST_CHOICES):
        if _writes(part, {field.name: value for field, value in zip(fields, values, strict=True)}, texts):
            yield {variable(f): v for f, v in zip(fields, values, strict=True) if f.name != f"{part.name}.value"}


def _writes(part: Types | Attribute[Any], values: dict[str, Value], texts: Sequence[str]) -> bool:
    read: Reader = lambda term: term.data if term.op == "const" else values[term.data.name]  # noqa: E731
    written = part.spell(read) if isinstance(part, Types) else filter(None, [part.spell(read)])
    return [*map(_normalised, written)] == [*map(_normalised, texts)]


def _normalised(value: Value) -> Value:
    """Without what the printer is free to add or drop."""
    return re.sub(r'\s|"|!llvm\.| : i64\b', "", value) if isinstance(value, str) else value


@lru_cache(1024)
def own_space(space: Space, positions: range) -> Space:
    """One argument's fields, and the constraints on them alone."""
    names = set(space.names[positions.start : positions.stop])
    parts: list[Term] = [part for constraint in space.constraints for part in conjuncts(constraint)]
    own = tuple(part for part in parts if fields_of(part).keys() <= names)
    return Space(space.fields[positions.start : positions.stop], own)
