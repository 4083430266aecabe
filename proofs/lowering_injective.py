"""Legal configurations that mean different things map to different instructions, on each path."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem
from formal.lang.instructions import Instruction
from formal.logic.terms import Term, all_of, any_of, substitution, variable


def counterexamples(spec: Specification) -> Iterator[Fault]:
    return islice((fault for form in spec.model.forms for fault in _collisions(spec, form)), 1)


def _collisions(spec: Specification, instruction: Instruction) -> Iterator[Fault]:
    model = spec.model
    fields = model.space.fields
    twins = [replace(field, name=f"{field.name}'") for field in fields]
    other = substitution({field.name: variable(twin) for field, twin in zip(fields, twins, strict=True)})

    name = instruction.name
    # Different parts can join to one name, as "1", "16" and "11", "6" would.
    ambiguous = [name.equals(entry.name) for entry in spec.mapped if len(name.readings(entry.name)) > 1]
    same_name = all_of(part == other(part) for part in name.parts) | any_of(t & other(t) for t in ambiguous)
    operands = [operand if isinstance(operand, Term) else operand.present for operand in instruction.arguments]
    operands += [*instruction.attributes.parts, *(instruction.assembly.parts if instruction.assembly else ())]
    same_operands = all_of(operand == other(operand) for operand in operands)
    differ = any_of(term != other(term) for term in model.meaning)

    applies = model.legal & instruction.when
    with spec.assuming(all_of([applies, other(applies), differ])):
        pair = spec.counterexample(~(same_name & same_operands), [*fields, *twins])
    if pair is not None:
        one, another = pair[: len(fields)], pair[len(fields) :]
        yield Fault(
            "inconsistent-model",
            "lowering-injective",
            f"two legal configurations that are not synonyms both map to {model.expected(one).instruction}",
            got=f"the same for {spec.show(another)}",
            config=one,
        )


THEOREM = Theorem("lowering-injective", counterexamples, lambda model: model.instruction is not None)
