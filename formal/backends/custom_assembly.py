"""Asks `mlir-opt` how it prints probes, and what it says of that text when it reads it back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from formal.execute.diagnostics import unit_at_line
from formal.execute.parsing import GENERIC, messages, printing_unverified
from formal.facts import Diagnostic, Probe, Spelling
from formal.ir.mlir_ops import GenericOp, ops_in
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import FUNCTION, SEPARATOR, Module, Writer

_VALUE = re.compile(r"%[\w.$-]+")
_PROBE = re.compile(rf'[@"]{FUNCTION}(\d+)')


def op_line(lines: Sequence[str], op: str) -> int:
    """The index of the op's line in a probe's text, in either syntax."""
    return next(i for i, line in enumerate(lines) if re.match(rf'\s*(%[^=]* = )?"?{re.escape(op)}(?![\w.])', line))


def with_custom(text: str, op: str, custom: str) -> str:
    """A probe's text with `custom`, if there is any, in place of the generic form of its op."""
    return re.sub(rf'"{re.escape(op)}"\(.*', lambda _: custom, text, count=1) if custom else text


def spellings(tools: Toolchain, writer: Writer, probes: Sequence[Probe]) -> list[Spelling]:
    """An op keeps its generic form where the custom one reads back as less, or gets another verdict."""
    op = writer.model.definition.name
    generic = {index: writer.function(probe.config, f"{FUNCTION}{index}") for index, probe in enumerate(probes)}
    printed = _outputs(tools, generic, "--mlir-print-assume-verified")
    custom = {index: line for index, text in printed.items() if (line := _custom(op, generic[index], text))}
    rewritten = {index: with_custom(generic[index], op, line) for index, line in custom.items()}
    before, after = (_read(tools, op, {i: texts[i] for i in custom}) for texts in (generic, rewritten))
    intact = {i: rewritten[i] for i in after if i in before and _keeps(after[i], before[i])}
    said = _diagnostics(tools, op, intact)
    faithful = {i for i in said if [d.message for d in said[i][:1]] == probes[i].message.splitlines()[:1]}
    said |= _diagnostics(tools, op, {i: generic[i] for i in generic.keys() - faithful if probes[i].message})
    return [
        Spelling(custom[i] if i in faithful else "", said.get(i, ()) if probe.message else ())
        for i, probe in enumerate(probes)
    ]


def _custom(op: str, ours: str, printed: str) -> str:
    """The printed op without its results, and with our names for its operands."""
    names = dict(zip(*(dict.fromkeys(_VALUE.findall(text)) for text in (printed, ours)), strict=False))
    found = re.search(rf"^ *(?:%[^=]* = )?({re.escape(op)}(?![\w.]).*)", printed, re.MULTILINE)
    return _VALUE.sub(lambda value: names.get(value[0], value[0]), found[1]).strip() if found else ""


def _keeps(after: GenericOp, before: GenericOp) -> bool:
    """A custom parser may add the attributes that it infers."""
    same = replace(after, attributes=before.attributes) == before
    return same and before.attributes.items() <= after.attributes.items()


def _read(tools: Toolchain, op: str, texts: Mapping[int, str]) -> dict[int, GenericOp]:
    outputs = _outputs(tools, texts, *GENERIC)
    return {index: found for index, text in outputs.items() for found in ops_in(text) if found.name == op}


def _outputs(tools: Toolchain, texts: Mapping[int, str], *flags: str) -> dict[int, str]:
    runs = _surviving(tools, (*printing_unverified(tools), *flags), texts)
    parts = (part for _, done in runs for part in done.stdout.split(SEPARATOR.strip()))
    return {int(name[1]): part for part in parts if (name := _PROBE.search(part))}


def _diagnostics(tools: Toolchain, op: str, texts: Mapping[int, str]) -> dict[int, tuple[Diagnostic, ...]]:
    """All that the verifier says of each text, with lines counted from the op's."""
    flags = ("--split-input-file", "--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false")
    said: dict[int, tuple[Diagnostic, ...]] = {}
    for module, done in _surviving(tools, flags, texts):
        locate, first_line, origins = unit_at_line(module), 1, {}
        for index, unit in module.units.items():
            said[index], origins[index] = (), first_line + op_line(unit.splitlines(), op)
            first_line += unit.count("\n")
        for message in messages(done.stderr):
            if (at := locate(message.line)) is not None:
                said[at] += (Diagnostic(message.line - origins[at], message.severity, message.text),)
    return said


def _surviving(tools: Toolchain, flags: Sequence[str], texts: Mapping[int, str]) -> Iterator[tuple[Module, Completed]]:
    """Runs that cover the texts, but for those which crash the tool, as a printer may on an invalid op."""
    if not texts:
        return
    module = Module({index: texts[index] + SEPARATOR for index in sorted(texts)})
    run = tools.attempt if len(texts) > 1 else tools.run
    done = run("mlir-opt", flags, module.text)
    if not done.crashed:
        yield module, done
    elif len(texts) > 1:
        indices = sorted(texts)
        for half in (indices[: len(indices) // 2], indices[len(indices) // 2 :]):
            yield from _surviving(tools, flags, {index: texts[index] for index in half})
