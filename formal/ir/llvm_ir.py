"""Finds the call in a probe's LLVM IR, and traces its operands back to the op's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, takewhile

from formal.ir.offsets import TRANSPOSED, Offsets
from formal.ir.signature import Parameter

# Where a value comes from: an operand and the indices into it, or a constant with no indices.
Origin = tuple[str, tuple[int, ...]]

_STATEMENT = re.compile(r"\n  (?:(%[\w.]+) = )?(?:tail )?(\w+) (.*)")
_CALLEE = re.compile(r'(?:@([\w.$]+)|asm [a-z ]{0,60}"([^"]*)", "([^"]*)")\(')
# A struct, or a constant with commas of its own.
_STRUCT = re.compile(r"\{[^{}]*+\}|<[^<>,]*+,[^<>]*+>|\([^(),]*+,[^()]*+\)")
_DEEPEST = 50
_INDICES = re.compile(r"(?:i\d+ )?\d{1,9}(?:, \d{1,9})*")
# Of an aggregate. Putting one inside another can double them with each line.
_MOST_PIECES = 4096
_MOST_PARAMETERS = 256
_COPIES = ("bitcast", "addrspacecast", "freeze", "zext")
ARITHMETIC = re.compile(r"f?(?:add|sub|mul|neg)|[fsu](?:div|rem)|[fi]cmp")
_RESULT = "result"


@dataclass(frozen=True)
class Call:
    instruction: str
    operands: tuple[str, ...]
    line: str
    # As they are written; an empty one stands for a run of computed values.
    arguments: tuple[str, ...]


def without_overloads(intrinsic: str) -> str:
    """An overloaded intrinsic's name ends in the address spaces of its pointers."""
    return re.sub(r"(\.p\d+)+$", "", intrinsic)


def find_call(function: str, parameters: Sequence[Parameter]) -> Call:
    """The function's last call or, if it has none, its first arithmetic.

    Operands that arrive whole and in order go by their bare names.
    """
    origins: dict[str, Origin] = {
        f"%{index}": (p.operand, () if p.position is None else (p.position,)) for index, p in enumerate(parameters)
    }
    assembled: dict[str, dict[tuple[int, ...], Origin]] = {}
    instruction, line = "", ""
    operands: list[Origin] = []
    returned: list[Origin] = []
    written: list[str] = []

    def origin(value: str) -> Origin:
        return origins.get(value) or ("computed" if value.startswith("%") else value, ())

    statements = _STATEMENT.findall(function)
    origins |= dict.fromkeys(
        _transposed(statements, parameters) if "getelementptr" in function else (), (TRANSPOSED, ())
    )
    for name, opcode, rest in statements:
        # Without its metadata. Inline assembly may have the same signs.
        rest = rest if opcode == "call" else rest.partition(", !")[0]
        if opcode in ("extractvalue", "extractelement"):
            source, _, indices = rest[rest.rfind("%") :].partition(", ")
            if (found := origins.get(source)) and (at := _indices(indices)):
                origins[name] = found[0], (*found[1], *at)
        elif opcode in _COPIES:
            origins[name] = origin(rest.rpartition(" to ")[0].rpartition(" ")[2] or rest.rpartition(" ")[2])
        elif opcode in ("insertvalue", "insertelement"):
            whole, part, *place = (*_values(rest), "", "")
            pieces, before = assembled.get(part, {(): origin(part)}), assembled.get(whole, {})
            if (at := _indices(", ".join(place[:-2]))) and len(before) + len(pieces) <= _MOST_PIECES:
                assembled[name] = before | {(*at, *inner): o for inner, o in pieces.items()}
        elif opcode == "call" and (call := _CALLEE.search(rest)):
            written = _values(rest[call.end() :].rpartition(")")[0])
            arguments = [origin(value) for value in written]
            instruction, operands = (call[1], arguments) if call[1] else _inline(call[2], call[3], arguments)
            origins[name], line = (_RESULT, ()), f"call {rest}"
        elif not instruction and ARITHMETIC.fullmatch(opcode):
            instruction = f"{opcode}.{rest.partition(' ')[0]}" if opcode.endswith("cmp") else opcode
            operands, line = [origin(value) for value in _values(rest)], f"{opcode} {rest}"
        elif opcode == "ret":
            returned = [piece for _, piece in sorted(assembled.get(rest.rpartition(" ")[2], {}).items())]
    shuffled = [f"-> {name}" for name in _names(returned) if name.startswith(f"{_RESULT}[")]
    inputs = {f"%{index}" for index in range(len(parameters))}
    runs = groupby(written, key=lambda value: not value.startswith("%") or value in inputs)
    passed = tuple(value for whole, run in runs for value in (run if whole else [""]))
    return Call(instruction, (*_names(operands), *shuffled), line, passed)


def _transposed(statements: Sequence[tuple[str, str, str]], parameters: Sequence[Parameter]) -> Iterator[str]:
    # A memref is passed as several values, and whatever no statement defines is one of those.
    defined = {name for name, _, _ in statements}
    offsets = Offsets(takewhile(lambda name: name not in defined, map("%{}".format, range(_MOST_PARAMETERS))))
    for name, opcode, rest in statements:
        values = _values(rest) if opcode in ("add", "mul", "getelementptr") else []
        if opcode == "add":
            offsets.sum(name, values)
        elif opcode == "mul":
            offsets.product(name, values, next((int(v) for v in values if re.fullmatch(r"-?\d{1,20}", v)), None))
        elif values and offsets.is_transposed(values[-1], parameters):
            yield name


def _values(arguments: str) -> list[str]:
    """The values in a list of typed arguments."""
    for _ in range(_DEEPEST):
        arguments, found = _STRUCT.subn("struct", arguments)
        if not found:
            break
    return [argument.rpartition(" ")[2] for argument in arguments.split(", ") if argument]


@cache
def _indices(text: str) -> tuple[int, ...]:
    """Empty, unless all are numbers."""
    return tuple([int(index.rpartition(" ")[2]) for index in text.split(", ")]) if _INDICES.fullmatch(text) else ()


def _names(origins: Sequence[Origin]) -> list[str]:
    names = []
    for source, run in groupby(origins, key=lambda origin: origin[0]):
        paths = [path for _, path in run]
        if paths[0] and not any(paths[0]) and paths == sorted(set(paths)):
            names.append(source)
        else:
            names += [source + "".join(f"[{index}]" for index in path) for path in paths]
    return names


def _inline(template: str, constraints: str, arguments: Sequence[Origin]) -> tuple[str, list[Origin]]:
    """The last instruction of an inline PTX block, with its placeholders resolved."""
    codes = [code for code in constraints.split(",") if code and code[0] != "~"]
    outputs = sum(code[0] == "=" for code in codes)
    slots: dict[str, Origin] = {f"${index}": (_RESULT, (index,)) for index in range(outputs)}
    for index, (code, argument) in enumerate(zip(codes[outputs:], arguments, strict=False), outputs):
        slots[f"${index}"] = argument
        if code.isdigit():
            slots[f"${code}"] = argument
    instruction, operands = "", []
    for statement in re.sub(r"\\0[9A]", " ", template).split(";"):
        opcode, *words = re.findall(r"[^\s,{}\[\]]+", statement) or [""]
        if opcode.startswith("@") and words:
            # A guard counts as the last operand.
            opcode, *words = *words, opcode[1:]
        if opcode.startswith("setp.ne") and len(words) == 3 and words[2] == "0":
            slots[words[0]] = slots.get(words[1], (words[1], ()))
        elif opcode and opcode[0] != ".":
            instruction, operands = opcode, [slots.get(word, (word, ())) for word in words]
    return instruction, operands
