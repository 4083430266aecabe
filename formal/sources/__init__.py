"""Where facts about LLVM come from: a live toolchain, or a record of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from formal.errors import UsageError
from formal.records.record import Record, shipped_record, shipped_releases
from formal.records.source import Source
from formal.toolchain import locate
from formal.toolchain.process import DEFAULT_TIMEOUT, Runner, cores


@dataclass(frozen=True)
class Selection:
    """Which LLVM to use. Each of `llvm` and `record` is a release number or a path."""

    llvm: int | str | Path | None = None
    record: int | str | Path | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    # TOML files, each of which adds a dialect of the user's own.
    dialects: tuple[str | Path, ...] = ()
    # The source tree of a build that does not say where it is. With a record, only where to look for the lines to fix.
    source: str | Path | None = None


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def release_number(choice: int | str | Path) -> int | None:
    is_number = isinstance(choice, int) or (isinstance(choice, str) and choice.isdecimal() and len(choice) < 10)
    return int(str(choice)) if is_number else None


def record_named(choice: int | str | Path) -> Record:
    """A release number stands for its shipped record."""
    return Record(Path(str(choice))) if (number := release_number(choice)) is None else shipped_record(number)


def newest_record() -> Record:
    return shipped_record(max(shipped_releases()))


@contextmanager
def open_source(selection: Selection, progress: Callable[[int], None] = lambda count: None) -> Iterator[Source]:
    """The chosen source. On leaving the block, no tool is running any more."""
    if selection.llvm is not None and selection.record is not None:
        raise UsageError("choose one of --llvm and --record")
    if selection.jobs is not None and selection.jobs < 1:
        raise UsageError("--jobs must be at least 1")
    if not 0 < selection.timeout < 1e6:
        raise UsageError("--timeout must be a positive number of seconds")
    if selection.dialects and selection.record is not None:
        raise UsageError("--dialect needs a live toolchain, not --record")
    if selection.record is not None:
        yield record_named(selection.record)
        return
    installation = _installation(selection)
    if installation is None and selection.dialects:
        raise UsageError("--dialect needs the LLVM that the dialect is built on: put mlir-opt on PATH, or pass --llvm")
    if installation is None:
        yield newest_record()
        return
    from formal.sources.live import Live
    from formal.sources.own_dialect import backends_of, read_own_dialect
    from formal.toolchain.staleness import require_same_release

    own = [read_own_dialect(Path(path), installation) for path in selection.dialects]
    installation = replace(installation, includes=(*installation.includes, *(i for d in own for i in d.includes)))
    with closing(Runner(selection.jobs or cores(), selection.timeout)) as runner:
        source = Live(installation, runner, progress, backends_of(own))
        require_same_release(source.tools)
        yield source


def _installation(selection: Selection) -> locate.Installation | None:
    tree = None if selection.source is None else Path(selection.source)
    if selection.llvm is not None:
        number = release_number(selection.llvm)
        return locate.at(Path(str(selection.llvm)), tree) if number is None else locate.release(number, tree)
    found = locate.on_path(source=tree)
    if found is None and tree:
        raise UsageError("--source needs the tools that were built from it: put mlir-opt on PATH, or pass --llvm")
    if found is None and in_ci():
        raise UsageError(
            "there is no mlir-opt on PATH. CI is set, so a shipped record is not used in its place:"
            " pass --llvm, or --record if a record is what you mean."
        )
    return found
