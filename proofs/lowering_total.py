"""Each legal configuration maps to one instruction; where the table has it, with the table's types."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.facts import Entry
from formal.ir.signature import OPTIONAL, OVERLOADED, REPEATED
from formal.lang.instructions import Instruction, joined
from formal.lang.signatures import ANY_POINTER, show_signature, signature_of
from formal.lang.types import Types
from formal.logic.evaluate import predicate
from formal.logic.terms import Term, all_of, any_of, implies, lift

_POINTERS = ("!llvm.ptr", *(f"!llvm.ptr<{space}>" for space in range(1, 10)))


def counterexamples(spec: Specification) -> Iterator[Fault]:
    model = spec.model
    undefined = any_of(form.name.undefined & form.when for form in model.forms) | joined(model.target).undefined
    undefined |= ~any_of(form.when for form in model.forms)
    with spec.assuming(model.legal):
        config = spec.counterexample(~undefined)
    if config is not None:
        summary = "a legal configuration has no instruction or no target in the map"
        yield Fault("inconsistent-model", "lowering-total/undefined", summary, config=config)

    # A higher op has no family. Its operands are not the instruction's, which its lower op answers for.
    entries = spec.undrifted(spec.mapped) if model.family else []
    cases = [case for form in model.forms for case in _typings(form, entries)]
    with spec.assuming(model.legal & any_of(reached for _, reached, _ in cases)):
        config = spec.counterexample(all_of(implies(reached, fits) for _, reached, fits in cases))
    if config is not None:
        entry = next(e for e, reached, fits in cases if predicate(model.space.fields, reached & ~fits)(config))
        yield Fault(
            "inconsistent-model",
            "lowering-total/types",
            f"a legal configuration does not have the types of {entry.name}",
            expected=show_signature(entry),
            config=config,
        )


def _typings(form: Instruction, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Term, Term]]:
    """Each entry that the form can spell, when it does, and when its operands and result have the entry's types."""
    takes = _filling(form.arguments)
    returns = (lambda types: lift(True)) if form.result is None else _filling([form.result])
    for entry in (entry for entry in entries if form.name.readings(entry.name)):
        parameters, results = signature_of(entry)
        yield entry, form.name.equals(entry.name) & form.when, takes(parameters) & returns(results)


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
