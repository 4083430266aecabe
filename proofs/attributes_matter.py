"""Each attribute of an op with no model changes the lowered IR for some configuration."""

from collections.abc import Iterator

from formal.lang.derivation import is_derived
from formal.proofs.theorem import Behaviour, Fault, Theorem
from formal.search.twins import differ, twins


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    model = seen.model
    for attribute in model.attributes:
        pairs = list(twins(model, attribute.name, seen.legal))
        if any(differ(*pair) for pair in pairs):
            continue
        place = model.positions[attribute.name]
        for probe in {probe.config: probe for pair in pairs for probe in pair}.values():
            if probe.trace and any(probe.config[i] != model.space.fields[i].values[0] for i in place):
                yield Fault(
                    "wrong-output",
                    f"lost/{attribute.name}",
                    f"the attribute {attribute.name} is lost: no change of it changes the LLVM IR",
                    probe,
                    expected=f"IR that depends on {attribute.name}, or an error",
                    got=probe.trace.instruction or "the same IR",
                )


THEOREM = Theorem("attributes-matter", counterexamples, lambda model: is_derived(model) and bool(model.attributes))
