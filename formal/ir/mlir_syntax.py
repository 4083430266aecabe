"""MLIR types and attributes as values. It knows the syntax that dialects share, and no dialect."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

# A string that is never closed matches too, so that no part of a line is scanned twice.
STRING = r'"(?:[^"\\\n]|\\.)*+"?'
# The signs in `->` and in an affine set's comparisons are no brackets.
# Brackets with no others inside are one token, which saves most of the tokens of a type.
_TOKEN = re.compile(rf"{STRING}|->|(?<= )[<>]=|<[\w, .!#|?]*+>(?!=)|[(<\[{{}}\]>), ]")
_BRACKETED = re.compile(r"([#!]?[\w.$]*+)(<.*>|\(.*\)|\[.*\])")
_DIMENSIONS = re.compile(r"(?:(?:\d{1,20}|\[\d{1,20}\]|[?*])x)*+")
_KEYWORD = re.compile(r"(\w++)(?: =|:) (.*)")
_DEPTHS = dict.fromkeys("(<[{", 1) | dict.fromkeys(")>]}", -1)
_DEEPEST = 16


@dataclass(frozen=True)
class Syntax:
    """A type or an attribute: `name<SHAPE x parameter, …, keyword = value> : type`. Any part may be missing.

    A list is named `[]` and a tuple `()`. Whatever has another form, such as a string, is all name.
    """

    name: str
    parameters: tuple[Syntax, ...] = ()
    # None for a dynamic size, and in place of the shape if it is unranked.
    shape: tuple[int | None, ...] | None = ()
    # The dimensions that are scalable, by their index.
    scalable: tuple[int, ...] = ()
    keywords: Mapping[str, Syntax] = field(default_factory=dict, hash=False)
    # Of a number, or of an array's elements.
    type: Syntax | None = None
    text: str = field(default="", compare=False)

    @property
    def integer(self) -> int | None:
        """None unless it is an integer or a Boolean."""
        return int(self.name) if re.fullmatch(r"-?[0-9]{1,20}", self.name) else {"false": 0, "true": 1}.get(self.name)


@lru_cache(4096)
def parse_syntax(text: str, depth: int = 0) -> Syntax:
    """Read a type or an attribute as `mlir-opt` prints it. No text is an error."""
    words = split(text, " ") if depth < _DEEPEST else []
    if len(words) == 3 and words[1] == ":":
        return replace(parse_syntax(words[0], depth + 1), type=parse_syntax(words[2], depth + 1), text=text)
    if len(words) != 1 or not (match := _BRACKETED.fullmatch(text)):
        return Syntax(text, text=text)
    name, body, element = match[1] or match[2][0] + match[2][-1], match[2][1:-1], None
    if name[0] == "#" and "." not in name:
        # `#nvvm<mma_layout row>` is another way to write `#nvvm.mma_layout<row>`.
        return replace(parse_syntax(re.sub(r"^(\w*) ?<?(.*?)>?$", rf"{name}.\1<\2>", body), depth + 1), text=text)
    if name == "array":
        element, _, body = body.partition(":")
    dimensions = (_DIMENSIONS.match(body) or [""])[0]
    sizes = dimensions.split("x")[:-1]
    entries = [(entry, _KEYWORD.fullmatch(entry)) for entry in split(body[len(dimensions) :], ",")]
    return Syntax(
        name,
        tuple(parse_syntax(entry, depth + 1) for entry, keyword in entries if not keyword),
        None if "*" in sizes else tuple(None if size == "?" else int(size.strip("[]")) for size in sizes),
        tuple(index for index, size in enumerate(sizes) if size[0] == "["),
        {keyword[1]: parse_syntax(keyword[2], depth + 1) for _, keyword in entries if keyword},
        parse_syntax(element, depth + 1) if element else None,
        text,
    )


def split(text: str, separator: str) -> list[str]:
    """The pieces between the commas, or the spaces, that stand outside all brackets and strings."""
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if (word := token[0]) in _DEPTHS:
            depth += _DEPTHS[word]
        elif word == separator and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]
