"""A model bound to one release: its space, rules and map as terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from formal.facts import OpDefinition, Target
from formal.lang.attributes import Attribute
from formal.lang.instructions import Instruction, LowerOp, spelled
from formal.lang.op import Citation, Op
from formal.lang.operands import Operand, Result
from formal.lang.scope import Argument
from formal.lang.sizes import Size
from formal.lang.targets import targets_in
from formal.lang.types import Types
from formal.logic.evaluate import evaluator, failing_bits, predicate
from formal.logic.space import Space
from formal.logic.terms import Config, Term, Value, all_of, choose, fields_of, lift, walk
from formal.logic.where import parse_where


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    text: str
    citation: Citation
    term: Term


@dataclass(frozen=True, eq=False)
class Refinement:
    """The op that a higher one lowers to, with its rules restated over the higher op's fields."""

    op: str
    rules: tuple[Rule, ...]
    # The op's name in each configuration, since `op` may list several.
    chosen: Term
    written: LowerOp
    # The names of the lower ops' own fields in this release.
    fields: frozenset[str]


class Expected(NamedTuple):
    """What the map says of one configuration."""

    instruction: str
    operands: tuple[str, ...]
    assembly: str

    def has_operands(self, operands: tuple[str, ...]) -> bool:
        """A flag is printed as `true` or as `1`, by the type of its parameter."""
        return operands == self.operands or [*map(_as_number, operands)] == [*map(_as_number, self.operands)]


def _as_number(operand: str) -> str:
    return {"true": "1", "false": "0"}.get(operand, operand)


@dataclass(frozen=True, eq=False)
class Model:
    op: type[Op]
    name: str
    # The name, with the pipeline if the op has several.
    key: str
    summary: str
    definition: OpDefinition
    pipeline: str
    space: Space
    attributes: tuple[Attribute[object], ...]
    operands: tuple[Operand[Types], ...]
    results: tuple[Result[Types], ...]
    # The positions in a configuration of each argument's fields.
    positions: dict[str, range]
    rules: tuple[Rule, ...]
    instruction: Instruction | None
    refinement: Refinement | None
    family: str | None
    # Whether the instruction is one of the pipeline's table, rather than inline assembly.
    tabled: bool
    target: Term
    meaning: tuple[Term, ...]
    may_reject: Term
    sizes: dict[str, Size]
    # What the model leaves out of its space on purpose: each reason, with what it takes for granted.
    assumptions: tuple[tuple[str, Term], ...] = ()
    sample: int | None = None
    # The methods that only repeat what a toolchain was seen to do.
    inferred: tuple[str, ...] = ()
    # `file:line` of the members that a user's file declares; under `@lowering` and the like, of the marked method.
    places: dict[str, str] = field(default_factory=dict)

    @cached_property
    def legal(self) -> Term:
        """True of exactly the legal configurations."""
        return all_of([*(rule.term for rule in self.rules), self.space.term])

    @cached_property
    def earlier_names(self) -> dict[str, str]:
        """The name of each argument, by the other names that it has gone by."""
        arguments: list[Argument[Any]] = [*self.attributes, *self.operands, *self.results]
        pairs = [(old, argument.name) for argument in arguments for old in argument.earlier_names]
        # Several arguments may stand for the values of one variadic operand.
        counts = Counter(old for old, _ in set(pairs))
        return {old: new for old, new in pairs if old not in self.positions and counts[old] == 1}

    def comparisons(self) -> Iterator[tuple[str, str, Value]]:
        """Each rule or marked method, with each field that it reads and each constant that it compares it with."""
        terms = [*((rule.name, rule.term) for rule in self.rules), ("@target", self.target)]
        terms += [("@may_reject", self.may_reject), *(("@assumes", term) for term in self.space.constraints)]
        if self.instruction:
            immediates = [operand for operand in self.instruction.operands if isinstance(operand, Term)]
            terms += [("@lowering", part) for part in (*self.instruction.name.parts, *immediates)]
        for member, node in ((member, node) for member, term in terms for node in walk(term)):
            rows = node.data if node.op in ("among", "lookup") else ()
            if node.op == "=" and node.args[1].op == "const":
                rows = [(node.args[1].data,)]
            for key, value in (pair for row in rows for pair in zip(node.args, row, strict=False)):
                if key.op == "var":
                    yield member, key.data.name, value

    def breaking_only(self, broken: Rule) -> Term:
        return all_of([*(~r.term if r is broken else r.term for r in self.rules), self.space.term])

    @cached_property
    def broken(self) -> Callable[[Config], int]:
        """The rules that a configuration breaks, as a bit set; 0 if it is legal."""
        return failing_bits(self.space.fields, [rule.term for rule in self.rules])

    def rules_in(self, bits: int) -> list[Rule]:
        return [rule for index, rule in enumerate(self.rules) if bits >> index & 1]

    def read_by(self, bits: int) -> set[str]:
        """The fields that those rules read."""
        return {name for rule in self.rules_in(bits) for name in fields_of(rule.term)}

    @cached_property
    def is_optional(self) -> Callable[[Config], bool]:
        return predicate(self.space.fields, self.may_reject)

    @property
    def is_specified(self) -> bool:
        """Whether it says anything of the op, or is only a space of configurations."""
        return bool(self.rules or self.instruction or self.refinement)

    @cached_property
    def targets(self) -> Callable[[Config], tuple[Target, ...]]:
        """The minimum targets that have a configuration; none if the model states none."""
        evaluate = evaluator(self.space.fields, [self.target])
        return lambda config: targets_in(spelled(evaluate(config)))

    def minimum_target(self, config: Config) -> Target | None:
        """The one that the configuration is compiled for."""
        return next(iter(self.targets(config)), None)

    @cached_property
    def expected(self) -> Callable[[Config], Expected]:
        instruction = self.instruction
        if instruction is None:
            return lambda config: Expected("", (), "")
        name, assembly = instruction.name.parts, instruction.assembly.parts if instruction.assembly else ()
        seen = (_seen_as(operand, instruction.is_intrinsic) for operand in instruction.operands)
        evaluate = evaluator(self.space.fields, [*chain(name, assembly, *seen)])
        middle, end = len(name), len(name) + len(assembly)

        def expected(config: Config) -> Expected:
            values = evaluate(config)
            operands = tuple([str(value) for value in values[end:] if value is not None])
            return Expected(spelled(values[:middle]), operands, spelled(values[middle:end]))

        return expected

    def lowers_to(self, config: Config) -> str:
        return spelled(self._lower_op(config)) or self.expected(config).instruction

    @cached_property
    def _lower_op(self) -> Callable[[Config], Config]:
        return evaluator(self.space.fields, [self.refinement.chosen if self.refinement else lift(None)])

    def where(self, text: str, any_value: bool = False) -> Term:
        """A `--where` condition over this model's fields and rules."""
        op, rules = self.definition, {rule.name: rule.term for rule in self.rules}
        defined = [attribute.name for attribute in op.attributes] + [v.name for v in (*op.operands, *op.results)]
        return parse_where(text, self.space, rules, any_value, {*defined, *self.earlier_names})


def _seen_as(operand: Types | Term, of_intrinsic: bool) -> tuple[Term, ...]:
    """An immediate goes by its value, and so does an operand that is a constant. Any other goes by its name."""
    if isinstance(operand, Term) and operand.sort == "bool":
        return (choose(operand, "true", "false") if of_intrinsic else choose(operand, 1, 0),)
    if isinstance(operand, Term):
        return (operand,)
    if operand.value.op == "const":
        return (choose(operand.present, operand.name),)
    return choose(operand.present & ~operand.value.given, operand.name), operand.value
