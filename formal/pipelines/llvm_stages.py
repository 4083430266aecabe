"""The stages from MLIR to a target's assembly."""

import re
from dataclasses import dataclass

from formal.facts import Failure, Kind
from formal.tools.diagnostics import mlir_errors
from formal.tools.process import Completed
from formal.tools.stages import Stage, split_units
from formal.writer import FUNCTION, Module

_MLIR_FUNCTION = re.compile(rf"^  [\w.]+ @{FUNCTION}(\d+)\(.*\n(?:   .*\n|  \^.*\n)*  }}\n", re.MULTILINE)
_IR_FUNCTION = re.compile(rf"^define .*@{FUNCTION}(\d+)\(.*\n(?:[^}}].*\n|\n)*?}}\n", re.MULTILINE)
_ASSEMBLY_FUNCTION = re.compile(
    rf"^.*-- Begin function {FUNCTION}(\d+)\n(?s:.*?)-- End function\n(?:}}\n)?", re.MULTILINE
)


def _mlir_failure(message: str, op: str) -> Failure:
    """An error about another op means that the lowering made one which does not verify."""
    about = re.match(r"'([\w.]+)' op ", message)
    kind: Kind = "invalid-ir" if about and about[1] != op else "not-lowered"
    return Failure(kind, message, f"error: {message}")


@dataclass(frozen=True)
class Passes(Stage):
    """`mlir-opt` with passes that must get rid of `op`, unless translation can take it as it is."""

    op: str
    must_remove: bool

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _MLIR_FUNCTION)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        errors = {} if done.crashed else mlir_errors(done.stderr, given)
        return {index: _mlir_failure(message, self.op) for index, message in errors.items()}

    def inspect(self, output: str, done: Completed) -> Failure | None:
        if self.must_remove and self.op in output:
            left = re.search(rf"^ *(.*\b{re.escape(self.op)}(?![\w.]).*)", output, re.MULTILINE)
            return left and Failure("not-lowered", "the pass leaves the op in place and exits 0", self.op)
        return None


@dataclass(frozen=True)
class Translate(Stage):
    """`mlir-translate`, which also runs LLVM's verifier on its output."""

    op: str

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _IR_FUNCTION)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        if done.crashed:
            return {}
        errors = mlir_errors(done.stderr, given)
        if errors or len(given.units) > 1 or not done.stderr.strip():
            return {index: _mlir_failure(message, self.op) for index, message in errors.items()}
        complaint = done.stderr.strip().splitlines()[0]
        return {min(given.units): Failure("invalid-ir", complaint, complaint)}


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
        return {}
