"""Reading users' files, and writing files so that a failure leaves the old content whole."""

import fcntl
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from formal.errors import UsageError

LONGEST_TEXT = 32 << 20
_CHUNK = 1 << 20


def require_writable_place(path: Path) -> None:
    """A place that is plainly wrong is refused before a run, not after it."""
    if open_descriptor(path) is None:
        if path.is_dir() or not Path(os.path.realpath(path)).parent.is_dir():
            raise UsageError(f"cannot write {path}: it must be a file in a directory that exists")
        if path.exists() and not path.is_file():
            raise UsageError(f"cannot write {path}: it is not a regular file")


def open_descriptor(path: Path) -> int | None:
    """The descriptor that the shell opened on `path`, as for `/dev/stdout`, `>(…)` or a redirected log."""
    named = [int(path.name)] if path.name.isdecimal() and same_file(path.parent, Path("/dev/fd")) else []
    for descriptor in (*named, 1, 2):
        with suppress(OSError, OverflowError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths name one file, which need not exist yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, keeping its mode. An open stream is appended to instead."""
    require_writable_place(path)
    try:
        if (descriptor := open_descriptor(path)) is not None:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other updates of `path` waiting. The lock is on its directory, since the file itself gets replaced."""
    require_writable_place(path)
    directory = os.open(Path(os.path.realpath(path)).parent, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        yield
    finally:
        os.close(directory)


def read_bytes(path: Path, longest: int = LONGEST_TEXT) -> bytes:
    try:
        with path.open("rb") as file:
            # One read of the longest size would reserve all of it, however short the file is.
            content = b"".join(islice(iter(partial(file.read, _CHUNK), b""), longest // _CHUNK + 1))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > longest:
        raise UsageError(f"{path} is past the limit of {in_units(longest)}")
    return content


def read_text(path: Path, longest: int = LONGEST_TEXT) -> str:
    return decoded(path, read_bytes(path, longest))


def decoded(path: Path, content: bytes) -> str:
    """A user's text file, whatever its line ends and with or without a byte order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: it is not UTF-8 text; save it as UTF-8") from error


def in_units(size: int) -> str:
    return f"{size >> 20:,} MB" if size >> 20 else f"{size >> 10} kB"
