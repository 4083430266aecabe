"""Rewrites an op from one release in the terms of another's definition, where only the notation has changed."""

from collections.abc import Mapping
from dataclasses import replace

from formal.facts import OpDefinition
from formal.ir.mlir_ops import GenericOp
from formal.ir.mlir_syntax import parse_syntax
from formal.lang.reader import implied_counts


def restated(
    op: GenericOp, after: OpDefinition, before: OpDefinition | None = None, renamed: Mapping[str, str] = {}
) -> GenericOp:
    """`before` is the definition that it was written for, if known. `renamed` gives new names by old ones."""
    attributes = {renamed.get(name, name): text for name, text in op.attributes.items()}
    for attribute in (attribute for attribute in after.attributes if attribute.name in attributes):
        cases = parse_syntax(attributes[attribute.name]).parameters
        if attribute.kind == "enum" and len(cases) == 1 and (case := cases[0].text.strip('"')) in attribute.cases:
            attributes[attribute.name] = attribute.syntax.format(cases[0].text, number=attribute.cases[case])
    listed = attributes.pop(before.segments if before else after.segments, "")
    counts = _counts(op, [size.integer or 0 for size in parse_syntax(listed).parameters], after, before, renamed)
    if after.segments and counts is not None:
        attributes[after.segments] = f"array<i32: {', '.join(map(str, counts))}>"
    elif after.segments and listed:
        attributes[after.segments] = listed
    return replace(op, name=after.name, attributes=attributes)


def _counts(
    op: GenericOp, counts: list[int], after: OpDefinition, before: OpDefinition | None, renamed: Mapping[str, str]
) -> list[int] | None:
    """How many values each operand has. With no names to go by, new operands are taken to come last."""
    if before is None:
        is_whole = bool(counts) and not any(counts[len(after.operands) :])
        return [*counts, *[0] * len(after.operands)][: len(after.operands)] if is_whole else None
    counts = counts or implied_counts(before.operands, len(op.operand_types))
    given = {renamed.get(value.name, value.name): n for value, n in zip(before.operands, counts, strict=False) if n}
    is_in_order = list(given) == [value.name for value in after.operands if value.name in given]
    return [given.get(value.name, 0) for value in after.operands] if is_in_order else None
