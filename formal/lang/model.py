"""A model bound to one release: its space, rules and map as terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

from formal.facts import OpDefinition, Target
from formal.lang.attributes import Attribute
from formal.lang.claims import Claim
from formal.lang.emitted import Run
from formal.lang.instructions import UNUSED, Instruction, LowerOp, spelled, spellings
from formal.lang.op import Citation, Op
from formal.lang.operands import Operand, Result
from formal.lang.scope import Argument
from formal.lang.sizes import Size
from formal.lang.targets import targets_in
from formal.lang.types import Types
from formal.logic.evaluate import evaluator, failing_bits, predicate
from formal.logic.space import Space
from formal.logic.terms import Config, Term, Value, all_of, any_of, choose, fields_of, lift, walk
from formal.logic.where import parse_where

_NUMBERS = {"true": "1", "false": "0"}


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
    # The table entries that the lower ops are meant to reach.
    family: str


class Expected(NamedTuple):
    """What the map says of one configuration."""

    instruction: str
    operands: tuple[str, ...]
    assembly: str
    # The targets that it is for, if not all.
    targets: tuple[Target, ...] = ()

    def has_operands(self, operands: tuple[str, ...]) -> bool:
        """A flag is printed as `true` or as `1`, by the type of its parameter."""
        return operands == self.operands or (
            len(operands) == len(self.operands)
            and all(
                own == UNUSED.data or _NUMBERS.get(own, own) == _NUMBERS.get(seen, seen)
                for own, seen in zip(self.operands, operands, strict=True)
            )
        )

    @property
    def is_intrinsic(self) -> bool:
        return self.instruction.startswith("llvm.")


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
    guard: Types | None = None
    # The claims on the code that a configuration is lowered to.
    computes: Callable[[Run], Iterable[Claim]] | None = None
    # The methods that only repeat what a toolchain was seen to do.
    inferred: tuple[str, ...] = ()
    # `file:line` of the members that a user's file declares; under `@lowering` and the like, of the marked method.
    places: dict[str, str] = field(default_factory=dict)
    # The terms that the model keeps as cached properties, with their names.
    term_names: dict[Term, str] = field(default_factory=dict)

    @cached_property
    def legal(self) -> Term:
        """True of exactly the legal configurations."""
        return all_of([*(rule.term for rule in self.rules), self.space.term])

    @cached_property
    def types_start(self) -> int:
        """A configuration has the attributes' fields first, and from here on those of the operands and results."""
        return max((self.positions[attribute.name].stop for attribute in self.attributes), default=0)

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
        for form in self.forms:
            immediates = [operand for operand in form.arguments if isinstance(operand, Term)]
            terms += [("@lowering", part) for part in (*form.name.parts, *immediates, lift(form.when))]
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
    def forms(self) -> tuple[Instruction, ...]:
        """Each instruction that the map names."""
        return (self.instruction, *self.instruction.alternatives) if self.instruction else ()

    def emits(self, instruction: str) -> Term:
        """True where the map names the instruction."""
        return any_of(form.name.equals(instruction) & form.when for form in self.forms)

    @cached_property
    def every_form(self) -> tuple[Instruction, ...]:
        """An intrinsic may be inline assembly instead."""
        if not all(form.is_intrinsic for form in self.forms):
            return self.forms
        return (
            *self.forms,
            *(Instruction(f.assembly, f.operands, when=f.when, on=f.on) for f in self.forms if f.assembly),
        )

    @cached_property
    def lowerings(self) -> Callable[[Config], list[Expected]]:
        """All that a configuration may become, the usual first."""
        each = [self._expecting(form) for form in self.every_form]
        is_guarded = predicate(self.space.fields, self.guard.present if self.guard else lift(False))

        def lowerings(config: Config) -> list[Expected]:
            found = [expected for expecting in each if (expected := expecting(config))]
            return sorted(found, key=lambda expected: expected.is_intrinsic) if is_guarded(config) else found

        return lowerings

    def expected(self, config: Config) -> Expected:
        return next(iter(self.lowerings(config)), Expected("", (), ""))

    def _expecting(self, form: Instruction) -> Callable[[Config], Expected | None]:
        name, assembly = form.name.parts, form.assembly.parts if form.assembly else ()
        seen = (_seen_as(operand, form.is_intrinsic) for operand in (*form.arguments, *filter(None, [self.guard])))
        evaluate = evaluator(self.space.fields, [*chain(name, assembly, form.attributes.parts, *seen)])
        applies = predicate(self.space.fields, lift(form.when))
        first, second, third = accumulate(map(len, (name, assembly, form.attributes.parts)))

        def expecting(config: Config) -> Expected | None:
            if not applies(config):
                return None
            values = evaluate(config)
            operands = [str(value) for value in values[third:] if value is not None]
            operands += filter(None, [spelled(values[second:third])])
            return Expected(
                spelled(values[:first]), tuple(operands), spelled(values[first:second]), targets_in(form.on)
            )

        return expecting

    def lowers_to(self, config: Config) -> str:
        return spelled(self._lower_op(config)) or spellings(self.expected(config).instruction)[0]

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
