"""The stages from MLIR to a target's assembly."""

import re
from dataclasses import dataclass, replace

from formal.execute.diagnostics import MLIR_ERROR, crash, mlir_errors
from formal.execute.stages import Stage, split_units
from formal.facts import Failure, Kind
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import FUNCTION, SEPARATOR, Module

_MLIR_FUNCTION = re.compile(rf"^  [\w.]+ @{FUNCTION}(\d+)\(.*\n(?:   .*\n|  \^.*\n)*  }}\n", re.MULTILINE)
_IR_FUNCTION = re.compile(rf"^define .*@{FUNCTION}(\d+)\(.*\n(?:[^}}].*\n|\n)*?}}\n", re.MULTILINE)
_ASSEMBLY_FUNCTION = re.compile(
    rf"^.*-- Begin function {FUNCTION}(\d+)\n(?s:.*?)-- End function\n(?:}}\n)?", re.MULTILINE
)
_SENTINEL_ERROR = re.compile(r"(?:within split at |<stdin>:).*'sentinel' is unknown.*\nsentinel\n\^\n")


def _mlir_failure(message: str, op: str) -> Failure:
    """An error about another op means that the lowering made one which does not verify."""
    about = re.match(r"'([\w.]+)' op ", message)
    kind: Kind = "invalid-ir" if about and about[1] != op else "not-lowered"
    return Failure(kind, message, f"error: {message}")


@dataclass(frozen=True)
class _MlirStage(Stage):
    op: str

    def sift(self, tools: Toolchain, given: Module) -> dict[int, Failure | None]:
        """Each probe is a file of its own, followed by one that does not parse and so ends its diagnostics."""
        text = "".join(f"{given.only([i]).text}\n{SEPARATOR}sentinel\n{SEPARATOR}" for i in given.units)
        done = tools.attempt(self.tool, [*self.arguments, "--split-input-file", "-o", "/dev/null"], text)
        *said, last = _SENTINEL_ERROR.split(done.stderr)
        verdicts = {index: self.complaint(part) for index, part in zip(given.units, said, strict=False)}
        if len(said) < len(given.units):
            if not done.crashed:
                raise tools.broken(self.tool, "report an error after each probe", done)
            verdicts[list(given.units)[len(said)]] = crash(self.tool, replace(done, stderr=last))
        return verdicts

    def complaint(self, stderr: str) -> Failure | None:
        """The failure in what the tool said of a single probe."""
        error = MLIR_ERROR.search(stderr)
        return error and _mlir_failure(error["message"], self.op)


@dataclass(frozen=True)
class Passes(_MlirStage):
    """`mlir-opt` with passes that must get rid of `op`, unless translation can take it as it is."""

    must_remove: bool

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _MLIR_FUNCTION)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        errors = {} if done.crashed else mlir_errors(done.stderr, given)
        return {index: _mlir_failure(message, self.op) for index, message in errors.items()}

    def is_doubtful(self, failure: Failure) -> bool:
        """A pass that builds ill-typed IR may have read out of bounds, which ends as the heap has it."""
        return failure.kind == "invalid-ir"

    def inspect(self, output: str, done: Completed) -> Failure | None:
        if self.must_remove and self.op in output:
            left = re.search(rf"^ *(.*\b{re.escape(self.op)}(?![\w.]).*)", output, re.MULTILINE)
            return left and Failure("not-lowered", "the pass leaves the op in place and exits 0", self.op)
        return None


@dataclass(frozen=True)
class Translate(_MlirStage):
    """`mlir-translate`, which also runs LLVM's verifier on its output."""

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _IR_FUNCTION)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        if done.crashed:
            return {}
        errors = mlir_errors(done.stderr, given)
        if errors or len(given.units) > 1 or not done.stderr.strip():
            return {index: _mlir_failure(message, self.op) for index, message in errors.items()}
        return {min(given.units): _invalid_ir(done.stderr)}

    def complaint(self, stderr: str) -> Failure | None:
        silent = not stderr.strip() or "warning: " in stderr
        return super().complaint(stderr) or (None if silent else _invalid_ir(stderr))


def _invalid_ir(stderr: str) -> Failure:
    complaint = stderr.strip().splitlines()[0]
    return Failure("invalid-ir", complaint, complaint)


@dataclass(frozen=True)
class Select(Stage):
    """`llc`."""

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _ASSEMBLY_FUNCTION)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        named = re.search(rf"function:? '?@?{FUNCTION}(\d+)", done.stderr)
        index = int(named[1]) if named else min(given.units) if len(given.units) == 1 else None
        if index is None or index not in given.units:
            return {}
        if match := re.search(r"Cannot select:(?: intrinsic \S+)?", done.stderr):
            return {index: Failure("cannot-select", match[0].rstrip(":"), match[0])}
        if match := re.search(r"error: (?!.*error: )(.*)", done.stderr):
            message = re.sub(r"^.*?in function .*?\): ", "", match[1])
            broken = "cannot be verified" in done.stderr or "<stdin>:" in done.stderr
            return {index: Failure("invalid-ir" if broken else "cannot-select", message, message)}
        return {index: crash(self.tool, done)} if done.crashed and named else {}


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
