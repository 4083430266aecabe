"""Each legal configuration maps to one instruction; where the table has it, with the table's types."""

from collections.abc import Iterator, Sequence
from functools import cache

from formal.lang.instructions import Instruction, joined
from formal.lang.types import OPTIONAL, OVERLOADED, REPEATED, Types
from formal.logic.terms import Term, any_of, lift
from formal.proofs.theorem import Fault, Specification, Theorem


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model, instruction = spec.model, spec.model.instruction
    assert instruction is not None
    undefined = instruction.name.undefined | joined(model.target).undefined
    if (config := spec.example(model.legal & undefined)) is not None:
        summary = "a legal configuration has no instruction or no target in the map"
        yield Fault("inconsistent-model", "lowering-total/undefined", summary, config=config)

    typed_as = cache(lambda parameters, results: _typed_as(instruction, parameters, results))
    mistyped = any_of(instruction.name.equals(e.name) & ~typed_as(e.parameters, e.results) for e in spec.family)
    if (config := spec.example(model.legal & mistyped)) is not None:
        entry = spec.table[model.expected(config).instruction]
        yield Fault(
            "inconsistent-model",
            "lowering-total/types",
            f"a legal configuration does not have the types of {entry.name}",
            expected=f"({', '.join(entry.parameters)}) -> ({', '.join(entry.results)})",
            config=config,
        )


def _typed_as(instruction: Instruction, parameters: tuple[str, ...], results: tuple[str, ...]) -> Term:
    returns = lift(True) if instruction.result is None else _fill([instruction.result], results)
    return _fill(instruction.operands, parameters) & returns


def _fill(operands: Sequence[Types | Term], types: tuple[str, ...]) -> Term:
    """True where the operands, one after another, have exactly these types."""
    if types[:1] == (REPEATED,):
        return lift(True)
    if types[:1] == (OPTIONAL,):
        return _fill(operands, ()) | _fill(operands, (OVERLOADED, *types[1:]))
    if not operands:
        return lift(not types)
    head = operands[0]
    starts = [(0, ~head.given), (1, head.given)] if isinstance(head, Term) else head.prefixes(types)
    return any_of(fits & _fill(operands[1:], types[length:]) for length, fits in starts if length <= len(types))


THEOREM = Theorem("lowering-total", counterexamples, lambda model: model.instruction is not None)
