"""Has `mlir-opt` parse a text, valid or not, and reads the ops from the generic form that it prints."""

import re
from dataclasses import dataclass

from formal.execute.mlir import ONE_THREAD
from formal.ir.mlir_ops import (
    _PLACE,
    GenericOp,
    _line,
    ops_in,
)
from formal.ir.mlir_syntax import STRING
from formal.toolchain.tools import Toolchain

# Releases before 20 lack the first of these, and print only what verifies.
_UNVERIFIED = ("--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false")
GENERIC = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--allow-unregistered-dialect")

_DIAGNOSTIC = re.compile(rf"^(?:{_PLACE}|\S+): (?P<severity>error|warning|note|remark): (?P<message>.*)", re.MULTILINE)
_PARENTHESES = re.compile(rf"{STRING}|//.*|(?:= *)?(?<![\w.$@%^#!])loc\(|[()]")
_CURRENT_OP = "see current operation: "


@dataclass(frozen=True)
class Message:
    """A diagnostic. Its line is 0 if it has no place in the input."""

    line: int
    column: int
    severity: str
    text: str


@dataclass(frozen=True)
class Parsed:
    ops: list[GenericOp]
    # Why parts of the text are missing from `ops`.
    errors: list[Message]
    # The lines of invalid ops at which an older release stopped reading a part.
    stops: list[int]


def printing_unverified(tools: Toolchain) -> tuple[str, ...]:
    """The flags with which `mlir-opt` prints what it parses, whether or not that verifies."""
    known = tools.once("unverified", lambda: tools.run("mlir-opt", _UNVERIFIED).status == 0)
    return ONE_THREAD, "--mlir-print-local-scope", *(_UNVERIFIED if known else ())


def parse(tools: Toolchain, text: str) -> Parsed:
    """The ops of a text that have no regions, in the order of their lines."""
    # LLVM 22 complains of an unmet `expected-error` even when it is not asked to verify diagnostics.
    given = _without_locations(text).replace("expected-", "expected_")
    done = tools.run("mlir-opt", ("--split-input-file", *printing_unverified(tools), *GENERIC), given)
    said = messages(done.stderr)
    # An older release shows an invalid op only in the note on its error.
    notes = [note.text.removeprefix(_CURRENT_OP) for note in said if note.text.startswith(_CURRENT_OP)]
    noted = [op for note in notes for op in ops_in(note) if op.line]
    stops = [op.line for op in noted]
    errors = [message for message in said if message.severity == "error" and message.line not in stops]
    if done.crashed:
        errors.append(
            Message(0, 0, "error", f"mlir-opt {'hangs' if done.hung else 'crashes'} while it reads this file")
        )
    elif done.status != 0 and not said:
        raise tools.broken("mlir-opt", "parse a file", done)
    return Parsed(sorted([*ops_in(done.stdout), *noted], key=lambda op: op.line), errors, stops)


def messages(stderr: str) -> list[Message]:
    return [Message(_line(m), int(m["column"] or 0), m["severity"], m["message"]) for m in _DIAGNOSTIC.finditer(stderr)]


def _without_locations(text: str) -> str:
    """Blank out each trailing `loc(…)`, so that an op's location is its line in this text."""
    kept, end, depth = [], 0, 0
    for token in _PARENTHESES.finditer(text):
        if depth == 0 and token[0] == "loc(":
            start, depth = token.start(), 1
        elif depth and token[0] in ("(", "loc(", ")"):
            depth += -1 if token[0] == ")" else 1
            if depth == 0:
                kept += [text[end:start], re.sub(r"[^\n]", " ", text[start : token.end()])]
                end = token.end()
    return "".join([*kept, text[end:]])
