"""On each path, each attribute changes some configuration's lowered IR, unless the map calls its values the same."""

from collections.abc import Iterator

from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault, Theorem
from formal.facts import Value
from formal.generate.attribute_pairs import Pairs, pairs_by_attribute, without_effect


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    model = seen.model
    for name, pairs in without_effect(seen.pipeline, _pairs(seen)).items():
        for probe in dict.fromkeys(probe for pair in pairs for probe in pair):
            if probe.trace and any(probe.config[i] != model.space.fields[i].values[0] for i in model.positions[name]):
                yield Fault(
                    "wrong-output",
                    f"lost/{name}",
                    f"the attribute {name} is lost: no change of it changes the lowered IR",
                    probe,
                    expected=f"IR that depends on {name}, or an error",
                    got=probe.trace.instruction or "the same IR",
                    is_general=True,
                )


def _pairs(seen: Behaviour) -> Pairs:
    return pairs_by_attribute(seen.model, [p for p in seen.legal if p.trace and (p.trace.digest or seen.failure(p))])


def _has_unlowered_form(seen: Behaviour) -> bool:
    """An attribute may matter just for a case or a type that was not lowered. One that makes invalid IR is no form."""
    model = seen.model
    named = [position for position, field in enumerate(model.space.fields) if field.sort != "int"]
    accepted, lowered = set[tuple[int, Value]](), set[tuple[int, Value]]()
    for probe in (probe for probe in seen.legal if probe.verdict == "accepted"):
        values, failure = [(position, probe.config[position]) for position in named], seen.failure(probe)
        accepted.update(values)
        if probe.trace and (probe.trace.digest or probe.trace.compiled):
            lowered.update(values)
        elif failure and failure.kind == "invalid-ir":
            lowered.update(value for value in values if value[0] >= model.types_start)
    return not accepted <= lowered


def _in_doubt(seen: Behaviour) -> str:
    if not any((pairs := _pairs(seen)).values()):
        return "no two configurations that differ in one attribute alone were lowered"
    if (idle := without_effect(seen.pipeline, pairs)) and _has_unlowered_form(seen):
        return f"{', '.join(idle)} had no effect, but some forms of the op were never lowered"
    return ""


THEOREM = Theorem("attributes-matter", counterexamples, lambda model: bool(model.attributes), _in_doubt)
