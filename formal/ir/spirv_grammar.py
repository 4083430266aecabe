"""The Khronos grammar of SPIR-V: each instruction's operands, and each enum's cases."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from formal.errors import ToolError
from formal.facts import Entry
from formal.ir.signature import OPTIONAL, OVERLOADED, REPEATED


class Slot(Struct, frozen=True):
    kind: str
    quantifier: Literal["", "?", "*"] = ""


class Opcode(Struct, frozen=True):
    opname: str
    opcode: int
    operands: tuple[Slot, ...] = ()


class _Case(Struct, frozen=True):
    enumerant: str
    # A mask's bits are written in hexadecimal, as text.
    value: int | str


class _Kind(Struct, frozen=True):
    kind: str
    category: str
    enumerants: tuple[_Case, ...] = ()


class _Document(Struct, frozen=True):
    instructions: tuple[Opcode, ...]
    operand_kinds: tuple[_Kind, ...]


class Grammar:
    def __init__(self, path: Path) -> None:
        try:
            document = msgspec.json.decode(path.read_bytes(), type=_Document)
            self.cases = {
                kind.kind: {int(str(case.value), 0): case.enumerant for case in kind.enumerants}
                for kind in document.operand_kinds
            }
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise ToolError(f"cannot read the SPIR-V grammar {path}: {error}") from error
        self.opcodes = {opcode.opcode: opcode for opcode in document.instructions}
        self.masks = {kind.kind for kind in document.operand_kinds if kind.category == "BitEnum"}

    def case(self, kind: str, number: int) -> str:
        return self.cases.get(kind, {}).get(number, str(number))

    def table(self) -> tuple[Entry, ...]:
        """The result's type is the first parameter, as in the binary. A mask stands for its bits and their operands."""
        arities = {"": OVERLOADED, "?": OPTIONAL, "*": REPEATED}
        return tuple(
            Entry(
                opcode.opname,
                tuple(
                    REPEATED if slot.kind in self.masks else arities[slot.quantifier]
                    for slot in opcode.operands
                    if slot.kind != "IdResult"
                ),
                tuple(OVERLOADED for slot in opcode.operands if slot.kind == "IdResult"),
            )
            for opcode in self.opcodes.values()
        )
