"""Mistakes in a user's model that Python does not notice, and that would pass for faults of LLVM.

A model may name what only some releases have, so a name is wrong only if no shipped release has it either.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches

from formal.api._targets import stated_targets, target_named
from formal.checks.specification import Specification
from formal.errors import ModelError, UsageError, did_you_mean
from formal.facts import OpDefinition
from formal.lang.binding import Dialects, bind, dialect_of
from formal.lang.mistakes import is_users, places_of
from formal.lang.model import Model
from formal.lang.op import Op
from formal.lang.targets import name_of
from formal.logic.solver import Undecided
from formal.logic.terms import lift
from formal.records.drift import shipped_definitions
from formal.records.record import shipped_record, shipped_releases, shipped_with
from formal.records.source import Source


def refuse_mistakes(model: Model, source: Source) -> None:
    """Raise a `ModelError` that names the file and line of each."""
    if not model.places:
        return
    definitions = [model.definition, *shipped_definitions(model.op)]
    found = [*_misnamed(model, definitions), *_unknown_cases(model, definitions)]
    found += [*_unknown_lower_fields(model), *_unknown_targets(model, source)]
    if lines := [f"{model.places[member]}: {problem}" for member, problem in found if member in model.places]:
        raise ModelError("\n".join(dict.fromkeys(lines)))


def refuse_unknown_ops(ops: Iterable[type[Op]], dialects: Dialects) -> None:
    """A model whose name is misspelt is never chosen, so this is for all that are loaded."""
    for op in filter(is_users, ops):
        if next(shipped_definitions(op), None):
            continue
        try:
            dialect = dialects(dialect_of(op.name))
            names = {*dialect.ops, *dialect.unreadable}
        except UsageError:
            dialect, names = None, set()
        if names.isdisjoint((op.name, *op.earlier_names)):
            newest = shipped_record(max(shipped_releases()))
            names.update(name for shipped in newest.names("dialects") for name in newest.dialect(shipped).ops)
            # A folder may also hold the models of a dialect that this run was not given.
            if dialect or get_close_matches(op.name, names, cutoff=0.9):
                problem = (
                    f"there is no op {op.name}, here or in a shipped release.{did_you_mean(op.name, sorted(names))}"
                )
                raise ModelError(f"{_place(op, 'name')}: {problem}")


def refuse_missed_table(spec: Specification) -> None:
    """Raise a `ModelError` if the family or the map meets no table entry, here or in any shipped release."""
    op = spec.model.op
    # A shipped model may be ahead of every shipped release.
    if spec.model.refinement or not (is_users(op) or next(shipped_definitions(op), None)):
        return
    for member, miss in ("family", _missed_by_family), ("@lowering", _missed_by_map):
        others = (other for other in spec.in_shipped_releases() if other.solver.find(other.model.legal) is not None)
        # If Z3 gives up, the proofs say so.
        with suppress(Undecided):
            if (problem := miss(spec)) and all(map(miss, others)):
                raise ModelError(f"{_place(op, member)}: {problem}")


def _missed_by_family(spec: Specification) -> str:
    if (family := spec.model.family) is None or spec.family:
        return ""
    hint = did_you_mean(re.sub(r"\.[*+]|\\", "", family), spec.table)
    return f"the family {family} matches no entry of the instruction table.{hint}"


def _missed_by_map(spec: Specification) -> str:
    model = spec.model
    if model.instruction is None or not spec.table:
        return ""
    with spec.solver.assuming(model.legal & ~model.instruction.name.undefined):
        if any(spec.solver.find(model.emits(entry.name)) is not None for entry in spec.mapped):
            return ""
        # With nothing legal, it is `satisfiable` that is refuted.
        if (config := spec.solver.find(lift(True), model.space.fields)) is None:
            return ""
    example = model.expected(config).instruction
    # The table has only the target's own intrinsics, and none such as llvm.fabs.
    if not model.tabled and not any(text.split(".")[:2] == example.split(".")[:2] for text in spec.table):
        return ""
    return (
        f"the map meets no entry of the instruction table, which has no {example}.{did_you_mean(example, spec.table)}"
    )


def _place(op: type[Op], member: str) -> str:
    places = places_of(op)
    return places.get(member) or places.get("") or op.name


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
    for attribute in model.definition.attributes:
        if not attribute.optional and attribute not in [declared.definition for declared in model.attributes]:
            yield "", f"the model does not declare {attribute.name}, which every {model.name} has"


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
    for member, field, value in model.comparisons():
        if field in cases and isinstance(value, str) and value not in cases[field]:
            yield member, f"{field} has no case {value}. Its cases are: {', '.join(cases[field])}"


def _unknown_lower_fields(model: Model) -> Iterator[tuple[str, str]]:
    if (lower := model.refinement) is None:
        return
    names = set(lower.fields)
    if lower.written.fields.keys() - names:
        shipped = (bind(op, r.dialect) for op in lower.written.conditions for r in shipped_with(dialect_of(op.name)))
        names.update(name for bound in shipped if bound for name in bound.space.names)
    for name in sorted(lower.written.fields.keys() - names):
        yield "@lowering", f"{lower.op} has no field {name}.{did_you_mean(name, sorted(names))}"


def _unknown_targets(model: Model, source: Source) -> Iterator[tuple[str, str]]:
    """Of a set of targets only the first is compiled for. The others may be newer than the toolchain."""
    if not source.backends.pipeline(model.pipeline).has_minimum_targets:
        return
    stated = stated_targets(model)
    if not stated and model.is_specified:
        yield "", 'the model needs a @target method, which returns such as sm(80, ptx="7.0")'
    for targets in stated.values():
        try:
            target_named(name_of(targets[0]), source)
        except UsageError as error:
            yield "@target", str(error)
        for target in (target for target in targets if not target.version):
            yield "@target", f'{target.chip} lacks a PTX version: write it as sm(80, ptx="7.0")'
