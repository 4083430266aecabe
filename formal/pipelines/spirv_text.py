"""Reads a probe's function in MLIR's generic form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from formal.writer import Parameter

_OP = re.compile(
    r'^ *(?:(?P<result>%\w+)[^"\n]* = )?"(?P<name>[\w.]+)"\((?P<operands>[^)]*)\)'
    r"(?: <?\{(?P<attributes>.*)\}>?)? : \((?P<inputs>.*)\) -> (?P<outputs>.*)",
    re.MULTILINE,
)
_ENUM = re.compile(r"#[\w.]+<([\w| ]*)>")


@dataclass(frozen=True)
class GenericOp:
    name: str
    result: str
    operands: tuple[str, ...]
    # An enum's value is its cases, in order and without `None`; an attribute with no other case is left out.
    attributes: dict[str, str]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    line: str

    @property
    def facts(self) -> list[str]:
        """All that the op says, apart from which values its operands are."""
        attributes = (f"{name} = {value}" for name, value in sorted(self.attributes.items()))
        types = (f"operand type {text}" for text in self.inputs)
        return [self.name, *attributes, *types, *(f"result type {text}" for text in self.outputs)]


def generic_ops(text: str) -> list[GenericOp]:
    """The ops that have no regions, but for the return. SPIR-V does not tell signless from unsigned, nor does this."""
    return [_op(match) for match in _OP.finditer(text) if not match["name"].lower().endswith(".return")]


def operand_names(values: Sequence[Parameter | str]) -> tuple[str, ...]:
    """The values as a map names them: those of a variadic operand, if in order, count as one."""
    names = []
    for before, value in zip([None, *values], values, strict=False):
        if isinstance(value, str):
            names.append(value)
        elif not value.position:
            names.append(value.operand)
        elif not (isinstance(before, Parameter) and before[:2] == (value.operand, value.position - 1)):
            names.append(value.name[1:])
    return tuple(names)


def _op(match: re.Match[str]) -> GenericOp:
    def parts(group: str) -> tuple[str, ...]:
        return tuple(_split(re.sub(r"(?<![a-wyz])ui(?=\d)", "i", match[group] or "").strip("()")))

    pairs = (entry.partition(" = ") for entry in parts("attributes"))
    attributes = {name: text for name, _, value in pairs if (text := _value(value or "unit"))}
    line = match[0].strip()
    return GenericOp(
        match["name"], match["result"] or "", parts("operands"), attributes, parts("inputs"), parts("outputs"), line
    )


def _value(text: str) -> str:
    if enum := _ENUM.fullmatch(text):
        return "|".join(case for case in map(str.strip, enum[1].split("|")) if case != "None")
    return text.partition(" : ")[0]


def _split(text: str) -> Iterator[str]:
    """The entries of a list whose entries may have commas inside brackets."""
    entry = ""
    for piece in filter(None, text.split(", ")):
        entry += f", {piece}" if entry else piece
        if sum(map(entry.count, "<[(")) == sum(map(entry.count, ">])")):
            yield entry
            entry = ""
