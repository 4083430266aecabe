"""What the real verifier accepts is legal, lowers without a crash, is valid IR, is selected and assembles."""

import re
from collections.abc import Callable, Iterator

from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault, Theorem
from formal.execute.diagnostics import normalised
from formal.facts import Failure, Probe
from formal.generate.unchecked_rules import accepted_sets, crashing_sets
from formal.lang.instructions import spellings
from formal.logic.terms import Config

CONSEQUENCES = {
    "crash": "then a tool crashes",
    "invalid-ir": "the lowering makes invalid IR",
    "not-lowered": "it is not lowered",
    "cannot-select": "llc cannot select it",
    "illegal-ptx": "ptxas refuses the result",
    "illegal-spirv": "spirv-val refuses the result",
}
# LLVM's many ways to say that a call does not have its intrinsic's types, which is one thing to fix.
_MISTYPED = re.compile(
    r"type does not match|incorrect (return|argument) type|not mangled correctly"
    r"|Invalid (bit)?cast|Invalid \w+ operands"
)


def group_of(failure: Failure, types_are_open: bool = False) -> str:
    """Failures with one group are one thing to fix."""
    if failure.assertion:
        return f"crash/{failure.stage} {failure.message}"
    mistyped = types_are_open and failure.kind == "invalid-ir" and _MISTYPED.search(failure.message)
    return f"{failure.kind}/{'types' if mistyped else normalised(failure.message)}"


def consequence_of(failure: Failure) -> str:
    if (failure.kind, failure.stage) == ("cannot-select", "assemble"):
        return "the assembler refuses what llc selects"
    return CONSEQUENCES.get(failure.kind, failure.message)


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    for probe in seen.legal:
        if failure := seen.failure(probe):
            yield _failing(seen, probe, failure)
    for probe, trace, usual in seen.on_other_paths:
        # Translation is free to ask for the conversion pass.
        may_refuse = trace.path == "unconverted" and trace.failure and trace.failure.kind == "not-lowered"
        if (failure := seen.failure(probe)) and not may_refuse and not usual.failure:
            yield _failing(seen, probe, failure).on_its_path()
    crashes_if_legal = _crashes_if_legal(seen)
    for verdict, sets in (("accepted", accepted_sets), ("crashed", crashing_sets)):
        showing = {
            bits: [p for p in probes if p.verdict == verdict and not _is_left_to_the_lowering(seen, p)]
            for bits, probes in seen.by_broken_rules.items()
            if bits
        }
        if verdict == "crashed":
            showing = {bits: [p for p in showing[bits] if not crashes_if_legal(p.config)] for bits in showing}
        for bits in sets(bits for bits in showing if showing[bits]):
            yield from _missing_check(seen, bits, showing[bits])


def _crashes_if_legal(seen: Behaviour) -> Callable[[Config], bool]:
    """A type that crashes the verifier in legal configurations does so whichever rule is broken besides."""
    crashed = [probe.config for probe in seen.legal if probe.verdict == "crashed"]
    spared = [probe.config for probe in seen.legal if probe.verdict != "crashed"]
    fields = seen.model.space.fields
    fatal = [
        (position, {config[position] for config in crashed} - {config[position] for config in spared})
        for position in range(seen.model.types_start, len(fields) if crashed and spared else 0)
        if fields[position].sort == "symbol"
    ]
    return lambda config: any(config[position] in types for position, types in fatal)


def _is_left_to_the_lowering(seen: Behaviour, probe: Probe) -> bool:
    """A lowering that is told the chip is a second verifier, so only what gets past it too is unchecked."""
    if not seen.pipeline.lowers_for_a_target or probe.verdict != "accepted":
        return False
    failure = probe.failure
    return probe.trace is None or seen.is_refusal(failure) or bool(failure and not seen.failure(probe))


def _failing(seen: Behaviour, probe: Probe, failure: Failure) -> Fault:
    specified = seen.model.is_specified
    subject = "a legal configuration" if specified else "a configuration"
    consequence = f"is accepted, but {consequence_of(failure)}"
    return Fault(
        failure.kind,
        group_of(failure, types_are_open=not specified),
        f"{subject} {'crashes the verifier' if probe.verdict == 'crashed' else consequence}",
        probe,
        expected=spellings(seen.expected(probe.config).instruction)[0],
        got=failure.message,
        symptom=("verifying" if probe.verdict == "crashed" else "lowering") if failure.kind == "crash" else "",
        failure=failure,
    )


def _missing_check(seen: Behaviour, bits: int, probes: list[Probe]) -> Iterator[Fault]:
    rules = seen.model.rules_in(bits)
    names = tuple(rule.name for rule in rules)
    joined, expected = "+".join(names), "an error: " + " ".join(rule.text for rule in rules)
    citation = "; ".join(dict.fromkeys(str(rule.citation) for rule in rules))
    for probe in probes:
        failure = probe.failure
        if probe.verdict == "crashed":
            group, summary = f"verifier-crash/{joined}", f"the verifier crashes on an op that breaks {joined}"
        else:
            consequence = consequence_of(failure) if failure else "nothing downstream objects"
            group, summary = f"unchecked/{joined}", f"the verifier does not check {joined}, and {consequence}"
        is_named = seen.model.instruction or not seen.model.computes
        got = failure.message if failure else (is_named and probe.trace and probe.trace.instruction) or "accepted"
        kind = failure.kind if failure else "accepted-illegal"
        yield Fault(kind, group, summary, probe, expected, got, citation, failure=failure, rules=names)


def _nothing_ran(seen: Behaviour) -> str:
    """Nothing holds of an op with no model for which the search found no working form, and no fault."""
    probes = seen.observations.probes
    if not probes:
        return "no configuration ran"
    if seen.model.is_specified or any(seen.failure(p) or (p.trace and p.trace.compiled) for p in probes):
        return ""
    if any(probe.trace and probe.trace.digest for probe in probes):
        return "it reaches valid LLVM IR, but no target took the types and values that were tried"
    if seen.observations.accepted:
        return "what the verifier accepted could not be lowered on its own"
    return "the verifier accepted none of the configurations that were tried"


THEOREM = Theorem("verifier-sound", counterexamples, skipped=_nothing_ran)
