"""Has `mlir-opt` parse a text, valid or not, and reads the ops from the generic form that it prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from formal.tools.toolchain import Toolchain

# Releases before 20 lack the first of these, and print only what verifies.
_UNVERIFIED = ("--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false")
GENERIC = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--allow-unregistered-dialect")

_PLACE = r'"?(?:within split at <stdin>:(?P<chunk>\d{1,9}) offset |<stdin>)"?:(?P<line>\d{1,9}):(?P<column>\d{1,9})'
_DIAGNOSTIC = re.compile(rf"^(?:{_PLACE}|\S+): (?P<severity>error|warning|note|remark): (?P<message>.*)", re.MULTILINE)
_OP = re.compile(r' *(?:(?P<results>%[^=]*) = )?"(?P<name>[\w.$]+)"\((?P<operands>[^()]*)\)(?P<rest>.*)')
_LOCATION = re.compile(rf"loc\({_PLACE}\)")
# A string that is never closed matches too, so that no part of a line is scanned twice.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
# The signs in `->` and in an affine set's comparisons are no brackets.
# Brackets with no others inside are one token, which saves most of the tokens of a type.
_TOKEN = re.compile(rf"{_STRING}|->|(?<= )[<>]=|<[\w, .!#|?]*+>(?!=)|[(<\[{{}}\]>), ]")
_PARENTHESES = re.compile(rf"{_STRING}|//.*|(?:= *)?(?<![\w.$@%^#!])loc\(|[()]")
_CURRENT_OP = "see current operation: "


@dataclass(frozen=True)
class GenericOp:
    name: str
    # Its line in the text that `mlir-opt` read; 0 if that is not printed.
    line: int = field(compare=False)
    attributes: dict[str, str]
    operand_types: tuple[str, ...]
    result_types: tuple[str, ...]
    # The integer that each operand is; None for a run-time value.
    constants: tuple[int | None, ...]
    # As they are printed: the names of its values, and the whole op.
    results: str = field(compare=False)
    operands: tuple[str, ...] = field(compare=False)
    text: str = field(compare=False)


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
    """The flags with which `mlir-opt` parses and prints each part of a text that `// -----` divides."""
    known = tools.once("unverified", lambda: tools.run("mlir-opt", _UNVERIFIED).status == 0)
    return "--split-input-file", "--mlir-disable-threading", "--mlir-print-local-scope", *(_UNVERIFIED if known else ())


def parse(tools: Toolchain, text: str) -> Parsed:
    """The ops of a text that have no regions, in the order of their lines."""
    # LLVM 22 complains of an unmet `expected-error` even when it is not asked to verify diagnostics.
    given = _without_locations(text).replace("expected-", "expected_")
    done = tools.run("mlir-opt", (*printing_unverified(tools), *GENERIC), given)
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


def ops_in(generic: str) -> Iterator[GenericOp]:
    """The ops that have no regions, in a text in generic form."""
    constants: dict[str, int | None] = {}
    for text in generic.split("\n"):
        if not (op := _OP.match(text)):
            continue
        results, pieces = op["results"] or "", _split(op["rest"], " ")
        constants.pop(results, None)
        location = _LOCATION.fullmatch(pieces.pop()) if pieces and pieces[-1].startswith("loc(") else None
        if len(pieces) < 4 or pieces[-2] != "->":
            continue
        dictionaries = [piece.strip("<>")[1:-1] for piece in pieces[:-4] if piece.startswith(("<{", "{"))]
        entries = [entry.partition(" = ") for dictionary in dictionaries for entry in _split(dictionary, ",")]
        attributes = {name: value or "unit" for name, _, value in entries}
        if op["name"].lower().endswith(".constant"):
            constants[results] = _integer(attributes.get("value", ""))
        operands = tuple(_split(op["operands"], ","))
        yield GenericOp(
            name=op["name"],
            line=_line(location) if location else 0,
            attributes=attributes,
            operand_types=_types(pieces[-3]),
            result_types=_types(pieces[-1]),
            constants=tuple(map(constants.get, operands)),
            results=results,
            operands=operands,
            text=text.strip(),
        )


def _line(place: re.Match[str]) -> int:
    return int(place["line"] or 0) + int(place["chunk"] or 1) - 1


def _integer(attribute: str) -> int | None:
    value = attribute.partition(" : ")[0]
    return int(value) if re.fullmatch(r"-?\d{1,20}", value) else {"false": 0, "true": 1}.get(value)


def _types(text: str) -> tuple[str, ...]:
    return tuple(_split(text[1:-1], ",")) if text.startswith("(") else (text,)


def _split(text: str, separator: str) -> list[str]:
    """The pieces between the separators that stand outside all brackets and strings."""
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "(<[{") - (token[0] in ")>]}")
        if token[0] == separator and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]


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
