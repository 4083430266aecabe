"""Stages that run one of MLIR's tools.

Silence is no verdict: a crash ends a run with no word on the cases that are left. So a sentinel, an input that always
draws an error, follows the cases, and only those before a reported sentinel count.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import ClassVar

from formal.execute.diagnostics import MLIR_ERROR, crash
from formal.execute.stages import PASSED, Result, Stage, failed
from formal.facts import Failure, Kind, StageName
from formal.ir.units import FUNCTION, NAME, SEPARATOR, Batch, Unit, mlir_units
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain

# The cores are busy with other processes, and each part of an input would start a thread pool of its own.
ONE_THREAD = "--mlir-disable-threading"
# No tool parses it, whatever it is told not to verify.
_SENTINEL = f"sentinel\n{SEPARATOR}"
_SENTINEL_ERROR = re.compile(r"(?:within split at )?<stdin>:.*'sentinel' is unknown.*\nsentinel\n\^\n")
_ANY_ERROR = re.compile(r"^(?:[^\s].*?: )?error: (?P<message>.*)", re.MULTILINE)
# Before LLVM 22 a line counts from its part's separator, and since then from the start of the input.
_LINE = re.compile(r"^(?:(?P<in_part>within split at <stdin>:\d+ offset )|<stdin>):(?P<line>\d+):", re.MULTILINE)
_NAME = re.compile(rf'[@"]{FUNCTION}(\d+)')
_OP_NAME = re.compile(r"'([\w.]+)' op ")
_MODULE_SIZE = 16


@dataclass(frozen=True)
class MlirStage(Stage):
    """The input has parts for `--split-input-file`. Cases share a part, unless that fails."""

    name: ClassVar[StageName] = "lower"
    # Whether a module of many cases tells all that there is to know of them, if it draws no error.
    shares_a_module: ClassVar[bool] = True

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        return self.in_parts(tools, units) if isolate or not self.shares_a_module else self.in_modules(tools, units)

    def alone(self, tools: Toolchain, unit: Unit) -> Result:
        done = tools.attempt(self.tool, self.arguments, unit.file(), "plain")
        result = None if done.crashed else self.answer(unit, self.read(done).get(0), done.stderr)
        return result or self.unexplained(tools, done, [unit])[0]

    def in_modules(self, tools: Toolchain, units: Sequence[Unit], *flags: str) -> dict[int, Result]:
        """Each part loads its dialects again, which takes ten times as long as a case. But an error hides the rest."""
        if len(units) <= _MODULE_SIZE:
            return self.in_parts(tools, units, *flags)
        modules = [range(start, len(units))[:_MODULE_SIZE] for start in range(0, len(units), _MODULE_SIZE)]
        done, said = self._split(tools, [Batch(units[m.start : m.stop], m.start).text for m in modules], flags)
        if said is None:
            return self.unexplained(tools, done, units)
        outputs = {} if done.crashed else self.read(done)
        parts = () if done.crashed else zip(modules, said, strict=True)
        answers = ((i, self.answer(units[i], outputs.get(i), part)) for module, part in parts for i in module)
        passed = {index: result for index, result in answers if result and result.outcome == "passed"}
        doubtful = modules[len(said)] if done.crashed else [i for i in range(len(units)) if i not in passed]
        return passed | _for_some(doubtful, units, lambda some: self.in_parts(tools, some, *flags))

    def in_parts(self, tools: Toolchain, units: Sequence[Unit], *flags: str) -> dict[int, Result]:
        """One case to a part."""
        done, said = self._split(tools, [unit.file(index) for index, unit in enumerate(units)], flags)
        if said is None:
            return self.unexplained(tools, done, units)
        if done.crashed:
            return self.without_output(units, said) | {len(said): failed(crash(self.tool, self.name, done))}
        outputs = self.read_parts(done, said)
        results = {index: self.answer(units[index], outputs.get(index), part) for index, part in enumerate(said)}
        if None in results.values():
            raise tools.broken(self.tool, f"print its result for {len(units)} functions", done)
        return {index: result for index, result in results.items() if result}

    def _split(self, tools: Toolchain, parts: list[str], flags: Sequence[str]) -> tuple[Completed, list[str] | None]:
        """The run, and the diagnostics of each part before any that crashed; None for a crash outside the parts."""
        text = "".join([_SENTINEL, *(f"{part}{SEPARATOR}{_SENTINEL}" for part in parts)]).removesuffix(SEPARATOR)
        done = tools.attempt(self.tool, [*self.arguments, *flags, ONE_THREAD, "--split-input-file"], text)
        *said, last = _SENTINEL_ERROR.split(done.stderr)
        if not done.crashed and len(said) != len(parts) + 1:
            raise tools.broken(self.tool, "report an error that every batch contains", done)
        if not done.crashed:
            return done, said[1:]
        if not 0 < len(said) <= len(parts):
            return done, None
        if done.hung:
            self.require_working(tools)
        return replace(done, stderr=last), said[1:]

    def read(self, done: Completed) -> dict[int, Unit]:
        """The output, by case."""
        return mlir_units(done.stdout)

    def read_parts(self, done: Completed, said: Sequence[str]) -> dict[int, Unit]:
        return self.read(done)

    def without_output(self, units: Sequence[Unit], said: Sequence[str]) -> dict[int, Result]:
        """The answers that stand although a crash has taken the output along."""
        return {}

    def answer(self, unit: Unit, output: Unit | None, stderr: str) -> Result | None:
        """One case's answer from what the tool printed for it; None if that is neither output nor an error."""
        if output:
            return Result("passed", output)
        if error := _ANY_ERROR.search(stderr):
            # An error about an op that was not in the input means that the lowering made one which does not verify.
            about = _OP_NAME.match(error["message"])
            kind: Kind = "invalid-ir" if about and not has_op(unit.text, about[1]) else "not-lowered"
            return failed(Failure(kind, error["message"], f"error: {error['message']}", self.name))
        return None


@dataclass(frozen=True)
class Parse(MlirStage):
    """Parses and prints each case, and keeps its diagnostics."""

    name = "print"
    shares_a_module = False

    def in_parts(self, tools: Toolchain, units: Sequence[Unit], *flags: str) -> dict[int, Result]:
        between = (SEPARATOR + _SENTINEL).count("\n")
        starts = list(accumulate((unit.file().count("\n") + between for unit in units), initial=_SENTINEL.count("\n")))

        def renumbered(said: str, start: int) -> str:
            return _LINE.sub(lambda at: f"<stdin>:{int(at['line']) - (1 if at['in_part'] else start)}:", said)

        results = super().in_parts(tools, units, *flags)
        return {i: result._replace(said=renumbered(result.said, starts[i])) for i, result in results.items()}

    def read(self, done: Completed) -> dict[int, Unit]:
        parts = ((part, _NAME.search(part)) for part in done.stdout.split(SEPARATOR.strip()))
        return {int(name[1]): Unit(part.strip().replace(name[0][1:], NAME) + "\n") for part, name in parts if name}

    def answer(self, unit: Unit, output: Unit | None, stderr: str) -> Result:
        error = None if output else _ANY_ERROR.search(stderr)
        failure = error and Failure("invalid-ir", error["message"], f"error: {error['message']}", self.name)
        return Result("refused" if failure else "passed", output, failure, said=stderr)


def _for_some(
    positions: Sequence[int], units: Sequence[Unit], answers: Callable[[list[Unit]], dict[int, Result]]
) -> dict[int, Result]:
    """The answers for the units at these positions alone."""
    found = answers([units[position] for position in positions]) if positions else {}
    return {positions[index]: result for index, result in found.items()}


def has_op(text: str, op: str) -> bool:
    return op in text and re.search(rf"(?<![\w.#!]){re.escape(op)}(?![\w.])", text) is not None


QUIET = (ONE_THREAD, "--mlir-print-op-on-diagnostic=false", "-o", "/dev/null")
# The ways to make `mlir-opt` verify the rest of a module after an error.
_CARRYING_ON = (
    (),
    ("--mlir-very-unsafe-disable-verifier-on-parsing", "--pass-pipeline=builtin.module(any(symbol-privatize))"),
)
# The sentinel inside a module, where one that does not parse would stop the run before anything is verified.
_INVALID = 'module { ^sentinel(%a: i1): } loc("s":\0:1)\n'
_INVALID_ERROR = re.compile(r'^(?:loc\()?"?s"?:(\d{1,9}):1\)?: error: ', re.MULTILINE)
_VALID = Unit("func.func @fine() { func.return }\n")


@dataclass(frozen=True)
class Verify(MlirStage):
    """The verifier of `mlir-opt`, or of a downstream project's equivalent."""

    arguments: tuple[str, ...] = ()
    name = "verify"
    batch_size = 8192

    def flags(self, tools: Toolchain) -> tuple[str, ...] | None:
        """With these the tool reports each function's error. None for a release that stops at the first."""

        def works(flags: tuple[str, ...]) -> bool:
            trial = Batch([Unit(_INVALID), _VALID, Unit(_INVALID)]).text
            done = tools.run(self.tool, [*QUIET, *flags], trial)
            if done.crashed:
                raise tools.broken(self.tool, "verify a trivial function", done)
            return _INVALID_ERROR.findall(done.stderr) == ["0", "2"]

        return tools.once(("verifier flags", self.tool), lambda: next(filter(works, _CARRYING_ON), None))

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        if (flags := self.flags(tools)) is None:
            return self.in_parts(tools, units[: MlirStage.batch_size], *QUIET)
        unparsable: dict[str, Result] = tools.once(("unparsable", self.tool), dict)
        if refused := _with_any(units, unparsable):
            others = [index for index in range(len(units)) if index not in refused]
            return refused | _for_some(others, units, lambda some: self.attempt(tools, some, isolate))
        # A sentinel after each case names the culprit of a crash at once.
        guarded = isolate or len(units) <= MlirStage.batch_size
        cases = [unit._replace(text=unit.text + _INVALID) for unit in units] if guarded else [*units]
        cases[-1] = units[-1]._replace(text=units[-1].text + _INVALID)
        cases[0] = cases[0]._replace(text=_INVALID.replace("\0", str(len(units))) + cases[0].text)
        batch = Batch(cases)
        done = tools.attempt(self.tool, [*QUIET, *flags], batch.text)
        sentinels, errors = list(map(int, _INVALID_ERROR.findall(done.stderr))), self._errors(done, batch)
        finished = len(units) - 1 in sentinels
        if finished != done.crashed and sentinels:
            if done.hung:
                self.require_working(tools)
            reached = len(units) if finished else len(sentinels) - 1 if guarded else max(errors, default=0)
            results = {index: errors.get(index, PASSED) for index in range(reached)}
            return results | ({reached: failed(crash(self.tool, self.name, done))} if guarded and not finished else {})
        if done.crashed or sentinels:
            return self.unexplained(tools, done, units)
        # With no sentinel and no crash, only a parse error explains the silence: in a case, or in a type's alias.
        if errors:
            return errors
        types = self.in_modules(tools, [Unit(alias) for alias in batch.declarations], *QUIET)
        unparsable |= {batch.declarations[i]: result for i, result in types.items() if result.outcome == "refused"}
        if _with_any(units, unparsable):
            return self.attempt(tools, units, isolate)
        return self.in_parts(tools, units[: MlirStage.batch_size], *QUIET)

    def _errors(self, done: Completed, batch: Batch) -> dict[int, Result]:
        """The first error of each case that has one."""
        found = MLIR_ERROR.findall(done.stderr)
        results = {message: _rejected(message) for message in {message for _, _, message in found}}
        locate = batch.locator() if any(line for _, line, _ in found) else None
        located = ((int(index) if index else locate and locate(int(line or 0)), text) for index, line, text in found)
        return {index: results[message] for index, message in reversed(list(located)) if index is not None}

    def read(self, done: Completed) -> dict[int, Unit]:
        return {}

    def without_output(self, units: Sequence[Unit], said: Sequence[str]) -> dict[int, Result]:
        return {index: self.answer(units[index], None, part) for index, part in enumerate(said)}

    def answer(self, unit: Unit, output: Unit | None, stderr: str) -> Result:
        return _rejected(error["message"]) if (error := _ANY_ERROR.search(stderr)) else PASSED


def _rejected(message: str) -> Result:
    return failed(Failure("legal-rejected", message, f"error: {message}", "verify"))


def _with_any(units: Sequence[Unit], refusals: dict[str, Result]) -> dict[int, Result]:
    """The refusal of each unit that has one of these declarations."""
    kinds = dict.fromkeys([unit.declarations for unit in units]) if refusals else {}
    first = {kind: refusals[bad[0]] for kind in kinds if (bad := [alias for alias in kind if alias in refusals])}
    return (
        {index: first[unit.declarations] for index, unit in enumerate(units) if unit.declarations in first}
        if first
        else {}
    )
