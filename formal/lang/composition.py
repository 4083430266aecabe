"""A higher op takes over the map of the op that it lowers to."""

from dataclasses import replace

from formal.lang.instructions import UNDEFINED, Instruction, LowerOp, Name
from formal.lang.model import Model, Refinement
from formal.logic.terms import Term, any_of, choose, first, implies


def composed(model: Model, mapped: LowerOp, cases: list[tuple[Term, Model]]) -> Model:
    """The model, with the instruction and the target of the lower op whose condition holds."""
    if not cases:
        return model
    instructions = [(when, lower.instruction) for when, lower in cases if lower.instruction]
    name = _either([(when, instruction.name) for when, instruction in instructions])
    assemblies = [(when, instruction.assembly) for when, instruction in instructions if instruction.assembly]
    instruction = Instruction(name, mapped.operands, assembly=_either(assemblies) if assemblies else None)
    return replace(
        model,
        instruction=instruction if instructions else None,
        refinement=Refinement(
            " or ".join(lower.name for _, lower in cases),
            tuple(replace(rule, term=implies(when, rule.term)) for when, lower in cases for rule in lower.rules),
            first(*((when, lower.name) for when, lower in cases)),
            mapped,
            frozenset(name for _, lower in cases for name in lower.space.names),
        ),
        tabled=any(lower.tabled for _, lower in cases),
        target=first(*((when, lower.target) for when, lower in cases)),
    )


def _either(cases: list[tuple[Term, Name]]) -> Name:
    """The name whose condition holds; undefined where none does."""
    parts = [choose(when, part) for when, name in cases for part in name.parts]
    return Name((*parts, choose(~any_of(when for when, _ in cases), UNDEFINED)))
