"""Decodes a probe's SPIR-V binary, without LLVM's help."""

import struct
from collections.abc import Iterator, Mapping, Sequence

from formal.ir.spirv_grammar import Grammar, Opcode

MAGIC = struct.pack("<I", 0x07230203)
_HEADER_WORDS = 5
# A type's name can repeat those of earlier types, and so grow exponentially.
_LONGEST_TYPE = 1000
_MOST_CONSTANT_WORDS = 4
_USES = {"0": "MatrixA", "1": "MatrixB", "2": "MatrixAcc"}
# What stands around the probed instruction in its function.
_FRAME = ("OpLabel", "OpReturn")


def decode(grammar: Grammar, binary: bytes) -> Iterator[tuple[str, list[int | str]]]:
    """The opcode of each function's last instruction, and its operands; no opcode if the function has none.

    An operand is a parameter's position, or as text a constant's value, a bit of a mask, a literal or a type.
    """
    known: dict[int, int | str] = {}
    last: tuple[Opcode, Sequence[int]] | None = None
    parameters = 0
    for opcode, words in _instructions(grammar, binary):
        name = opcode.opname
        if name.startswith("OpType") and words:
            known[words[0]] = _type(grammar, name, words[1:], known)[:_LONGEST_TYPE]
        elif name.startswith("OpConstant") and len(words) >= 2:
            number = sum(word << 32 * place for place, word in enumerate(words[2 : 2 + _MOST_CONSTANT_WORDS]))
            known[words[1]] = "1" if name == "OpConstantTrue" else str(number)
        elif name == "OpFunction":
            last, parameters = None, 0
        elif name == "OpFunctionParameter" and len(words) == 2:
            known[words[1]], parameters = parameters, parameters + 1
        elif name == "OpFunctionEnd":
            yield (last[0].opname, list(_operands(grammar, *last, known))) if last else ("", [])
        elif name not in _FRAME:
            last = opcode, words


def _instructions(grammar: Grammar, binary: bytes) -> Iterator[tuple[Opcode, Sequence[int]]]:
    words = struct.unpack_from(f"<{len(binary) // 4}I", binary)
    start = _HEADER_WORDS
    while start < len(words) and (length := words[start] >> 16):
        number = words[start] & 0xFFFF
        yield grammar.opcodes.get(number) or Opcode(f"opcode {number}", number), words[start + 1 : start + length]
        start += length


def _type(grammar: Grammar, name: str, words: Sequence[int], known: Mapping[int, int | str]) -> str:
    def scope(word: int) -> str:
        value = str(known.get(word))
        return grammar.case("Scope", int(value)) if value.isdecimal() else value

    match name, words:
        case "OpTypeBool", []:
            return "i1"
        case "OpTypeInt", [width, signed]:
            return f"{'s' * bool(signed)}i{width}"
        case "OpTypeFloat", [width]:
            return f"f{width}"
        case "OpTypeFloat", [16, 0]:
            return "bf16"
        case "OpTypeVector", [element, count]:
            return f"vector<{count}x{known.get(element)}>"
        case "OpTypePointer", [storage, pointee]:
            return f"!spirv.ptr<{known.get(pointee)}, {grammar.case('StorageClass', storage)}>"
        case "OpTypeCooperativeMatrixKHR" | "OpTypeCooperativeMatrixNV", [element, where, rows, columns, *use]:
            shape = f"{known.get(rows)}x{known.get(columns)}x{known.get(element)}, {scope(where)}"
            if use:
                return f"!spirv.coopmatrix<{shape}, {_USES.get(str(known.get(use[0])), 'an unknown use')}>"
            return f"!spirv.NV.coopmatrix<{shape}>"
    return name


def _operands(
    grammar: Grammar, opcode: Opcode, words: Sequence[int], known: Mapping[int, int | str]
) -> Iterator[int | str]:
    for place, word in enumerate(words):
        slot = opcode.operands[min(place, len(opcode.operands) - 1)] if opcode.operands else None
        if slot is None or (place >= len(opcode.operands) and slot.quantifier != "*"):
            yield str(word)
        elif slot.kind in grammar.masks:
            yield from (grammar.case(slot.kind, 1 << bit) for bit in range(32) if word >> bit & 1)
        elif slot.kind != "IdResult":
            yield known.get(word, "an unknown value") if slot.kind.startswith("Id") else str(word)
