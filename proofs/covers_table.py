"""Each table entry of the op's family is the image of a legal configuration."""

from collections.abc import Iterator

from formal.checks.specification import Specification
from formal.checks.theorem import Fault, Theorem


def counterexamples(spec: Specification) -> Iterator[Fault]:
    with spec.assuming(spec.model.legal):
        for entry in spec.undrifted(spec.family):
            if not any(form.name.readings(entry.name) for form in spec.model.forms):
                summary = "the op has no way to express these entries of the table"
                yield Fault("unreachable-intrinsic", "covers-table/inexpressible", summary, entry=entry.name)
            elif not spec.is_possible(spec.model.emits(entry.name)):
                summary = "no legal configuration maps to these entries of the table"
                yield Fault("unreachable-intrinsic", "covers-table/no-legal-source", summary, entry=entry.name)


THEOREM = Theorem("covers-table", counterexamples, lambda model: bool(model.family and model.instruction))
