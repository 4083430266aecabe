"""The op's definition has no attribute, operand, result or enum case that its model has never seen.

A model has seen what it names, and all that the shipped releases define. A new intrinsic is the concern of
`covers-table`.
"""

from collections.abc import Iterator

from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.facts import OpDefinition
from formal.lang.binding import dialect_of
from formal.lang.model import Model
from formal.logic.terms import walk
from formal.records.record import shipped_with

# What a definition has: a sort of thing, its name, and for an enum case the case.
_Feature = tuple[str, str, str]


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    model = seen.model
    novel = _features(model.definition) - _named_by(model)
    is_shipped = False
    for definition in shipped_definitions(model):
        novel -= _features(definition)
        is_shipped = True
        if not novel:
            return
    for sort, name, case in sorted(novel):
        # With no earlier definition to compare with, the cases that a model leaves out are simply illegal.
        if is_shipped or not case:
            what = f"the case {case} of {name}" if case else f"the {sort} {name}"
            group = f"model-current/{name}-{case}"
            yield Fault("inconsistent-model", group, f"this release has {what}, which the model has never seen")


def _features(definition: OpDefinition) -> set[_Feature]:
    return {
        *(("operand", value.name, "") for value in definition.operands),
        *(("result", value.name, "") for value in definition.results),
        *(("attribute", a.name, case) for a in definition.attributes for case in ("", *a.cases)),
    }


def _named_by(model: Model) -> set[_Feature]:
    terms = [*(rule.term for rule in model.rules), model.may_reject]
    words = set()
    for node in (node for term in terms for node in walk(term)):
        if node.op == "const":
            words.add(node.data)
        elif node.op == "var":
            words.add(node.data.name.rpartition(".")[2])
        elif node.op in ("among", "lookup"):
            words.update(*node.data)
    return {
        *(("operand", value.definition.name, "") for value in model.operands if value.definition),
        *(("result", value.definition.name, "") for value in model.results if value.definition),
        *(("attribute", a.definition.name, case) for a in model.attributes for case in ("", *a.definition.cases)
          if not case or case in words),
    }  # fmt: skip


def shipped_definitions(model: Model) -> Iterator[OpDefinition]:
    dialect = dialect_of(model.name)
    for record in shipped_with(dialect):
        ops = record.dialect(dialect).ops
        if model.definition.name in ops:
            yield ops[model.definition.name]


THEOREM = Theorem("model-current", counterexamples, lambda model: bool(model.rules))
