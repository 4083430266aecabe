"""The model of an op that has none: a space from its definition, with no rules and no map."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from formal.facts import AttributeDefinition, Entry, OpDefinition
from formal.lang.attributes import BoolAttr, EnumAttr, FlagsAttr, IntArrayAttr, IntAttr, StructAttr, TypeAttr
from formal.lang.op import Op
from formal.lang.operands import Operand, Result
from formal.lang.scope import Argument, Scope
from formal.lang.signatures import Slot, slots_of
from formal.lang.types import OneOf, Several, Types
from formal.logic.terms import implies

CONSTANTS = (1, 128)
_INTEGERS = (0, 1, 2, 4, 8, 16, 32, 64, 128)
_DIMENSIONS = (16, 8, 4, 32)
_COUNTS = (2, 1, 0, 3, 4, 5, 6)
_TYPES = ("f16", "f32", "bf16", "i32", "i8", "f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN")
_KEYWORDS = ("in", "and", "or", "not")


class Derived(Op):
    """An op with no model."""

    # Why no space can be derived; empty if one can.
    obstacle: ClassVar[str] = ""


class Choice(OneOf):
    """`guessed` if nothing says which of the types the op is meant for."""

    def __init__(self, *types: str | None, guessed: bool) -> None:
        super().__init__(*types)
        self.guessed = guessed


class MaybeConstant(Operand[Choice]):
    """An operand that can be a constant where it is an integer. An `immediate` one has to be."""

    def __init__(self, types: Choice, integers: Sequence[str], immediate: bool, defined_as: str) -> None:
        constants = CONSTANTS[:1] if list(integers) == ["i1"] else CONSTANTS
        super().__init__(types, constants=constants, earlier_names=(defined_as,))
        self.immediate = immediate

    def bind(self, scope: Scope, op: OpDefinition) -> Choice:
        view = super().bind(scope, op)
        scope.require(implies(view.value > 1, view.type != "i1"))
        return view


def derive(definition: OpDefinition, table: Sequence[Entry] = ()) -> type[Derived]:
    """`table` tells the types that the definition leaves open, where the op stands for one intrinsic."""
    obstacle = next(obstacles(definition), "")
    # The underscore keeps an argument apart from the members of `Op`.
    members = {} if obstacle else {f"{name}_": argument for name, argument in arguments(definition, table)}
    return type("DerivedOp", (Derived,), {"name": definition.name, "obstacle": obstacle, **members})


def obstacles(definition: OpDefinition) -> Iterator[str]:
    if definition.nested:
        yield "it has a region or a successor"
    for attribute in definition.attributes:
        if attribute.kind == "other" and not attribute.optional:
            yield f"its definition does not say what values the attribute {attribute.name} takes"
    for value in (*definition.operands, *definition.results):
        if value.arity == "one" and not value.types:
            yield f"no type is known that {value.name} can have"


def arguments(definition: OpDefinition, table: Sequence[Entry] = ()) -> Iterator[tuple[str, Argument[Any]]]:
    for attribute in definition.attributes:
        if argument := _attribute(attribute):
            yield attribute.name, argument
    operands, results = slots_of(definition, table)
    for slot in operands:
        yield _field_name(slot), _operand(slot)
    for slot in results:
        yield _field_name(slot), Result(_types(slot, (1, 0)), earlier_names=(slot.definition.name,))


def _field_name(slot: Slot) -> str:
    return f"{slot.name}_operand" if slot.name in _KEYWORDS else slot.name


def _attribute(attribute: AttributeDefinition) -> Argument[Any] | None:
    match attribute.kind:
        case "enum":
            return EnumAttr()
        case "bool" | "unit":
            return BoolAttr()
        case "flags":
            return FlagsAttr()
        case "int":
            return IntAttr(*attribute.bounds, *(_INTEGERS[:3] if attribute.bounds else _INTEGERS))
        case "struct":
            return StructAttr(earlier_names=(), **dict.fromkeys(attribute.parts, _DIMENSIONS))
        case "int-array":
            return IntArrayAttr(first=_DIMENSIONS, second=_DIMENSIONS)
        case "type":
            return TypeAttr(OneOf(*[None] * attribute.optional, *_TYPES))
    return None


def _types(slot: Slot, counts: tuple[int, ...]) -> Types:
    if slot.arity == "variadic" and slot.types:
        return Several(*slot.types, counts=counts)
    return Choice(*[None] * (slot.arity != "one"), *slot.types, guessed=slot.guessed)


def _operand(slot: Slot) -> Operand[Any]:
    types, defined = _types(slot, _COUNTS), slot.definition
    integers = [text for text in slot.types if re.fullmatch(r"i\d+", text)]
    if isinstance(types, Choice) and integers and slot.immediate is not False:
        return MaybeConstant(types, integers, bool(slot.immediate), defined.name)
    return Operand(types, earlier_names=(defined.name,))
