"""Finds the uses of an op in a tool's input, and the configuration of each, however it is written."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from formal.execute.parsing import parse
from formal.ir.mlir_ops import GenericOp
from formal.lang.model import Model
from formal.lang.reader import Unmodelled, configuration, implied_counts
from formal.logic.space import Space
from formal.logic.terms import Config, conjuncts, fields_of
from formal.toolchain.tools import Toolchain

_ALIAS = re.compile(r"^(!\w+) = (.*)", re.MULTILINE)
_CONSTANT = re.compile(r"(%\w+) = \S+[cC]onstant[ (](-?\d+)")
_DEEPEST_BRACKETS = 6


class Use(NamedTuple):
    """`start` and `end` are the offsets of the op's name, and of the end of its statement."""

    config: Config
    start: int
    end: int


class Scanner:
    """Reads the generic form itself, since batches are large, and leaves custom syntax to the real parser."""

    def __init__(self, model: Model, tools: Toolchain) -> None:
        self._model, self._tools = model, tools
        self._spans = sorted(model.positions.items(), key=lambda entry: entry[1].start)
        self._values: dict[tuple[str, Hashable], Config] = {}
        # With nothing that ties arguments together, a text reads the same whatever stands beside it.
        owner = {model.space.names[position]: name for name, span in self._spans for position in span}
        own = [term for term in conjuncts(model.space.term) if len({owner[name] for name in fields_of(term)}) == 1]
        self._bare = replace(model, rules=(), space=Space(model.space.fields, tuple(own)))
        name = re.escape(model.definition.name)
        self._generic = re.compile(rf'"{name}"\(([^)]*)\)(?: <?\{{(.*?)\}}>?)? : (.*?)(?: loc\([^)]*\)|$)', re.M)
        self._custom = re.compile(rf"^ *(?:%[^=\n]* = )?({name})(?![\w.]).*", re.MULTILINE)
        self.uses = cache(self._uses)

    def _uses(self, text: str) -> list[Use]:
        if self._model.definition.name not in text:
            return []
        found = (*self._generic_ops(text), *self._custom_ops(text))
        uses = [Use(config, start, end) for op, start, end in found if (config := self._read(op)) is not None]
        return sorted(uses, key=lambda use: use.start)

    def _generic_ops(self, text: str) -> Iterator[tuple[GenericOp, int, int]]:
        op, aliases = self._model.definition.name, dict(_ALIAS.findall(text))

        @cache
        def types(signature: str) -> list[tuple[str, ...]]:
            sides = re.sub(r"!\w+\b(?!\.)", lambda alias: aliases[alias[0]], signature).split(" -> ")
            return [_entries(side[1:-1]) if side.startswith("(") else (side,) for side in sides]

        for match in self._generic.finditer(text):
            pairs = (entry.partition(" = ") for entry in _entries(match[2] or ""))
            attributes = {name: value or "unit" for name, _, value in pairs}
            above = text[text.rfind("func @", 0, match.start()) : match.start()]
            known = {name: int(value) for name, value in _CONSTANT.findall(above)} if "onstant" in above else {}
            operands, (inputs, outputs) = _entries(match[1]), types(match[3])
            constants = tuple(map(known.get, operands))
            yield GenericOp(op, 0, attributes, inputs, outputs, constants, "", operands, match[0]), *match.span()

    def _custom_ops(self, text: str) -> Iterator[tuple[GenericOp, int, int]]:
        if matches := list(self._custom.finditer(text)):
            ops = {op.line: op for op in parse(self._tools, text).ops if op.name == self._model.definition.name}
            for match in matches:
                if op := ops.get(text.count("\n", 0, match.start()) + 1):
                    yield op, match.start(1), match.end()

    def _read(self, op: GenericOp) -> Config | None:
        """Each text of an argument is read once, which is slow, and then looked up."""
        texts = self._texts(op)
        if unread := [entry for entry in texts.items() if entry not in self._values]:
            try:
                config = configuration(self._bare, op)
            except Unmodelled:
                return None
            for name, text in unread:
                span = self._model.positions[name]
                self._values[name, text] = config[span.start : span.stop]
        return sum([self._values[name, texts[name]] for name, _ in self._spans], ())

    def _texts(self, op: GenericOp) -> dict[str, Hashable]:
        """What the op says of each argument."""
        model, definition = self._model, self._model.definition
        counts = _segments(op.attributes.get(definition.segments, ""))
        counts = counts or implied_counts(definition.operands, len(op.operand_types))
        spans = zip(definition.operands, pairwise(accumulate(counts, initial=0)), strict=True)
        operands = {value.name: (*op.operand_types[a:b], *_given(op.constants[a:b])) for value, (a, b) in spans}
        return {
            **{attribute.name: op.attributes.get(attribute.definition.name) for attribute in model.attributes},
            **{operand.name: operand.definition and operands[operand.definition.name] for operand in model.operands},
            **{result.name: op.result_types for result in model.results},
        }


def _entry_pattern() -> re.Pattern[str]:
    plain, inside = r"[^<>()\[\]]++", r"[^<>()\[\]]*+"
    for _ in range(_DEEPEST_BRACKETS):
        inside = rf"(?:{plain}|[<(\[]{inside}[>)\]])*+"
    return re.compile(rf'(?! )(?:"[^"]*+"|[^,"<>()\[\]]++|[<(\[]{inside}[>)\]])++')


_ENTRY = _entry_pattern()


def _entries(text: str) -> tuple[str, ...]:
    """The parts between the commas that stand outside all brackets."""
    return tuple(_ENTRY.findall(text))


def _given(constants: tuple[int | None, ...]) -> list[int]:
    return [constant for constant in constants if constant is not None]


@cache
def _segments(attribute: str) -> list[int]:
    return [int(count) for count in re.findall(r"\d+", attribute.partition(":")[2])]
