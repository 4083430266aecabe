"""A TOML file that a user wrote, and the line that each of its settings is on."""

import re
import tomllib
from itertools import accumulate
from pathlib import Path
from typing import Any

from formal.errors import UsageError
from formal.files import LONGEST_TEXT, decoded, read_bytes

DEEPEST = 50

# A string that is never closed matches too, so that no part of a file is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\[^\n])*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_DOTTED = re.compile(r"(?:\.[\w \t-]*+)++")


class TomlFile:
    """Lines are counted from 0. In `outline` they have lost the text of their strings and comments."""

    def __init__(self, path: Path, longest: int = LONGEST_TEXT) -> None:
        self.path, self.content = path, read_bytes(path, longest)
        text = decoded(path, self.content)
        outline = _STRING_OR_COMMENT.sub(_emptied, text)
        self.outline = outline.split("\n")
        if _depth(outline) > DEEPEST:
            raise UsageError(f"{path} is nested deeper than the limit of {DEEPEST}")
        try:
            self.settings: dict[str, Any] = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+), column \d+\)$", str(error))
            number = line[1] if line else text.rstrip().count("\n") + 1
            raise UsageError(f"{path}:{number}: it is not TOML: {error}") from error
        except ValueError as error:
            raise UsageError(f"{path} has an integer that is too long") from error

    def place(self, key: str, start: int = 0, end: int | None = None) -> str:
        """`file:line` of the first of these lines that sets the key; failing that, of the first."""
        keys = (re.split(r"[=\].]", line, maxsplit=1)[0].strip("[ \t") for line in self.outline[start:end])
        return f"{self.path}:{next((n for n, found in enumerate(keys, start) if found and found == key), start) + 1}"

    def mistake(self, key: str, problem: str, start: int = 0, end: int | None = None) -> UsageError:
        return UsageError(f"{self.place(key, start, end)}: {problem}")


def _emptied(match: re.Match[str]) -> str:
    """A quoted word stays, since it may be a key."""
    if match[0].startswith("#"):
        return "#"
    word = match[0].strip("\"'")
    return word if word.isidentifier() else "_" + "\n_" * match[0].count("\n")


def _depth(outline: str) -> int:
    """Of brackets, on which `tomllib` recurses, and of dotted keys, for which it takes quadratic memory."""
    brackets = accumulate(1 if bracket in "[{" else -1 for bracket in re.sub(r"[^\[\]{}]+", "", outline))
    dots = (key[0].count(".") for key in _DOTTED.finditer(outline))
    return max(max(brackets, default=0), max(dots, default=0))
