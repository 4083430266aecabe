"""Prints ops in their own syntax and parses them again."""

import re
from collections.abc import Sequence

from formal.execute.diagnostics import crash, mlir_errors
from formal.facts import Failure
from formal.lang.derivation import is_derived
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import FUNCTION, SEPARATOR, Module, Writer

_GENERIC = "--mlir-print-op-generic"
_FUNCTION = re.compile(rf"^  [\w.]+ @{FUNCTION}(\d+)\((?s:.*?)^  }}\n", re.MULTILINE)
_GENERIC_FUNCTION = re.compile(rf'^  "[\w.]+"\(\).*"{FUNCTION}(\d+)"(?s:.*?)^  }}\).*\n', re.MULTILINE)


def is_reprinted(model: Model) -> bool:
    """An op with no syntax of its own, or nothing to choose, gives a printer nothing to get wrong."""
    return is_derived(model) and model.definition.custom_syntax and bool(model.space.fields)


def reprint_command(tool: str) -> str:
    return f"{tool} %s | {tool} {_GENERIC}"


def reprint(tools: Toolchain, tool: str, writer: Writer, configs: Sequence[Config]) -> list[Failure | None]:
    """What goes wrong with each configuration. After a crash, only the first is looked at."""
    original = writer.batch(configs)
    done = tools.run(tool, ["--mlir-print-local-scope"], original.text)
    if not done.crashed:
        printed = Module({int(match[1]): match[0] + SEPARATOR for match in _FUNCTION.finditer(done.stdout)})
        if printed.units.keys() != original.units.keys():
            raise tools.broken(tool, f"print {len(configs)} functions", done)
        done = tools.run(
            tool, [_GENERIC, "--mlir-print-local-scope", "--split-input-file"], printed.text + original.text
        )
    if done.crashed:
        first = [crash(tool, done)] if len(configs) == 1 else reprint(tools, tool, writer, configs[:1])
        return [*first, *[None] * (len(configs) - 1)]
    errors = mlir_errors(done.stderr, printed)
    versions: dict[int, list[str]] = {index: [] for index in original.units}
    for match in _GENERIC_FUNCTION.finditer(done.stdout):
        op = re.search(rf'"{re.escape(writer.model.definition.name)}"\(.*?\)(.*)', match[0])
        versions[int(match[1])].append(op[1].strip() if op else "")
    return [_difference(errors.get(index), versions[index]) for index in original.units]


def _difference(error: str | None, versions: list[str]) -> Failure | None:
    if error is not None:
        return Failure("invalid-ir", error, f"error: {error}")
    return (
        Failure("wrong-output", f"{versions[0]} in place of {versions[1]}", versions[0])
        if len(set(versions)) > 1
        else None
    )
