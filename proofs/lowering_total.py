"""Each legal configuration maps to one instruction; where the table has it, with the table's types."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.ir.signature import OPTIONAL, OVERLOADED, REPEATED
from formal.lang.instructions import joined
from formal.lang.signatures import ANY_POINTER, show_signature, signature_of
from formal.lang.types import Types
from formal.logic.terms import Term, all_of, any_of, implies, lift

_POINTERS = ("!llvm.ptr", *(f"!llvm.ptr<{space}>" for space in range(1, 10)))


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model, instruction = spec.model, spec.model.instruction
    assert instruction is not None
    undefined = instruction.name.undefined | joined(model.target).undefined
    with spec.assuming(model.legal):
        config = spec.counterexample(~undefined)
    if config is not None:
        summary = "a legal configuration has no instruction or no target in the map"
        yield Fault("inconsistent-model", "lowering-total/undefined", summary, config=config)

    takes = _filling(instruction.operands)
    returns = (lambda types: lift(True)) if instruction.result is None else _filling([instruction.result])
    # A higher op has no family. Its operands are not the instruction's, which its lower op answers for.
    signatures = {entry.name: signature_of(entry) for entry in spec.undrifted(spec.mapped) if model.family}
    cases = [(instruction.name.equals(name), takes(ins) & returns(outs)) for name, (ins, outs) in signatures.items()]
    with spec.assuming(model.legal & any_of(reached for reached, _ in cases)):
        config = spec.counterexample(all_of(implies(reached, fits) for reached, fits in cases))
    if config is not None:
        entry = spec.table[model.expected(config).instruction]
        yield Fault(
            "inconsistent-model",
            "lowering-total/types",
            f"a legal configuration does not have the types of {entry.name}",
            expected=show_signature(entry),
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
        if types[:1] == (ANY_POINTER,):
            return any_of(fill((pointer, *types[1:]), first) for pointer in _POINTERS)
        if first == len(operands):
            return lift(not types)
        head = operands[first]
        starts = _immediate(head) if isinstance(head, Term) else head.prefixes(types)
        return any_of(fits & fill(types[length:], first + 1) for length, fits in starts if length <= len(types))

    return fill


def _immediate(term: Term) -> list[tuple[int, Term]]:
    """It fills one parameter, unless it is absent, which a flag never is."""
    given = lift(True) if term.sort == "bool" else term.given
    return [(0, ~given), (1, given)]


THEOREM = Theorem("lowering-total", counterexamples, lambda model: model.instruction is not None)
