"""A project's own list of accepted findings, as a TOML file."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from formal.errors import UsageError
from formal.facts import Kind
from formal.files import read_text, write_whole
from formal.findings.finding import Finding
from formal.findings.known import Known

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

    @property
    def model(self) -> str:
        return self.known.id.partition("/")[0]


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
        extent = finding.kind, finding.where, finding.intrinsics
        for entry in earlier:
            if (entry.known.kind, entry.known.where, entry.known.intrinsics) == extent:
                return entry
        reason = earlier[0].known.reason if earlier else UNEXPLAINED
        lines = [line for entry in earlier[:1] for line in entry.text.split("\n") if _is_comment(line)]
        values = {"id": finding.id, "kind": finding.kind, "where": finding.where, "reason": reason}
        lines += ["[[finding]]", *(f"{key} = {_quoted(value)}" for key, value in values.items())]
        if finding.intrinsics:
            lines += ["intrinsics = [", *(f"  {_quoted(name)}," for name in finding.intrinsics), "]"]
        known = Known(finding.id, finding.op, finding.kind, finding.where, intrinsics=finding.intrinsics, reason=reason)
        return Entry(known, "\n".join(lines))


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise UsageError(f"there is no baseline {path}: --update-baseline makes one")
    text = read_text(path)
    lines = text.split("\n")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise UsageError(f"{path}:{line[1] if line else len(lines)}: the baseline is not TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: the baseline has a value that is nested too deeply or too long") from error

    def line_of(key: str, start: int = 0, end: int | None = None) -> str:
        setting = re.compile(rf"[\s\[]*{re.escape(key)}\s*[=\]]")
        return f"{path}:{start + 1 + next((i for i, line in enumerate(lines[start:end]) if setting.match(line)), 0)}"

    version, tables = document.pop("version", None), document.pop("finding", [])
    if type(version) is int and version > VERSION:
        raise UsageError(f"{line_of('version')}: this formal reads baselines up to version {VERSION}: upgrade formal")
    if version != VERSION:
        raise UsageError(f"{line_of('version')}: a baseline starts with `version = {VERSION}`")
    headers = [index for index, line in enumerate(lines) if _HEADER.match(line)]
    if document or not isinstance(tables, list) or len(tables) != len(headers):
        raise UsageError(
            f"{line_of(next(iter(document), 'finding'))}: a baseline holds only its version and [[finding]] tables"
        )

    starts = [_with_comments_above(lines, header) for header in headers] + [len(lines)]
    entries = []
    for table, header, start, end in zip(tables, headers, starts, starts[1:], strict=False):
        try:
            read = msgspec.convert(table, _Table)
        except msgspec.ValidationError as error:
            key = re.findall(r"`(?:\$\.)?(\w+)[^`]*`", str(error))[-1]
            raise UsageError(f"{line_of(key, header, end)}: in this finding of the baseline: {error}") from error
        if "/" not in read.id:
            raise UsageError(f"{line_of('id', header, end)}: {read.id!r} is not the id of a finding")
        op = re.split("[@/]", read.id)[0]
        place = line_of("where", header, end)
        known = Known(read.id, op, read.kind, read.where, intrinsics=read.intrinsics, reason=read.reason, place=place)
        entries.append(Entry(known, "\n".join(lines[start:end])))
    return Baseline(entries, "\n".join(lines[: starts[0]]))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _with_comments_above(lines: Sequence[str], index: int) -> int:
    """Where an entry starts: comments between two entries belong to the second."""
    while index and (_is_comment(lines[index - 1]) or not lines[index - 1].strip()):
        index -= 1
    return index


def _quoted(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
