"""Writes configurations as MLIR in generic form, from the release's own op definition."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b
from sys import intern
from typing import Any, Generic, TypeVar

from formal.ir.signature import Parameter
from formal.lang.attributes import Attribute
from formal.lang.model import Model
from formal.lang.scope import Reader
from formal.logic.terms import Config, Term

T = TypeVar("T")

FUNCTION = "probe"
# Between the parts of a file for `--split-input-file`.
SEPARATOR = "// -----\n"
# Marks in a function's text that are filled in for each probe.
_INDEX, _ATTRIBUTES = "\0", "\1"
_LONGEST_PLAIN_TYPE = 8
_CAST = "builtin.unrealized_conversion_cast"


@dataclass(frozen=True)
class Frame:
    """The function around an op, in the dialect that its pipeline takes."""

    function: str
    return_: str
    constant: str
    # For a type that no pass converts in a function's signature: the type that it lowers to.
    carrier: Callable[[str], str | None] = lambda text: None

    def wrap(self, name: str, parameters: str, body: Sequence[str], results: Mapping[str, str]) -> list[str]:
        """The lines of a function that returns `results`, so that no tool can drop the op as unused."""
        types = ", ".join(results.values())
        arrow = "" if not results else f" -> {types}" if len(results) == 1 else f" -> ({types})"
        ending = f"{self.return_} {', '.join(results)} : {types}" if results else self.return_
        return [f"{self.function} @{name}({parameters}){arrow} {{", *(f"  {s}" for s in (*body, ending)), "}"]


LLVM_FUNCTION = Frame("llvm.func", "llvm.return", "llvm.mlir.constant({value} : {type}) : {type}")
BUILTIN_FUNCTION = Frame("func.func", "func.return", "arith.constant {value} : {type}")


@dataclass(frozen=True)
class Module:
    """One tool's input or output: a text for each probe, and the text that they share."""

    units: Mapping[int, str]
    before: str = ""
    after: str = ""

    @property
    def text(self) -> str:
        return "".join([self.before, *self.units.values(), self.after])

    def only(self, indices: Iterable[int]) -> Module:
        return Module({index: self.units[index] for index in indices}, self.before, self.after)


@dataclass(frozen=True)
class _Signature:
    pieces: tuple[str, ...]
    segments: str
    parameters: tuple[Parameter, ...]
    aliases: dict[str, str] = field(default_factory=dict)


class _Memo(dict[Config, T], Generic[T]):
    def __init__(self, compute: Callable[[Config], T]) -> None:
        self._compute = compute

    def __missing__(self, key: Config) -> T:
        self[key] = value = self._compute(key)
        return value


class Writer:
    """Writes one op. Each distinct attribute and signature is spelled once, then looked up."""

    def __init__(self, model: Model, frame: Frame) -> None:
        self.model, self.frame = model, frame
        self._types_start = max((model.positions[a.name].stop for a in model.attributes), default=0)
        self._signatures = _Memo(lambda values: self._signature(values, compact=True))
        self._attributes = [
            (slice(model.positions[a.name].start, model.positions[a.name].stop), _Memo(self._speller(a)))
            for a in model.attributes
        ]
        self._attribute_lists = _Memo(self._attribute_list)

    def module(self, configs: Mapping[int, Config]) -> Module:
        """One line for each configuration, whose op has the location `p:INDEX:1`."""
        start, signatures, attribute_lists = self._types_start, self._signatures, self._attribute_lists
        used: dict[int, _Signature] = {}
        units = {}
        for index, config in configs.items():
            signature = signatures[config[start:]]
            used[id(signature)] = signature
            head, opening, closing, tail = signature.pieces
            attributes = attribute_lists[config[:start]] + signature.segments
            units[index] = f"{head}{index}{opening}{attributes[2:]}{closing}{index}{tail}"
        aliases = {name: text for signature in used.values() for name, text in signature.aliases.items()}
        return Module(units, "".join(f"{name} = {text}\n" for name, text in aliases.items()))

    def batch(self, configs: Sequence[Config]) -> Module:
        """The configurations, numbered from 0. A single one is written just as its reproducer is."""
        return Module({0: self.function(configs[0])}) if len(configs) == 1 else self.module(dict(enumerate(configs)))

    def function(self, config: Config, name: str = f"{FUNCTION}0") -> str:
        """A function for people to read."""
        signature = self._signature(config[self._types_start :], compact=False)
        head, opening, closing = signature.pieces
        attributes = (self._attribute_lists[config[: self._types_start]] + signature.segments)[2:]
        if not attributes:
            opening, closing = re.sub(r" <?\{$", "", opening), re.sub(r"^\}>?", "", closing)
        return f"{head.removesuffix(FUNCTION)}{name}{opening}{attributes}{closing}"

    def parameters(self, config: Config) -> tuple[Parameter, ...]:
        return self._signatures[config[self._types_start :]].parameters

    def _reader(self, start: int, values: Config) -> Reader:
        named = dict(zip(self.model.space.names[start:], values, strict=False))

        def read(term: Term) -> Any:
            return term.data if term.op == "const" else named[term.data.name]

        return read

    def _speller(self, attribute: Attribute[object]) -> Callable[[Config], str]:
        def spell(values: Config) -> str:
            text = attribute.spell(self._reader(self.model.positions[attribute.name].start, values))
            return "" if text is None else f", {attribute.definition.name} = {text}".removesuffix(" = unit")

        return spell

    def _attribute_list(self, values: Config) -> str:
        return "".join([spelled[values[part]] for part, spelled in self._attributes])

    def _signature(self, values: Config, compact: bool) -> _Signature:
        read = self._reader(self._types_start, values)
        definition = self.model.definition
        aliases: dict[str, str] = {}

        def short(text: str) -> str:
            if not compact or len(text) <= _LONGEST_PLAIN_TYPE:
                return text
            text = intern(text)
            aliases[_alias(text)] = text
            return _alias(text)

        operands: list[Parameter] = []
        parameters: list[Parameter] = []
        body, counts = [], []
        for defined in definition.operands:
            # Several operands of a model may share one variadic operand.
            declared = [operand for operand in self.model.operands if operand.definition == defined]
            numbered = defined.arity == "variadic" and len(declared) == 1
            given = [(operand, *entry) for operand in declared for entry in enumerate(operand.types.spell(read))]
            counts.append(len(given))
            for operand, position, text in given:
                operands.append(value := Parameter(operand.name, position if numbered else None, intern(text)))
                if (constant := read(operand.types.value)) is not None:
                    body.append(f"{value.name} = {self.frame.constant.format(value=constant, type=text)}")
                elif carrier := self.frame.carrier(text):
                    parameters.append(Parameter(f"raw_{value.operand}", value.position, carrier))
                    body.append(f"{value.name} = {_CAST} {parameters[-1].name} : {short(carrier)} to {short(text)}")
                else:
                    parameters.append(value)
        produced = [text for result in self.model.results for text in result.types.spell(read)]
        result_types = [short(text) for text in produced]
        results = {f"%r{index or ''}": text for index, text in enumerate(result_types)}
        # An op that has no properties does not parse with an empty list of them.
        has_properties = definition.properties and (definition.attributes or definition.segments)
        attributes = f"<{{{_ATTRIBUTES}}}>" if has_properties else f"{{{_ATTRIBUTES}}}"
        outputs = result_types[0] if len(results) == 1 else f"({', '.join(result_types)})"
        body.append(
            f"{', '.join(results) + ' = ' if results else ''}"
            f'"{definition.name}"({", ".join([o.name for o in operands])}) {attributes}'
            f" : ({', '.join([short(o.type) for o in operands])}) -> {outputs}"
            + (f' loc("p":{_INDEX}:1)' if compact else "")
        )
        returned: dict[str, str] = {}
        for (name, own), text in zip(results.items(), produced, strict=True):
            if carrier := self.frame.carrier(text):
                body.append(f"{name}_raw = {_CAST} {name} : {own} to {short(carrier)}")
            returned |= {f"{name}_raw": short(carrier)} if carrier else {name: own}
        declarations = ", ".join([f"{p.name}: {short(p.type)}" for p in parameters])
        lines = self.frame.wrap(FUNCTION + _INDEX, declarations, body, returned)
        text = (" " if compact else "\n").join(lines) + "\n"
        segments = f", {definition.segments} = array<i32: {', '.join(map(str, counts))}>"
        pieces = tuple(text.replace(_ATTRIBUTES, _INDEX).split(_INDEX))
        return _Signature(pieces, segments if definition.segments else "", tuple(parameters), aliases)


@cache
def _alias(type_text: str) -> str:
    """Parsing a long type once, not in every probe, is most of a batch's speed."""
    return f"!t{blake2b(type_text.encode(), digest_size=6).hexdigest()}"
