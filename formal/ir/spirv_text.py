"""The ops of a probe's function, without what SPIR-V cannot tell apart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from formal.ir.mlir_ops import GenericOp, ops_in
from formal.ir.signature import Parameter

_ENUM = re.compile(r"#[\w.]+<([\w| ]*)>")
_UNSIGNED = re.compile(r"(?<![a-wyz])ui(?=\d)")


@dataclass(frozen=True)
class SpirvOp:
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


def spirv_ops(text: str) -> list[SpirvOp]:
    """The ops that have no regions, but for the return. SPIR-V does not tell signless from unsigned, nor does this."""
    return [_op(op) for op in ops_in(text) if not op.name.lower().endswith(".return")]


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


def _op(op: GenericOp) -> SpirvOp:
    values = zip(op.attributes, map(_value, _signless(op.attributes.values())), strict=True)
    attributes = {name: value for name, value in values if value}
    inputs, outputs = _signless(op.operand_types), _signless(op.result_types)
    return SpirvOp(op.name, op.results, op.operands, attributes, inputs, outputs, op.text)


def _signless(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(_UNSIGNED.sub("i", text) for text in texts)


def _value(text: str) -> str:
    if enum := _ENUM.fullmatch(text):
        return "|".join(case for case in map(str.strip, enum[1].split("|")) if case != "None")
    return text.partition(" : ")[0]
