"""Each attribute of an op with no model changes the lowered IR for some configuration."""

from collections.abc import Iterator

from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.facts import Probe
from formal.generate.twins import differ, never_lowered, twins
from formal.lang.derivation import is_derived


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    model = seen.model
    for name, probes in _without_effect(seen).items():
        for probe in probes:
            if probe.trace and any(probe.config[i] != model.space.fields[i].values[0] for i in model.positions[name]):
                yield Fault(
                    "wrong-output",
                    f"lost/{name}",
                    f"the attribute {name} is lost: no change of it changes the LLVM IR",
                    probe,
                    expected=f"IR that depends on {name}, or an error",
                    got=probe.trace.instruction or "the same IR",
                )


def _without_effect(seen: Behaviour) -> dict[str, list[Probe]]:
    """Each attribute whose changes all gave the same IR, with the probes that show it."""
    found = {}
    for attribute in seen.model.attributes:
        pairs = list(twins(seen.model, attribute.name, seen.legal))
        if pairs and not any(differ(*pair) for pair in pairs):
            found[attribute.name] = list({probe.config: probe for pair in pairs for probe in pair}.values())
    return found


def _in_doubt(seen: Behaviour) -> str:
    if not any(probe.trace and probe.trace.digest for probe in seen.legal):
        return "no configuration was lowered"
    if (idle := _without_effect(seen)) and never_lowered(seen.model, seen.legal):
        return f"{', '.join(idle)} had no effect, but some forms of the op were never lowered"
    return ""


THEOREM = Theorem(
    "attributes-matter", counterexamples, lambda model: is_derived(model) and bool(model.attributes), _in_doubt
)
