"""A finding is serious if a front end could emit its input in good faith, or if its op never works."""

from collections.abc import Sequence

from formal.checks import no_regression
from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault
from formal.facts import Probe
from formal.generate.open_space import guessed_fields
from formal.logic.words import fields_in
from formal.results.finding import Severity
from formal.triage.grouping import Group
from formal.triage.ordinary import is_huge

REGRESSION = "it worked in the reference"


def severity_of(group: Group, seen: Behaviour | None, where: str) -> tuple[Severity, str]:
    """With the reason for it."""
    fault = group.shown
    if group.theorem == no_regression.NAME:
        return "serious", REGRESSION
    if fault.kind == "inconsistent-model":
        return "serious", "the op's other findings are judged by this model"
    if fault.probe is None or seen is None:
        return "minor", "it is a missing feature, and no input goes wrong"
    if fault.lacks and fault.kind != "wrong-output":
        return "minor", "the target does not have the instruction"
    if never_works(group, seen):
        return "serious", "the op never works"
    # A sample may have a huge number where it has no part in the fault.
    deciding = {*fields_in(where), *seen.model.read_by(seen.model.broken(fault.probe.config))}
    numbers = [i for i, field in enumerate(seen.model.space.fields) if field.sort == "int" and field.name in deciding]
    usual = [each for each in group.faults if each.probe and not any(is_huge(each.probe.config[i]) for i in numbers)]
    if not usual:
        return "minor", "it takes a number far larger than any kernel has"
    if fault.rules:
        return _of_illegal(usual, seen)
    return ("serious", "the input is legal") if seen.model.is_specified else _of_unmodelled(usual, seen)


def never_works(group: Group, seen: Behaviour) -> bool:
    """Whether this one fault stops all that the verifier accepts of the op."""
    if group.shown.is_sampled or group.shown.rules:
        return False
    stopped = {fault.probe.config for fault in group.faults if fault.probe and fault.failure}
    compiled = [probe for probe in seen.legal if probe.trace]
    return bool(compiled) and all(probe.config in stopped and not _works(probe) for probe in compiled)


def _works(probe: Probe) -> bool:
    return probe.furthest is not None and probe.furthest.failure is None


def _of_illegal(faults: Sequence[Fault], seen: Behaviour) -> tuple[Severity, str]:
    if any(fault.kind == "wrong-output" for fault in faults):
        return "serious", "it silently gives wrong code at ordinary sizes"
    attributes = slice(seen.model.types_start)
    refused = {p.config[attributes] for p in seen.legal if p.verdict == "rejected" and seen.could_lower(p.config)}
    refused -= {probe.config[attributes] for probe in seen.legal if probe.verdict != "rejected"}
    if all(f.probe and f.probe.verdict == "accepted" and f.probe.config[attributes] in refused for f in faults):
        return "serious", "the verifier demands this form, and refuses the legal one"
    return "minor", "the input is illegal"


def _of_unmodelled(faults: Sequence[Fault], seen: Behaviour) -> tuple[Severity, str]:
    """With no rules, the op's definition is all that says what may be written."""
    if any(fault.kind == "wrong-output" or fault.is_sampled for fault in faults):
        return "serious", "the input compiles, so a front end may emit it"
    model, working = seen.model, [probe.config for probe in seen.legal if _works(probe)]
    open_types = [v.name for v in (*model.operands, *model.results) if v.definition is None or v.definition.open]
    unlisted = {*guessed_fields(model), *(position for name in open_types for position in model.positions[name])}
    # An op that stands for one intrinsic takes what the intrinsic takes, whatever its own definition lists.
    for position, field in enumerate(() if model.definition.intrinsic else model.space.fields):
        if field.sort != "int" and position not in unlisted:
            failing = {fault.probe.config[position] for fault in faults if fault.probe}
            if failing - {config[position] for config in working}:
                return "serious", f"the op's definition allows a value of {field.name} that never works"
    return "minor", "the op works, and its definition is only too loose"
