"""Finds the configuration that an op in a file has, by running the model's own spelling backwards."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import islice, product
from math import isqrt
from typing import Any

from msgspec.structs import replace

from formal.ir.mlir_ops import GenericOp
from formal.lang.attributes import Attribute
from formal.lang.model import Model
from formal.lang.operands import Operand, Result
from formal.lang.scope import Reader
from formal.lang.types import Types
from formal.logic.terms import Config, Field, Term, Value

_MOST_GUESSES = 50_000
_MOST_FACTORED = 100_000
# More than any argument of a model has to tell apart.
_MOST_NUMBERS = 32


class Unmodelled(Exception):
    """The op has an attribute or a type that no configuration of its model spells."""


def configuration(model: Model, op: GenericOp) -> Config:
    """Raises `Unmodelled` if there is none. Of several that spell the op, it is one that breaks the fewest rules."""
    options: list[list[Config]] = []
    order: list[int] = []
    for name, texts, fits in _arguments(model, op):
        order += model.positions[name]
        options.append(_readings([model.space.fields[position] for position in model.positions[name]], texts, fits))
        if not options[-1]:
            raise Unmodelled(f"the model has no {name} that is {', '.join(texts[:8]) or 'absent':.400}")
    flat = ([value for values in choice for value in values] for choice in islice(product(*options), _MOST_GUESSES))
    configs = (tuple(value for _, value in sorted(zip(order, values, strict=True))) for values in flat)
    found = min(filter(model.space.contains, configs), key=lambda c: model.broken(c).bit_count(), default=None)
    if found is None:
        raise Unmodelled("its values lie outside the ranges of the model's fields")
    return found


def _arguments(model: Model, op: GenericOp) -> Iterator[tuple[str, Sequence[str], Callable[[Reader], bool]]]:
    """Each argument's name, its text in the op, and a test of whether some values spell that text."""
    for attribute in model.attributes:
        text = op.attributes.get(attribute.definition.name) if attribute.defined else None
        yield attribute.name, [text] if text else [], partial(_spells_attribute, _spellers(attribute), _plain(text))
    definition = model.definition
    sizes = op.attributes.get(definition.segments, "").partition(":")[2]
    arguments: Sequence[Operand[Types] | Result[Types]]
    for arguments, defined, types, counts in (
        (model.operands, definition.operands, op.operand_types, [int(n) for n in re.findall(r"\d{1,20}", sizes)]),
        (model.results, definition.results, op.result_types, []),
    ):
        spare = len(types) - sum(value.arity == "one" for value in defined)
        counts = counts or [1 if value.arity == "one" else spare for value in defined]
        if sum(counts) != len(types) or min(counts, default=0) < 0 or len(counts) != len(defined):
            raise Unmodelled("it has too many or too few operands or results")
        spans = {value: slice(sum(counts[:i]), sum(counts[: i + 1])) for i, value in enumerate(defined)}
        for argument in arguments:
            span = spans.pop(argument.definition, slice(0)) if argument.definition else slice(0)
            constant = next(iter(op.constants[span]), None) if isinstance(argument, Operand) else None
            texts = [*types[span], *([] if constant is None else [f"the constant {constant}"])]
            yield argument.name, texts, partial(_spells_values, argument, [*map(_plain, types[span])], constant)
        if extra := [value.name for value, span in spans.items() if types[span]]:
            raise Unmodelled(f"the model has no {extra[0]}")


def _spellers(attribute: Attribute[object]) -> list[Attribute[object]]:
    """The attribute, and a copy that also writes a default value out."""
    explicit = copy(attribute)
    explicit.definition = replace(attribute.definition, default=None, optional=False)
    return [attribute, explicit] if attribute.defined and attribute.definition.kind != "unit" else [attribute]


def _spells_attribute(spellers: Sequence[Attribute[object]], text: str | None, read: Reader) -> bool:
    return any(_plain(speller.spell(read)) == text for speller in (spellers if text else spellers[:1]))


def _spells_values(
    argument: Operand[Types] | Result[Types], types: list[str | None], constant: int | None, read: Reader
) -> bool:
    tracked = isinstance(argument, Operand) and argument.types.value.op == "var"
    if tracked and read(argument.types.value) != constant:
        return False
    return [*map(_plain, argument.types.spell(read))] == types


def _plain(text: str | None) -> str | None:
    """Without what the printer is free to add or drop."""
    return text and re.sub(r'\s|"|!llvm\.| : i64\b', "", text)


def _factors(number: int) -> list[int]:
    return [factor for low in range(1, isqrt(number) + 1) if number % low == 0 for factor in (low, number // low)]


def _readings(fields: Sequence[Field], texts: Sequence[str], fits: Callable[[Reader], bool]) -> list[Config]:
    """The values of an argument's fields that fit. Those that its text mentions are tried before all."""
    text = _plain(",".join(texts)) or ""
    numbers = {int(number) for number in islice(dict.fromkeys(re.findall(r"-?\d{1,20}", text)), _MOST_NUMBERS)}
    lengths = {len(texts), text.count(",") + 1, *map(texts.count, set(texts))}
    factors = {factor for number in numbers if 0 < number <= _MOST_FACTORED for factor in _factors(number)}
    names = [field.name for field in fields]

    def reader(values: Config) -> Reader:
        def read(term: Term) -> Any:
            return term.data if term.op == "const" else values[names.index(term.data.name)]

        return read

    def guesses(field: Field, thorough: bool) -> list[Value]:
        if field.sort == "int":
            found = sorted({*numbers, *lengths, *(factors if thorough else ())})
            inside = [n for n in found if field.low is None or field.low <= n]
            fitting = [n for n in inside if field.high is None or n <= field.high]
            return list(dict.fromkeys([*field.values[: None if thorough else 3], *fitting]))
        mentioned = [v for v in field.values if not isinstance(v, str) or (_plain(v) or "") in text]
        return list(field.values if thorough else dict.fromkeys([field.values[0], *mentioned]))

    for thorough in (False, True):
        candidates = islice(product(*(guesses(field, thorough) for field in fields)), _MOST_GUESSES)
        if found := list(islice((values for values in candidates if fits(reader(values))), 4)):
            return found
    return []
