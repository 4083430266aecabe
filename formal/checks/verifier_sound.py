"""What the real verifier accepts is legal, lowers without a crash, is valid IR, is selected and assembles."""

import re
from collections.abc import Iterator

from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.execute.diagnostics import normalised
from formal.facts import Probe
from formal.generate.holes import accepting_holes, crashing_holes
from formal.lang.derivation import is_derived

_CONSEQUENCES = {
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


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    derived = is_derived(seen.model)
    subject = "a configuration" if derived else "a legal configuration"
    for probe in seen.legal:
        if failure := probe.failure:
            mistyped = derived and failure.kind == "invalid-ir" and _MISTYPED.search(failure.message)
            consequence = f"is accepted, but {_CONSEQUENCES.get(failure.kind, failure.message)}"
            yield Fault(
                failure.kind,
                f"{failure.kind}/{'types' if mistyped else normalised(failure.message)}",
                f"{subject} {'crashes the verifier' if probe.verdict == 'crashed' else consequence}",
                probe,
                expected=seen.expected(probe.config).instruction,
                got=failure.message,
                symptom=("verifying" if probe.verdict == "crashed" else "lowering") if failure.kind == "crash" else "",
            )
    for verdict, holes in (("accepted", accepting_holes), ("crashed", crashing_holes)):
        showing = {
            bits: [probe for probe in probes if probe.verdict == verdict]
            for bits, probes in seen.by_broken_rules.items()
        }
        for bits in holes(bits for bits in showing if showing[bits]):
            yield from (_hole(seen, bits, probe) for probe in showing[bits])


def _hole(seen: Behaviour, bits: int, probe: Probe) -> Fault:
    rules, failure = seen.model.rules_in(bits), probe.failure
    names = "+".join(rule.name for rule in rules)
    if probe.verdict == "crashed":
        group, summary = f"verifier-crash/{names}", f"the verifier crashes on an op that breaks {names}"
    else:
        consequence = _CONSEQUENCES.get(failure.kind, failure.message) if failure else "nothing downstream objects"
        group, summary = f"unchecked/{names}", f"the verifier does not check {names}, and {consequence}"
    return Fault(
        failure.kind if failure else "accepted-illegal",
        group,
        summary,
        probe,
        expected="an error: " + " ".join(rule.text for rule in rules),
        got=failure.message if failure else (probe.trace and probe.trace.instruction) or "accepted",
        citation="; ".join(dict.fromkeys(str(rule.citation) for rule in rules)),
    )


def _never_compiled(seen: Behaviour) -> str:
    """Nothing holds of an op with no model for which the search found no working form, and no fault."""
    probes = seen.observations.probes
    if not is_derived(seen.model) or any(p.failure or (p.trace and p.trace.target) for p in probes):
        return ""
    if any(probe.trace for probe in probes):
        return "it reaches valid LLVM IR, but no target took the types and values that were tried"
    if seen.observations.accepted:
        return "what the verifier accepted could not be lowered on its own"
    return "the verifier accepted none of the configurations that were tried"


THEOREM = Theorem("verifier-sound", counterexamples, skipped=_never_compiled)
