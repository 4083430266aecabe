"""One case's text with all that it refers to, so that cases of any origin can share an input file."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from zlib import crc32

FUNCTION = "probe"
# Stands for a unit's position in its batch.
INDEX = "\0"
NAME = FUNCTION + INDEX
# Between the parts of a file for `--split-input-file`.
SEPARATOR = "// -----\n"

_NUMBERED = re.compile(rf'[@"]{FUNCTION}(\d{{1,9}})\b')
_SYMBOL = re.compile(r"@[\w.$-]+")
_MLIR_MODULE = re.compile(r"^((?:[#!].*\n)*)(\S.*\{\n)((?: .*\n|\n)*)(\}.*\n)", re.MULTILINE)
_MLIR_ITEM = re.compile(r"^  [^ }^].*\n(?:  [ }^].*\n)*", re.MULTILINE)
_IR_LABEL = re.compile(r"[#!]\d+\b")
_IR_DEFINITION = re.compile(r"^(?:declare [^@\n]*|attributes |)(@[\w.$-]+|[#!]\d+)(?:\(| =).*\n", re.MULTILINE)
_IR_HEADER = re.compile(r"^(?:target |%.* = type ).*\n", re.MULTILINE)
_ASSEMBLY_FUNCTION = re.compile(rf"-- Begin function {FUNCTION}(\d{{1,9}})\n")
# `llc` prints the declarations of a PTX module inside its first function.
_DECLARED_INSIDE = re.compile(rf".*\n((?:(?! *// @|\.visible \.func).*\n)+) *// @{FUNCTION}")


class Unit(NamedTuple):
    """Units with one `opening` and `closing` can share a file, which has each of their `declarations` once."""

    text: str
    declarations: tuple[str, ...] = ()
    opening: str = ""
    closing: str = ""

    def file(self, index: int = 0) -> str:
        return "".join([self.opening, *self.declarations, self.text.replace(INDEX, str(index)), self.closing])


class Batch:
    """Units in one file, numbered from `first`."""

    def __init__(self, units: Sequence[Unit], first: int = 0) -> None:
        self.declarations = list(dict.fromkeys(chain.from_iterable(dict.fromkeys([u.declarations for u in units]))))
        self._head = units[0].opening + "".join(self.declarations)
        self._texts = [unit.text.replace(INDEX, str(index)) for index, unit in enumerate(units, first)]
        self.text = "".join([self._head, *self._texts, units[0].closing])

    def locator(self) -> Callable[[int], int | None]:
        """A function from a line of the file to the position of its unit."""
        starts = list(accumulate((text.count("\n") for text in self._texts), initial=self._head.count("\n") + 1))
        return lambda line: bisect_right(starts, line) - 1 if starts[0] <= line < starts[-1] else None


def mlir_units(text: str) -> dict[int, Unit]:
    """The functions in the modules that `mlir-opt` printed, by their numbers."""
    units: dict[int, Unit] = {}
    for aliases, opening, body, closing in _MLIR_MODULE.findall(text):
        # Another run may give the same name to another alias.
        for name, _, value in (line.partition(" = ") for line in reversed(aliases.splitlines())):
            body = re.sub(rf"{re.escape(name)}(?![\w.])", value.replace("\\", r"\\"), body)
        items = [(item, _NUMBERED.search(item)) for item in _MLIR_ITEM.findall(body)]
        shared = {symbol[0]: item for item, name in items if not name and (symbol := _SYMBOL.search(item))}
        for item, name in items:
            if name:
                used = tuple(declaration for symbol, declaration in shared.items() if symbol in item)
                units.setdefault(int(name[1]), Unit(item.replace(name[0][1:], NAME), used, opening, closing))
    return units


def llvm_units(text: str) -> dict[int, Unit]:
    """The functions in the modules that `mlir-translate` printed, by their numbers."""
    units: dict[int, Unit] = {}
    for module in text.split("; ModuleID"):
        head, *pieces = module.split("\ndefine ")
        functions = [piece.partition("\n}\n") for piece in pieces]
        outside = "".join([head, "\n", *(f"{rest}\n" for _, _, rest in functions)])
        linker, header = _Linker(outside), "".join(_IR_HEADER.findall(outside))
        for body, _, _ in functions:
            if name := _NUMBERED.search(body):
                function, declarations = linker.linked(f"define {body.replace(name[0][1:], NAME, 1)}\n}}\n")
                units[int(name[1])] = Unit(function, declarations, header)
    return units


class _Linker:
    """Numbers attribute groups and metadata by their content, so that those of different modules do not clash."""

    def __init__(self, outside: str) -> None:
        self._lines = {match[1]: match[0] for match in _IR_DEFINITION.finditer(outside)}
        self._linked: dict[str, tuple[str, tuple[str, ...]]] = {}

    def linked(self, text: str) -> tuple[str, tuple[str, ...]]:
        """The text with its new numbers, and the lines that define what it uses."""
        labels = _IR_LABEL.findall(text) if "#" in text or "!" in text else []
        used = {name: self._definition(name) for name in (*labels, *_SYMBOL.findall(text)) if name in self._lines}
        if labels:
            text = _IR_LABEL.sub(lambda label: used.get(label[0], (label[0],))[0], text)
        return text, tuple(dict.fromkeys(chain.from_iterable(lines for _, lines in used.values())))

    def _definition(self, name: str) -> tuple[str, tuple[str, ...]]:
        if name not in self._linked:
            # Metadata may refer to itself.
            self._linked[name] = INDEX, ()
            line, lines = self.linked(self._lines[name])
            own = name if name[0] == "@" else f"{name[0]}{crc32(line.encode()) >> 1}"
            self._linked[name] = own, (*lines, line.replace(INDEX, own) if name[0] != "@" else line)
        return self._linked[name]


def assembly_units(text: str) -> dict[int, Unit]:
    """The functions that `llc` printed, by their numbers. What stands between them is shared by all."""
    starts = [(text.rfind("\n", 0, m.start()) + 1, int(m[1])) for m in _ASSEMBLY_FUNCTION.finditer(text)]
    opening, functions = text[: starts[0][0]] if starts else "", {}
    for (start, number), (limit, _) in zip(starts, [*starts[1:], (len(text), 0)], strict=False):
        function, end, rest = text[start:limit].partition("-- End function\n")
        if inside := _DECLARED_INSIDE.match(function):
            opening, function = opening + inside[1], function.replace(inside[1], "", 1)
        functions[number] = (function + end + "}\n" * rest.startswith("}\n")).replace(f"{FUNCTION}{number}", NAME)
        opening += rest.removeprefix("}\n") if rest.strip("}\n \t") and ".extern" in rest else ""
    return {number: Unit(function, (), opening) for number, function in functions.items()}
