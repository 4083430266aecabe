"""What a configuration lowers to: a name made of terms, and operands in order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from formal.lang.types import OneOf, Types
from formal.logic.terms import Config, Like, Term, Value, all_of, any_of, choose, lift, possible

if TYPE_CHECKING:
    from formal.lang.op import Op

# The default for a table in a map. `lowering-total` proves that no legal configuration reaches it.
UNDEFINED = "?"
# Stands in an instruction's operands for a value that the lowering works out, such as an address.
COMPUTED = lift("computed")


@dataclass(frozen=True, eq=False, repr=False)
class Name:
    """The values of some terms, written one after another. An absent value writes nothing."""

    parts: tuple[Term, ...]

    @property
    def undefined(self) -> Term:
        return any_of(
            part == value
            for part in self.parts
            for value in possible(part) or ()
            if isinstance(value, str) and UNDEFINED in value
        )

    def readings(self, text: str) -> list[Config]:
        """Every tuple of values that joins to `text`."""
        if text not in self._readings:
            self._readings[text] = self._read(text)
        return self._readings[text]

    @cached_property
    def _readings(self) -> dict[str, list[Config]]:
        return {}

    @cached_property
    def _options(self) -> list[tuple[Value, ...] | None]:
        return [possible(part) if part.sort == "symbol" else None for part in self.parts]

    def _read(self, text: str) -> list[Config]:
        options = self._options

        def read(index: int, start: int) -> Iterator[Config]:
            if index == len(options):
                yield from [()] * (start == len(text))
                return
            values = options[index]
            if values is None:
                digits = re.match(r"-?\d*", text[start:])
                number = digits[0] if digits else ""
                values = (None, *(int(number[:n]) for n in range(1, len(number) + 1) if number[:n] != "-"))
            for value in values:
                if text.startswith(word := "" if value is None else str(value), start):
                    yield from ((value, *rest) for rest in read(index + 1, start + len(word)))

        return list(dict.fromkeys(read(0, 0)))

    def equals(self, text: str) -> Term:
        """True where the name is `text`."""
        return any_of(
            all_of(part == value for part, value in zip(self.parts, reading, strict=True))
            for reading in self.readings(text)
        )


def spelled(values: Config) -> str:
    return "".join([str(value) for value in values if value is not None])


def joined(*parts: Like | Name) -> Name:
    """The parts with nothing between them: `joined("m", m, "n", n)`."""
    return Name(tuple(t for part in parts for t in (part.parts if isinstance(part, Name) else [lift(part)])))


def dotted(start: Like | Name, *segments: Like | Name) -> Name:
    """The segments with dots between them. An absent segment leaves no dot behind."""
    parts: list[Term | Name] = []
    for segment in segments:
        if isinstance(segment, Name):
            parts.append(joined(".", segment))
        elif (term := lift(segment)).sort == "int":
            parts.append(joined(choose(term.given, "."), term))
        else:
            parts.append(term.mapped({value: f".{value}" for value in possible(term) or () if value}))
    return joined(start, *parts)


def flag(condition: Term, word: str) -> Term:
    """A segment that is there only where the condition holds."""
    return choose(condition, word)


def passed_as(value: Types, type_: str) -> Types:
    """An operand or a result that the lowering casts to or from the instruction's type."""
    cast = OneOf(type_)
    cast.name, cast.type = value.name, lift(type_)
    return cast


def _check_operands(operands: object) -> None:
    if not isinstance(operands, tuple | list):
        raise TypeError("a map's operands are a tuple; one operand alone is written (self.x,)")
    for operand in operands:
        if not isinstance(operand, Types | Term):
            hint = f": write lift({operand!r})" if isinstance(operand, int | str) else ""
            raise TypeError(f"a map's operands are the op's operands and terms, and one is {operand!r}{hint}")


@dataclass(frozen=True, eq=False, repr=False)
class Instruction:
    """An intrinsic, or an instruction of the target.

    `operands` are the op's own operands and immediates, in the instruction's order; an absent immediate
    is left out. `assembly` is the opcode that an intrinsic must in turn become.
    """

    name: Name
    operands: tuple[Types | Term, ...]
    result: Types | None = None
    assembly: Name | None = None

    def __post_init__(self) -> None:
        for part, name in ("name", self.name), ("assembly", self.assembly or self.name):
            if not isinstance(name, Name):
                raise TypeError(f"an Instruction's {part} is made with dotted(…) or joined(…), and this is {name!r}")
        _check_operands(self.operands)
        if not isinstance(self.result, Types | None):
            raise TypeError(f"an Instruction's result is one of the op's results, and this is {self.result!r}")

    @property
    def is_intrinsic(self) -> bool:
        return any(part.op == "const" and str(part.data).startswith("llvm.") for part in self.name.parts[:1])


@dataclass(frozen=True, eq=False, repr=False)
class LowerOp:
    """Another modelled op, with a value for its fields; those left out take their first value.

    `op` may be several ops, each with the condition under which it is the one.
    `operands` are this op's, in the order in which they reach the instruction.
    """

    op: type[Op] | Mapping[type[Op], Term]
    fields: Mapping[str, Like]
    operands: tuple[Types | Term, ...]

    def __post_init__(self) -> None:
        for op, when in self.conditions.items():
            if not (isinstance(op, type) and hasattr(op, "key") and hasattr(op, "name")):
                raise TypeError(f"a LowerOp takes the class of another model, and this is {op!r}")
            all_of([when])
        if not isinstance(self.fields, Mapping):
            raise TypeError(f"a LowerOp's fields are a dictionary from names to terms, and this is {self.fields!r}")
        _check_operands(self.operands)

    @property
    def conditions(self) -> Mapping[type[Op], Term]:
        return self.op if isinstance(self.op, Mapping) else {self.op: lift(True)}
