"""An op that is accepted for a target can be selected and assembled for it, and the model's floor is the least such.

A legal configuration that fails at a floor which is right is `verifier-sound`'s to report.
"""

from collections.abc import Iterator

from formal.backends.nvptx.targets import in_words
from formal.backends.nvptx.trials import input_file
from formal.checks.theorem import Behaviour, Fault, Theorem
from formal.facts import Kind, Probe, Reply, Trial
from formal.generate.floors import has_floors
from formal.writer import Writer

# The groups of this theorem's faults start with `target/`.
UNCHECKED, FLOOR_TOO_LOW = "target/unchecked", "target/floor-too-low"


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    faults: list[Fault] = []
    for probe in seen.legal:
        # The trials at older GPUs come first, and one fault of a group is enough for a configuration.
        found = [fault for trial in probe.trials if (fault := _disagreement(seen, probe, trial))]
        faults += {fault.group: fault for fault in reversed(found)}.values()
        faults += _below_the_assemblers_floor(seen, probe)
    return iter(faults)


def _disagreement(seen: Behaviour, probe: Probe, trial: Trial) -> Fault | None:
    check, selection, assembly = trial.check, trial.selection, trial.assembly
    if selection is None or assembly is None or probe.trace is None or probe.trace.failure:
        return None
    target, stated = in_words(trial.target), seen.model.floor(probe.config)
    floor = in_words(next(t.target for t in probe.trials if t.place == "floor"))
    is_below = trial.place in ("older-gpu", "older-ptx")
    objection = selection if selection.refusal else assembly

    def fault(group: str, summary: str, expected: str, shown: Reply, kind: Kind = "accepted-illegal") -> Fault:
        refusal, function = shown.refusal, Writer(seen.model, seen.pipeline.frame).function(probe.config)
        return Fault(
            refusal.kind if refusal else kind,
            group,
            summary,
            probe,
            expected,
            got=f"for {target}: {refusal.message if refusal else 'it is assembled'}",
            shown_by=(shown.command, refusal.output if refusal else ""),
            trial=trial,
            input_file=input_file(function, trial),
        )

    if check and check.refusal:
        if objection.refusal:
            return None
        summary = "the target check refuses a target for which llc and ptxas take the op"
        return fault("target/check-too-strict", summary, "accepted", check)
    if not objection.refusal:
        if not (stated and is_below):
            return None
        summary = "every tool takes it below the model's floor: that floor is too high, or nothing checks it"
        return fault("target/floor-too-high", summary, f"an error below {floor}", assembly)
    if not assembly.refusal and not is_below:
        summary = "llc cannot select it for a target for which ptxas takes the instruction"
        return fault("target/not-selected", summary, probe.trace.instruction, selection)
    if not selection.refusal and probe.trace.instruction.startswith("llvm."):
        summary = "llc selects it for a target for which ptxas refuses the instruction"
        return fault("target/selected-too-early", summary, f"an error: it needs {floor}", assembly)
    if check is None:
        return None
    if trial.place != "older-ptx" and any(t.check and t.check.refusal for t in probe.trials):
        summary = "the op's target check lets through a GPU that lacks the instruction"
        return fault("target/check-too-lax", summary, f"an error: it needs {floor}", objection)
    summary = f"no check refuses a {'PTX version' if trial.place == 'older-ptx' else 'GPU'} that lacks the instruction"
    return fault(UNCHECKED, summary, f"an error: it needs {floor}", objection)


def _below_the_assemblers_floor(seen: Behaviour, probe: Probe) -> Iterator[Fault]:
    """A probe that has trials assembles for some target. If not for its floor, the model is wrong, not LLVM."""
    refusals = [t.assembly.refusal for t in probe.trials if t.place == "floor" and t.assembly and t.assembly.refusal]
    if not refusals or probe.trace is None or (failure := probe.trace.failure) is None:
        return
    floor = seen.model.floor(probe.config)
    for other in seen.legal:
        if other.trace and other.trace.failure == failure and seen.model.floor(other.config) == floor:
            summary = "the model's floor is too low: ptxas takes the instruction only for a higher target"
            yield Fault("inconsistent-model", FLOOR_TOO_LOW, summary, other, in_words(floor), refusals[0].message)


def _untried(seen: Behaviour) -> str:
    return (
        ""
        if any(trial.selection for probe in seen.legal for trial in probe.trials)
        else "no configuration was tried around its floor"
    )


THEOREM = Theorem("target-floors", counterexamples, has_floors, _untried)
