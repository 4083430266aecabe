"""A file for each finding, which asserts the right behaviour and is expected to fail until that is so."""

from collections.abc import Sequence

from formal.backends.filecheck import literal
from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault
from formal.emit.lit.positive import assembly_pattern, lowering_commands
from formal.emit.lit.text import comment, directives, harmless, run_lines, with_aliases
from formal.facts import Probe, Trial
from formal.results.finding import Finding, Reproducer
from formal.writer import Writer


def counterexample_files(seen: Behaviour, shown: Sequence[tuple[Finding, Fault]]) -> tuple[dict[str, str], list[str]]:
    """The files by name, and the ids of the findings that no input can show."""
    findings = [finding for finding, _ in shown]
    files: dict[str, str] = {}
    untestable: list[str] = []
    for finding, fault in shown:
        if finding.reproducer is None or fault.probe is None or finding.kind == "inconsistent-model":
            untestable.append(finding.id)
            continue
        commands, checks = _assertion(seen, fault, fault.probe, finding.reproducer)
        name = finding.id.partition("/")[2].replace("/", "-") + "-new" * _has_known_part(finding, findings)
        report = f" llvm-project report {finding.upstream}." if finding.upstream else ""
        aliases, [function] = with_aliases([_input(seen, fault.probe, finding.reproducer)])
        files[f"xfail-{name}.mlir"] = "".join(
            [
                run_lines(commands),
                "// XFAIL: *\n\n",
                comment(f"{finding.kind}: {finding.summary}.{report}"),
                comment(finding.expected and f"Expected: {finding.expected}"),
                comment(finding.citation and f"See: {finding.citation}"),
                comment(finding.got and f"Got: {finding.got}"),
                f"\n{aliases}",
                directives(checks),
                function,
            ]
        )
    return files, untestable


def _input(seen: Behaviour, probe: Probe, shown: Reproducer) -> str:
    """A legal op that never got past the verifier needs what the later stages want around it."""
    if probe.trace or seen.model.broken(probe.config):
        return shown.mlir
    return seen.pipeline.input_file(Writer(seen.model, seen.pipeline.frame), probe.config)


def _has_known_part(finding: Finding, findings: Sequence[Finding]) -> bool:
    return not finding.known and any(other.known and other.id == finding.id for other in findings)


def _assertion(seen: Behaviour, fault: Fault, probe: Probe, shown: Reproducer) -> tuple[list[str], list[str]]:
    """The commands that must succeed, and their FileCheck lines. `not` fails on a crash, as it does on success."""
    model, trace, verify = seen.model, probe.trace, f"{seen.pipeline.verifier} %s"
    if model.broken(probe.config):
        return [f"not {verify} 2>&1 | FileCheck %s"], ["CHECK: error:"]
    if fault.trial:
        return [_refusal(shown, fault.trial) if fault.lacks else shown.command], []
    # An op that a release is free to refuse is also fixed by refusing it.
    refusable = model.instruction is None or (probe.verdict != "rejected" and not seen.could_lower(probe.config))
    either = f"not {verify} || " * refusable
    if fault.kind == "wrong-output" and trace and shown.command == trace.assembly_command:
        return [f"{either}{shown.command} | FileCheck %s"], [f"CHECK: {assembly_pattern(seen, probe)}"]

    commands, checks = [], []
    passing = next((p.trace for p in (probe, *seen.legal) if p.trace and not p.trace.failure), None)
    if model.instruction and passing:
        commands += lowering_commands(seen, passing)
        patterns = seen.pipeline.patterns(Writer(model, seen.pipeline.frame), probe.config, trace)
        checks += [f"CHECK: {pattern}" for pattern in patterns]
    # Some faults leave the exit status and the instruction's name as they should be.
    silent = fault.kind == "not-lowered" or (fault.kind == "wrong-output" and not _misnamed(seen, probe))
    if silent and shown.output:
        commands.append(f"{shown.command} 2>&1 | FileCheck %s --check-prefix=FAULT")
        checks.append(f"FAULT-NOT: {literal(harmless(shown.output))}")
    elif trace is None or not any(command.startswith(shown.command) for command in commands):
        commands.append(shown.command)
    return [either + command for command in commands], checks


def _misnamed(seen: Behaviour, probe: Probe) -> bool:
    expected, trace = seen.expected(probe.config, probe.trace).instruction, probe.trace
    return bool(expected and trace and not seen.pipeline.fits(expected, trace.instruction))


def _refusal(shown: Reproducer, trial: Trial) -> str:
    """The first tool refuses the target; or the backend does, if it does not already."""
    ways = [f"not {shown.command.partition(' | ')[0]}"]
    if trial.selection and not trial.selection.refusal:
        lowering, _, backend = trial.selection.command.rpartition(" | ")
        ways += [f"{lowering} | not {how}{backend}" for how in ("", "--crash ")]
    return " || ".join(ways)
