"""A project's own list of accepted findings, as a TOML file."""

import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from formal.errors import UsageError
from formal.facts import Kind
from formal.files import write_whole
from formal.results.finding import Finding, model_of
from formal.toml_file import TomlFile
from formal.triage.known import Known

VERSION = 1
UNEXPLAINED = "No reason given yet."
_HEAD = f"""\
# Findings that `formal check --baseline` shows but does not fail on. Give each a reason.
# `--update-baseline` adds new findings, drops fixed ones, and keeps reasons and comments.
version = {VERSION}
"""
_HEADER = re.compile(r"\s*\[\[\s*finding\s*\]\]")


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    kind: Kind
    where: str
    reason: str
    intrinsics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    known: Known
    # The entry as its author left it, with the comments above it.
    text: str
    comments: tuple[str, ...] = ()

    @property
    def model(self) -> str:
        return model_of(self.known.id)


@dataclass(frozen=True)
class Baseline:
    entries: Sequence[Entry] = ()
    head: str = _HEAD

    def stale(self, findings: Iterable[Finding], models: Collection[str]) -> tuple[str, ...]:
        """The ids of the entries that cover nothing, among those of the models that were checked in full."""
        used = {name for finding in findings if finding.baseline for name in (finding.baseline, finding.id)}
        return tuple(sorted({entry.known.id for entry in self.entries if entry.model in models} - used))

    def updated(self, findings: Iterable[Finding], models: Collection[str]) -> "Baseline":
        """With an entry for each finding. The other entries of `models` are dropped."""
        entries = [self._entry(finding) for finding in findings]
        entries += [entry for entry in self.entries if entry.model not in models and entry not in entries]
        return Baseline(sorted(entries, key=lambda entry: (entry.known.id, entry.known.where)), self.head)

    def write(self, path: Path) -> None:
        blocks = [self.head, *(entry.text for entry in self.entries)]
        write_whole(path, ("\n\n".join(block.strip() for block in blocks) + "\n").encode())

    def _entry(self, finding: Finding) -> Entry:
        earlier = [entry for entry in self.entries if entry.known.id == finding.id]
        where = finding.known_where
        extent = finding.kind, where, finding.intrinsics
        for entry in earlier:
            if (entry.known.kind, entry.known.where, entry.known.intrinsics) == extent:
                return entry
        reason = earlier[0].known.reason if earlier else UNEXPLAINED
        comments = earlier[0].comments if earlier else ()
        values = {"id": finding.id, "kind": finding.kind, "where": where, "reason": reason}
        lines = [*comments, "[[finding]]", *(f"{key} = {_quoted(value)}" for key, value in values.items())]
        if finding.intrinsics:
            lines += ["intrinsics = [", *(f"  {_quoted(name)}," for name in finding.intrinsics), "]"]
        known = Known(finding.id, finding.op, finding.kind, where, intrinsics=finding.intrinsics, reason=reason)
        return Entry(known, "\n".join(lines), comments)


def read_baseline(path: Path) -> Baseline:
    if not os.path.exists(path):
        raise UsageError(f"there is no baseline {path}: --update-baseline makes one")
    file = TomlFile(path)
    version, tables = file.settings.get("version"), file.settings.get("finding", [])
    if type(version) is not int or version < 1:
        raise file.mistake("version", f"a baseline starts with `version = {VERSION}`")
    if version > VERSION:
        raise file.mistake("version", f"this formal reads baselines up to version {VERSION}: upgrade formal")
    headers = [index for index, line in enumerate(file.outline) if _HEADER.match(line)]
    others = [key for key in file.settings if key not in ("version", "finding")]
    if others or not isinstance(tables, list) or len(tables) != len(headers):
        raise file.mistake([*others, "finding"][0], "a baseline holds only its version and [[finding]] tables")

    starts = [_with_comments_above(file.outline, header) for header in headers] + [len(file.lines)]
    entries = [
        Entry(
            _known(file, table, header, end),
            "\n".join(file.lines[start:end]),
            tuple(file.lines[index] for index in range(start, end) if file.outline[index].strip() == "#"),
        )
        for table, header, start, end in zip(tables, headers, starts, starts[1:], strict=False)
    ]
    return Baseline(entries, "\n".join(file.lines[: starts[0]]))


def _known(file: TomlFile, table: object, header: int, end: int) -> Known:
    """The finding in the table that the lines from `header` to `end` hold."""
    try:
        read = msgspec.convert(table, _Table)
    except msgspec.ValidationError as error:
        key = re.search(r"`(?:\$\.)?(\w+)(?:\[\d+\])?`$", str(error))
        raise file.mistake(key[1] if key else "", f"in this finding of the baseline: {error}", header, end) from error
    if "/" not in read.id:
        raise file.mistake("id", f"{read.id!r} is not the id of a finding", header, end)
    op, place = model_of(read.id).partition("@")[0], file.place("where", header, end)
    return Known(read.id, op, read.kind, read.where, intrinsics=read.intrinsics, reason=read.reason, place=place)


def _with_comments_above(outline: Sequence[str], index: int) -> int:
    """Where an entry starts: comments between two entries belong to the second."""
    while index and outline[index - 1].strip() in ("", "#"):
        index -= 1
    return index


def _quoted(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
