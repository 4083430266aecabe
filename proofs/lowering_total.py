"""Each legal configuration maps to one instruction; where the table has it, with the table's types."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.ir.signature import OPTIONAL, OVERLOADED, REPEATED
from formal.lang.instructions import joined
from formal.lang.types import Types
from formal.logic.terms import Term, any_of, lift


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model, instruction = spec.model, spec.model.instruction
    assert instruction is not None
    undefined = instruction.name.undefined | joined(model.target).undefined
    if (config := spec.example(model.legal & undefined)) is not None:
        summary = "a legal configuration has no instruction or no target in the map"
        yield Fault("inconsistent-model", "lowering-total/undefined", summary, config=config)

    takes = _filling(instruction.operands)
    returns = (lambda types: lift(True)) if instruction.result is None else _filling([instruction.result])
    mistyped = any_of(
        instruction.name.equals(e.name) & ~(takes(e.parameters) & returns(e.results)) for e in spec.family
    )
    if (config := spec.example(model.legal & mistyped)) is not None:
        entry = spec.table[model.expected(config).instruction]
        yield Fault(
            "inconsistent-model",
            "lowering-total/types",
            f"a legal configuration does not have the types of {entry.name}",
            expected=f"({', '.join(entry.parameters)}) -> ({', '.join(entry.results)})",
            config=config,
        )


def _filling(operands: Sequence[Types | Term]) -> Callable[[tuple[str, ...]], Term]:
    """A function from types to the condition that the operands, one after another, have exactly those."""

    @cache
    def fill(types: tuple[str, ...], first: int = 0) -> Term:
        if types[:1] == (REPEATED,):
            return lift(True)
        if types[:1] == (OPTIONAL,):
            return fill((), first) | fill((OVERLOADED, *types[1:]), first)
        if first == len(operands):
            return lift(not types)
        head = operands[first]
        starts = [(0, ~head.given), (1, head.given)] if isinstance(head, Term) else head.prefixes(types)
        return any_of(fits & fill(types[length:], first + 1) for length, fits in starts if length <= len(types))

    return fill


THEOREM = Theorem("lowering-total", counterexamples, lambda model: model.instruction is not None)
