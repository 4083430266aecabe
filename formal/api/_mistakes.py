"""Mistakes in a user's model that Python does not notice, and that would pass for faults of LLVM.

A model may name what only some releases have, so a name is wrong only if no shipped release has it either.
"""

from collections.abc import Iterator

from formal.api._targets import stated_floors
from formal.backends.nvptx.targets import parse_target
from formal.checks.model_current import shipped_definitions
from formal.errors import ModelError, UsageError, did_you_mean
from formal.facts import OpDefinition
from formal.generate.floors import has_floors
from formal.lang.binding import bind, dialect_of
from formal.lang.model import Model
from formal.logic.terms import Term, Value, walk
from formal.records.record import shipped_with


def refuse_mistakes(model: Model) -> None:
    """Raise a `ModelError` that names the file and line of each."""
    if not model.places:
        return
    definitions = [model.definition, *shipped_definitions(model)]
    found = [*_misnamed(model, definitions), *_unknown_cases(model, definitions)]
    found += [*_unknown_lower_fields(model), *_unknown_targets(model)]
    if lines := [f"{model.places[member]}: {problem}" for member, problem in found if member in model.places]:
        raise ModelError("\n".join(dict.fromkeys(lines)))


def _misnamed(model: Model, definitions: list[OpDefinition]) -> Iterator[tuple[str, str]]:
    for noun, declared in (("attribute", model.attributes), ("operand", model.operands), ("result", model.results)):
        names = sorted({defined.name for op in definitions for defined in getattr(op, f"{noun}s")})
        for argument in declared:
            if not {argument.name, *argument.earlier_names} & set(names):
                yield argument.name, f"{model.name} has no {noun} {argument.name}.{did_you_mean(argument.name, names)}"
    declared_values = [value.definition for value in (*model.operands, *model.results)]
    for value in (*model.definition.operands, *model.definition.results):
        if value.arity == "one" and value not in declared_values:
            yield "", f"the model does not declare {value.name}, which every {model.name} has"


def _unknown_cases(model: Model, definitions: list[OpDefinition]) -> Iterator[tuple[str, str]]:
    cases = {
        attribute.name: sorted({
            case
            for op in definitions
            for defined in op.attributes
            if defined.name in (attribute.name, *attribute.earlier_names)
            for case in defined.cases
        })
        for attribute in model.attributes
        if attribute.definition.kind == "enum"
    }  # fmt: skip
    terms = [*((rule.name, rule.term) for rule in model.rules), ("@target", model.target)]
    terms += [("@lowering", part) for part in model.instruction.name.parts] if model.instruction else []
    for member, term in terms:
        for field, value in _comparisons(term):
            if field in cases and isinstance(value, str) and value not in cases[field]:
                yield member, f"{field} has no case {value}. Its cases are: {', '.join(cases[field])}"


def _comparisons(term: Term) -> Iterator[tuple[str, Value]]:
    """Each field with each constant that it is compared with."""
    for node in walk(term):
        rows = node.data if node.op in ("among", "lookup") else ()
        if node.op == "=" and node.args[1].op == "const":
            rows = [(node.args[1].data,)]
        for row in rows:
            yield from ((key.data.name, value) for key, value in zip(node.args, row, strict=False) if key.op == "var")


def _unknown_lower_fields(model: Model) -> Iterator[tuple[str, str]]:
    if (lower := model.refinement) is None:
        return
    names = set(lower.fields)
    if lower.written.fields.keys() - names:
        shipped = (bind(op, r.dialect) for op in lower.written.conditions for r in shipped_with(dialect_of(op.name)))
        names.update(name for bound in shipped if bound for name in bound.space.names)
    for name in sorted(lower.written.fields.keys() - names):
        yield "@lowering", f"{lower.op} has no field {name}.{did_you_mean(name, sorted(names))}"


def _unknown_targets(model: Model) -> Iterator[tuple[str, str]]:
    if not has_floors(model):
        return
    floors = stated_floors(model)
    if not floors and (model.rules or model.instruction):
        yield "", 'the model needs a @target method, which returns such as sm(80, ptx="7.0")'
    for floor in floors:
        try:
            if parse_target(floor).ptx not in floor:
                yield "@target", f'{floor} lacks a PTX version: write it as sm(80, ptx="7.0")'
        except UsageError as error:
            yield "@target", str(error)
