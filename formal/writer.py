"""Writes configurations as MLIR in generic form, from the release's own op definition."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from hashlib import blake2b
from typing import Any, Generic, NamedTuple, TypeVar

from formal.ir.signature import CARRIER, Parameter
from formal.ir.units import FUNCTION, INDEX, NAME, Unit
from formal.lang.attributes import Attribute
from formal.lang.model import Model
from formal.lang.operands import Operand, Result
from formal.lang.scope import Reader
from formal.lang.types import Types
from formal.logic.terms import Config, Term

T = TypeVar("T")

# Marks the place of the attributes in a function's text.
_ATTRIBUTES = "\1"
_LONGEST_PLAIN_TYPE = 8
_CAST = "builtin.unrealized_conversion_cast"


@dataclass(frozen=True)
class Frame:
    """The function around an op, in the dialect that its pipeline takes."""

    function: str
    return_: str
    constant: str
    # For a type that no pass converts in a function's signature: the type that it lowers to, or the types.
    carrier: Callable[[str], str | tuple[str, ...] | None] = lambda text: None
    # What a parameter of a type cannot do without.
    parameter_attributes: Callable[[str], str] = lambda text: ""

    def carriers(self, text: str) -> tuple[str, ...]:
        found = self.carrier(text) or ()
        return (found,) if isinstance(found, str) else found

    def wrap(self, name: str, parameters: str, body: Sequence[str], results: Mapping[str, str]) -> list[str]:
        """The lines of a function that returns `results`, so that no tool can drop the op as unused."""
        if len(results) > 1 and self.function == "llvm.func":
            struct = f"!llvm.struct<({', '.join(results.values())})>"
            inserts = (f"%all{i + 1} = llvm.insertvalue {v}, %all{i}[{i}] : {struct}" for i, v in enumerate(results))
            body, results = [*body, f"%all0 = llvm.mlir.undef : {struct}", *inserts], {f"%all{len(results)}": struct}
        types = ", ".join(results.values())
        arrow = "" if not results else f" -> {types}" if len(results) == 1 else f" -> ({types})"
        ending = f"{self.return_} {', '.join(results)} : {types}" if results else self.return_
        return [f"{self.function} @{name}({parameters}){arrow} {{", *(f"  {s}" for s in (*body, ending)), "}"]


LLVM_FUNCTION = Frame("llvm.func", "llvm.return", "llvm.mlir.constant({value} : {type}) : {type}")
BUILTIN_FUNCTION = Frame("func.func", "func.return", "arith.constant {value} : {type}")


class _Values(NamedTuple):
    """One operand or result, as text."""

    size: int
    aliases: tuple[str, ...]
    # Each result's type, with the types that it is returned as if those differ.
    results: tuple[tuple[str, tuple[str, ...]], ...]
    names: str = ""
    types: str = ""
    # The function's parameters, and the statements that make the operand of them.
    declared: str = ""
    parameters: tuple[Parameter, ...] = ()
    statements: tuple[str, ...] = ()


class _Signature(NamedTuple):
    pieces: tuple[str, ...]
    segments: str
    parameters: tuple[Parameter, ...]
    aliases: tuple[str, ...]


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
        self._types_start = model.types_start
        self._signatures = _Memo(lambda values: self._signature(values, compact=True))
        self._attributes = [
            (slice(model.positions[a.name].start, model.positions[a.name].stop), _Memo(self._speller(a)))
            for a in model.attributes
        ]
        self._attribute_lists = _Memo(self._attribute_list)
        definition = model.definition
        # Several operands of a model may share one variadic operand.
        self._operands = [
            operand for defined in definition.operands for operand in model.operands if operand.definition == defined
        ]
        self._segments = [
            [i for i, o in enumerate(self._operands) if o.definition == defined] for defined in definition.operands
        ]
        arguments: list[Operand[Types] | Result[Types]] = [*self._operands, *model.results]
        self._values = [
            (
                slice(
                    model.positions[a.name].start - self._types_start, model.positions[a.name].stop - self._types_start
                ),
                [_Memo(partial(self._spelled, a, compact)) for compact in (False, True)],
            )
            for a in arguments
        ]
        # An op that has no properties does not parse with an empty list of them.
        has_properties = definition.properties and (definition.attributes or definition.segments)
        self._dictionary = f"<{{{_ATTRIBUTES}}}>" if has_properties else f"{{{_ATTRIBUTES}}}"

    def unit(self, config: Config) -> Unit:
        """The configuration on one line, for a batch. Its op has the location `p:INDEX:1`."""
        start = self._types_start
        signature = self._signatures[config[start:]]
        head, tail = signature.pieces
        attributes = self._attribute_lists[config[:start]] + signature.segments
        return Unit(f"{head}{attributes[2:]}{tail}", signature.aliases)

    def function(self, config: Config, name: str = f"{FUNCTION}0") -> str:
        """A function for people to read."""
        signature = self._signature(config[self._types_start :], compact=False)
        opening, closing = signature.pieces
        attributes = (self._attribute_lists[config[: self._types_start]] + signature.segments)[2:]
        if not attributes:
            opening, closing = re.sub(r" <?\{$", "", opening), re.sub(r"^\}>?", "", closing)
        return f"{opening.replace(NAME, name)}{attributes}{closing}"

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
        definition = self.model.definition
        spelled = [spellings[compact][values[part]] for part, spellings in self._values]
        operands, results = spelled[: len(self._operands)], spelled[len(self._operands) :]
        produced = [pair for result in results for pair in result.results]
        names = [f"%r{index or ''}" for index in range(len(produced))]
        outputs = produced[0][0] if len(produced) == 1 else f"({', '.join([own for own, _ in produced])})"
        given = [operand for operand in operands if operand.size]
        body = [statement for operand in given for statement in operand.statements]
        body.append(
            f"{', '.join(names) + ' = ' if names else ''}"
            f'"{definition.name}"({", ".join([operand.names for operand in given])}) {self._dictionary}'
            f" : ({', '.join([operand.types for operand in given])}) -> {outputs}"
            + (f' loc("p":{INDEX}:1)' if compact else "")
        )
        returned: dict[str, str] = {}
        for name, (own, carriers) in zip(names, produced, strict=True):
            raw = {f"{name}_raw{index or ''}": carrier for index, carrier in enumerate(carriers)}
            body += [f"{', '.join(raw)} = {_CAST} {name} : {own} to {', '.join(carriers)}"] if raw else []
            returned |= raw or {name: own}
        declared = ", ".join([operand.declared for operand in given if operand.declared])
        text = (" " if compact else "\n").join(self.frame.wrap(NAME, declared, body, returned)) + "\n"
        segments = ""
        if definition.segments:
            counts = (sum(operands[i].size for i in shared) for shared in self._segments)
            segments = f", {definition.segments} = array<i32: {', '.join(map(str, counts))}>"
        parameters = sum([operand.parameters for operand in given], ())
        aliases = dict.fromkeys([alias for each in spelled for alias in each.aliases])
        return _Signature(tuple(text.split(_ATTRIBUTES)), segments, parameters, tuple(aliases))

    def _spelled(self, argument: Operand[Types] | Result[Types], compact: bool, values: Config) -> _Values:
        read = self._reader(self.model.positions[argument.name].start, values)
        texts, aliases = argument.types.spell(read), dict[str, None]()

        def short(text: str) -> str:
            if not compact or len(text) <= _LONGEST_PLAIN_TYPE:
                return text
            aliases[f"{alias_of(text)} = {text}\n"] = None
            return alias_of(text)

        if isinstance(argument, Result):
            results = tuple((short(text), tuple(map(short, self.frame.carriers(text)))) for text in texts)
            return _Values(len(texts), tuple(aliases), results)
        shared = sum(other.definition == argument.definition for other in self._operands) > 1
        numbered = argument.definition is not None and argument.definition.arity == "variadic" and not shared
        own = [Parameter(argument.name, position if numbered else None, text) for position, text in enumerate(texts)]
        parameters, statements = [], []
        for value in own:
            if (constant := read(argument.types.value)) is not None:
                statements.append(f"{value.name} = {self.frame.constant.format(value=constant, type=value.type)}")
            elif carriers := self.frame.carriers(value.type):
                raw = [Parameter(CARRIER + value.operand, i or value.position, each) for i, each in enumerate(carriers)]
                parameters += raw
                cast = f"{', '.join(p.name for p in raw)} : {', '.join(map(short, carriers))}"
                statements.append(f"{value.name} = {_CAST} {cast} to {short(value.type)}")
            else:
                parameters.append(value)
        declared = ", ".join(f"{p.name}: {short(p.type)}{self.frame.parameter_attributes(p.type)}" for p in parameters)
        names, types = ", ".join(value.name for value in own), ", ".join(map(short, texts))
        return _Values(len(texts), tuple(aliases), (), names, types, declared, tuple(parameters), tuple(statements))


@cache
def alias_of(type_text: str) -> str:
    """Parsing a long type once, not in every probe, is most of a batch's speed."""
    return f"!t{blake2b(type_text.encode(), digest_size=6).hexdigest()}"
