"""The stages from MLIR to a target's assembly."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

from formal.execute.diagnostics import crash
from formal.execute.mlir import MlirStage
from formal.execute.runner import BUDGET
from formal.execute.stages import Result, Stage, failed
from formal.facts import Failure
from formal.ir.units import FUNCTION, Batch, Unit, assembly_units, llvm_units
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import alias_of

_ANNOUNCE = "-pass-remarks-analysis=prologepilog"
_ANNOUNCED_ERROR = re.compile(rf"stack bytes in function '{FUNCTION}(\d+)'\nerror: ")
_IN_FUNCTION = re.compile(rf"(?<!bytes in )function:? '?@?{FUNCTION}(\d+)")
_LONG_STRUCT_TYPE = re.compile(r"!llvm\.struct<\([^()]{100,}\)>")
_LONG_STRUCT = re.compile(r"define (\{[^{}]{100,}\})")
_LOCATED_ERROR = re.compile(rf"error: .*?in function {FUNCTION}(\d+) .*?\): (.*)")


@dataclass(frozen=True)
class Translate(MlirStage):
    """`mlir-translate`, which also runs LLVM's verifier on its output."""

    tool: str = "mlir-translate"
    arguments: tuple[str, ...] = ("--mlir-to-llvmir",)
    name = "translate"

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        return super().attempt(tools, list(map(_with_alias, units)), isolate)

    def read(self, done: Completed) -> dict[int, Unit]:
        return llvm_units(done.stdout)

    def answer(self, unit: Unit, output: Unit | None, stderr: str) -> Result | None:
        if (result := super().answer(unit, output, stderr)) or not stderr.strip():
            return result
        complaint = stderr.strip().splitlines()[0]
        return failed(Failure("invalid-ir", complaint, complaint, self.name))


@dataclass(frozen=True)
class Select(Stage):
    """`llc`. It aborts at the first function that it has no instruction for."""

    name = "select"
    # Its module passes run on every function before the first is selected.
    smallest_retry = 6

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        flags = [_ANNOUNCE] * (len(units) > 1)
        done = tools.attempt(self.tool, [*self.arguments, *flags], Batch(list(map(_with_named_struct, units))).text)
        if done.status == 0:
            return self.passed(tools, done, assembly_units(done.stdout), len(units))
        errors = reversed(_LOCATED_ERROR.findall(done.stderr))
        results = {int(i): failed(Failure("cannot-select", text, text, self.name)) for i, text in errors}
        named = _IN_FUNCTION.findall(done.stderr)
        if not results and len(units) > 1 and (not named or "error:" in done.stderr):
            # An error with no location is likely to be that of the function which was last announced.
            suspects = map(int, dict.fromkeys([*_ANNOUNCED_ERROR.findall(done.stderr)[:BUDGET], *named[-1:]]))
            alone = {i: self.alone(tools, units[i]) for i in suspects if i < len(units)}
            return alone or self.unexplained(tools, done, units)
        culprit = int(named[-1]) if named else 0 if len(units) == 1 else None
        if culprit is not None and culprit not in results and (failure := self._failure(done)):
            results = _finished(done) | results | {culprit: failed(failure)}
        return {i: result for i, result in results.items() if i < len(units)} or self.unexplained(tools, done, units)

    def _failure(self, done: Completed) -> Failure | None:
        if match := re.search(r"Cannot select:(?: intrinsic \S+)?", done.stderr):
            return Failure("cannot-select", match[0].rstrip(":"), match[0], self.name)
        if not _LOCATED_ERROR.search(done.stderr) and (match := re.search(r"error: (?!.*error: )(.*)", done.stderr)):
            is_invalid = "cannot be verified" in done.stderr or "<stdin>:" in done.stderr
            return Failure("invalid-ir" if is_invalid else "cannot-select", match[1], match[1], self.name)
        return crash(self.tool, self.name, done) if done.crashed and not done.hung else None


def _finished(done: Completed) -> dict[int, Result]:
    """The functions that `llc` had printed when it aborted. The last may be cut off."""
    printed = [] if "error:" in done.stderr else list(assembly_units(done.stdout).items())
    return {index: Result("passed", output) for index, output in printed[:-1]}


def _with_alias(unit: Unit) -> Unit:
    """A pass prints a long struct type in full for each of its members. The module around it goes without saying."""
    if unit.opening != "module {\n" or (struct := _LONG_STRUCT_TYPE.search(unit.text)) is None:
        return unit
    alias = alias_of(struct[0])
    return Unit(unit.text.replace(struct[0], alias), (f"{alias} = {struct[0]}\n", *unit.declarations))


def _with_named_struct(unit: Unit) -> Unit:
    """LLVM IR repeats a struct type for each of its members, which takes longer to parse than to compile."""
    if (struct := _LONG_STRUCT.match(unit.text)) is None or "@llvm." in unit.text:
        return unit
    name = f"%struct{crc32(struct[1].encode())}"
    return Unit(unit.text.replace(struct[1], name), (f"{name} = type {struct[1]}\n", *unit.declarations), unit.opening)


def llc_names(tools: Toolchain, triple: str, pattern: str) -> frozenset[str]:
    """The processors and features that match; none if `llc` is missing or built without the target."""

    def ask() -> frozenset[str]:
        if tools.find("llc") is None:
            return frozenset()
        done = tools.run("llc", [triple, "-mattr=help"])
        names = frozenset(re.findall(rf"^\s+({pattern})\s", done.stderr + done.stdout, re.MULTILINE))
        if not names and not re.search(r"unable to get target|No available targets|invalid target", done.stderr):
            raise tools.broken("llc", f"list its targets for {triple.partition('=')[2]}", done)
        return names

    return tools.once(("llc", triple), ask)


def pass_options(tools: Toolchain, flag: str) -> list[str]:
    """The options of a pass, which `mlir-opt --help` lists under it with a deeper indent."""

    def ask() -> list[str]:
        usage = tools.run("mlir-opt", ["--help"]).stdout
        found = re.search(rf"^( +){re.escape(flag)} .*\n((?:\1 .*\n)*)", usage, re.MULTILINE)
        return re.findall(r"^ +--([\w-]+)", found[2], re.MULTILINE) if found else []

    return tools.once(("options", flag), ask)
