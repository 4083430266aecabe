"""The files of legal ops, with FileCheck lines for what the model's map says they lower to."""

from collections import defaultdict
from collections.abc import Sequence

from formal.facts import Probe
from formal.pipelines.filecheck import literal, word
from formal.proofs.theorem import Behaviour
from formal.suite.cases import Case, identifier
from formal.suite.text import optional_run, renamed, requirements, with_aliases
from formal.tools.spelling import with_custom
from formal.writer import Writer


def positive_files(seen: Behaviour, cases: Sequence[Case]) -> dict[str, str]:
    """One file for each target whose assembly the map speaks of, and one for the rest."""
    model = seen.model
    by_name: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        floor = model.floor(case.probe.config) if _assembly_command(seen, case.probe) else ""
        part = identifier(floor)
        by_name[f"lowering{'-' * bool(part)}{part}.mlir"].append(case)
    writer = Writer(model, seen.pipeline.frame)
    write = _parts if seen.pipeline.one_probe_a_file else _file
    return {name: write(seen, writer, members) for name, members in by_name.items()}


def assembly_pattern(seen: Behaviour, probe: Probe) -> str:
    """The map's opcode, with its qualifiers in the toolchain's order if that means the same."""
    expected = seen.model.expected(probe.config).assembly
    emitted = probe.trace.assembly if probe.trace else ()
    return word(next((opcode for opcode in emitted if seen.pipeline.same_instruction(expected, opcode)), expected))


def _assembly_command(seen: Behaviour, probe: Probe) -> str:
    return probe.trace.assembly_command if probe.trace and seen.model.expected(probe.config).assembly else ""


def _commands(seen: Behaviour, probe: Probe) -> list[str]:
    assert probe.trace is not None
    return [f"{probe.trace.command} | FileCheck %s", *seen.pipeline.validations(probe.trace)]


def _parts(seen: Behaviour, writer: Writer, cases: Sequence[Case]) -> str:
    """A file that `split-file` cuts into one input for each case."""
    commands = [c.replace("%s", f"%t/{case.name}.mlir") for case in cases for c in _commands(seen, case.probe)]
    runs = "".join(f"// RUN: {command}\n" for command in ["split-file %s %t", *commands])
    parts = (f"\n//--- {case.name}.mlir\n{_function(seen, writer, case, assembled=False)}" for case in cases)
    return runs + requirements(commands) + "".join(parts)


def _file(seen: Behaviour, writer: Writer, cases: Sequence[Case]) -> str:
    commands = _commands(seen, cases[0].probe)
    runs = "".join(f"// RUN: {command}\n" for command in commands)
    # The shortest has no option that only makes a batch faster.
    if assembly := min((_assembly_command(seen, case.probe) for case in cases), key=len):
        runs += optional_run(f"{assembly} | FileCheck %s --check-prefix=ASM")
    aliases, functions = with_aliases([_function(seen, writer, case, bool(assembly)) for case in cases])
    return f"{runs}{requirements(commands)}\n{aliases}" + "\n".join(functions)


def _function(seen: Behaviour, writer: Writer, case: Case, assembled: bool) -> str:
    probe, pipeline = case.probe, seen.pipeline
    checks = [] if pipeline.one_probe_a_file else [f"CHECK-LABEL: @{literal(case.name)}("]
    checks += [f"CHECK: {pattern}" for pattern in pipeline.patterns(writer, probe.config, probe.trace)]
    if assembled:
        checks += [f"ASM-LABEL: {literal(case.name)}(", f"ASM: {assembly_pattern(seen, probe)}"]
    text = renamed(pipeline.input_file(writer, probe.config), case.name)
    custom = probe.spelling.custom if probe.spelling else ""
    return "".join(f"// {check}\n" for check in checks) + with_custom(text, seen.model.definition.name, custom)
