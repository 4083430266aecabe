"""The ways in which a mutant misbehaves.

Each edits what the real tool is given or what it answers, and keeps every line where it was.
"""

import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from formal.logic.terms import Config, Value
from formal.logic.where import spell
from formal.toolchain.process import Completed
from mutants.subject import Subject, with_value
from mutants.uses import Use

# An op that never verifies. Its error shows how far the real tool got.
_TRIPWIRE = '"builtin.unrealized_conversion_cast"() : () -> ()'
_TRIPPED = "'builtin.unrealized_conversion_cast' op expected at least one result for cast operation"
_ASSERTION = "mlir-opt: Ops.cpp:1: void check(): Assertion `isSupported()' failed.\n"
WRONG_OPERATIONS = {"add": "sub", "mul": "add", "shl": "mul", "lshr": "ashr", "or": "and", "and": "or", "udiv": "urem"}
_FUNCTION = re.compile(r"(?P<keyword>\w+\.func) @(?P<name>\w+)\((?s:.*?)\.[rR]eturn\b[^}]*\}")
_FUNCTION_NAME = re.compile(r'(?:\.func @|sym_name = ")(\w+)')
_FIRST_PIECE = re.compile(r"extractvalue (%\w+)\[0\] : !llvm\.(?:array<|struct<\((.+?)(?:, \2)+\)>)")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Fault(ABC):
    # False for a fault of the verifier, which every run of an MLIR tool has.
    in_lowering = False

    @abstractmethod
    def describe(self, subject: Subject) -> str: ...

    def edit(self, subject: Subject, text: str, use: Use) -> Edit | None:
        return None

    def answer(self, subject: Subject, done: Completed, text: str, uses: Sequence[Use]) -> Completed:
        return done


@dataclass(frozen=True)
class Reject(Fault):
    def describe(self, subject: Subject) -> str:
        return "rejects"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit:
        return _tripwire_after(text, use)

    def answer(self, subject: Subject, done: Completed, text: str, uses: Sequence[Use]) -> Completed:
        refusal = f"'{subject.model.definition.name}' op is not supported in this form"
        return replace(done, stderr=done.stderr.replace(_TRIPPED, refusal))


@dataclass(frozen=True)
class Accept(Fault):
    """Takes an illegal op, and lowers it as it would a legal one."""

    stand_in: Config

    def describe(self, subject: Subject) -> str:
        return "accepts"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit:
        return _rewritten(subject, text, use, self.stand_in)


@dataclass(frozen=True)
class Crash(Fault):
    in_lowering: bool
    asserts: bool = False

    def describe(self, subject: Subject) -> str:
        end = "fails an assertion" if self.asserts else "crashes"
        return f"{end} while it {'lowers' if self.in_lowering else 'verifies'}"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit:
        if self.in_lowering:
            return _tripwire_after(text, use)
        results = re.search(r"(?:%[\w:, %]+ = )?$", text[_function(text, use).start() : use.start])
        start = use.start - len(results[0] if results else "")
        return Edit(start, start, f"{_TRIPWIRE} ")

    def answer(self, subject: Subject, done: Completed, text: str, uses: Sequence[Use]) -> Completed:
        said, tripped, _ = done.stderr.partition(_TRIPPED)
        last_words = said[: said.rfind("\n") + 1] + _ASSERTION * self.asserts + "Stack dump:\n"
        status = -(signal.SIGABRT if self.asserts else signal.SIGSEGV)
        return replace(done, status=status, raw=b"", stderr=last_words) if tripped else done


@dataclass(frozen=True)
class Change(Fault):
    """Lowers an op as if a modifier or an immediate had another value, wherever that is legal too."""

    position: int
    value: Value
    in_lowering = True

    def describe(self, subject: Subject) -> str:
        return f"lowers {subject.model.space.names[self.position]} as {spell(self.value)} in"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit | None:
        model, changed = subject.model, with_value(use.config, self.position, self.value)
        is_legal = model.space.contains(changed) and not model.broken(changed)
        return _rewritten(subject, text, use, changed) if is_legal else None


@dataclass(frozen=True)
class Drop(Fault):
    """Lowers an op that has no result to nothing."""

    in_lowering = True

    def describe(self, subject: Subject) -> str:
        return "lowers to nothing"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit:
        return Edit(use.start, use.end, "")


@dataclass(frozen=True)
class ExchangeOperands(Fault):
    """Lowers an op with two operands in each other's place, wherever it has both and they have one type."""

    names: tuple[str, str]
    in_lowering = True

    def describe(self, subject: Subject) -> str:
        return f"exchanges {' and '.join(self.names)} in"

    def edit(self, subject: Subject, text: str, use: Use) -> Edit | None:
        types = [parameter.type for parameter in subject.writer.parameters(use.config) if parameter.name in self.names]
        if len(types) < 2 or types[0] != types[1]:
            return None
        edit, other = _rewritten(subject, text, use, use.config), dict([self.names, self.names[::-1]])
        head, op, rest = edit.text.partition(f'"{subject.model.definition.name}"(')
        return edit._replace(text=head + op + re.sub(r"%\w+", lambda name: other.get(name[0], name[0]), rest))


class _InOutput(Fault):
    """Edits the functions that a conversion pass prints."""

    in_lowering = True

    @abstractmethod
    def edited(self, function: str) -> str: ...

    def answer(self, subject: Subject, done: Completed, text: str, uses: Sequence[Use]) -> Completed:
        names = {_FUNCTION_NAME.findall(text, 0, use.start)[-1] for use in uses}
        output = _FUNCTION.sub(lambda found: self.edited(found[0]) if found["name"] in names else found[0], done.stdout)
        return done if output == done.stdout else replace(done, raw=output.encode())


@dataclass(frozen=True)
class ExchangePieces(_InOutput):
    """Of the first aggregate that a pass takes apart, takes the first two members in the wrong order."""

    def describe(self, subject: Subject) -> str:
        return "exchanges two members of an aggregate in"

    def edited(self, function: str) -> str:
        if not (first := _FIRST_PIECE.search(function)):
            return function
        return re.sub(rf"(?<=extractvalue {first[1]}\[)[01](?=\])", lambda i: str(1 - int(i[0])), function)


@dataclass(frozen=True)
class Miscompute(_InOutput):
    """Emits another operation for each of one kind in the integer arithmetic."""

    operation: str

    def describe(self, subject: Subject) -> str:
        return f"computes {WRONG_OPERATIONS[self.operation]} for {self.operation} in"

    def edited(self, function: str) -> str:
        return function.replace(f"llvm.{self.operation} ", f"llvm.{WRONG_OPERATIONS[self.operation]} ")


def _function(text: str, use: Use) -> re.Match[str]:
    keyword_end = text.rindex(".func @", 0, use.start)
    found = _FUNCTION.search(text, max(0, keyword_end - len("spirv")))
    assert found is not None
    return found


def _location(text: str, use: Use) -> str:
    return "".join(re.findall(r" loc\([^)]*\)$", text[use.start : use.end]))


def _tripwire_after(text: str, use: Use) -> Edit:
    """The verifier gets there only if it accepts the op."""
    return Edit(use.end, use.end, f" {_TRIPWIRE}{_location(text, use)}")


def _rewritten(subject: Subject, text: str, use: Use, config: Config) -> Edit:
    """The use's function, for another configuration, and all on the op's line. Its comments stay."""
    old = _function(text, use)
    written = _FUNCTION.finditer(subject.writer.function(config) + subject.input_file(config))
    new = next(function for function in written if function["keyword"] == old["keyword"])
    op, location = f'"{subject.model.definition.name}"', _location(text, use)
    statements = [line.strip() + location * (op in line) for line in new[0].splitlines()]
    lines = [line if line.lstrip().startswith("//") else "" for line in old[0].split("\n")]
    lines[text.count("\n", old.start(), use.start)] = " ".join(statements).replace(new["name"], old["name"], 1)
    return Edit(*old.span(), "\n".join(lines))
