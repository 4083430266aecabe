"""Reading users' files, and writing files so that a failure leaves the old content whole."""

import io
import os
from functools import partial
from itertools import islice
from pathlib import Path

from formal.errors import UsageError

LONGEST_TEXT = 32 << 20
_CHUNK = 1 << 20


def require_writable_place(path: Path) -> None:
    """A place that is plainly wrong is refused before a run, not after it."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise UsageError(f"cannot write {path}: it must be a file in a directory that exists")


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"cannot write {path}: it is not a regular file")
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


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
    """A user's text file, whatever its line ends and with or without a byte order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, longest)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: it is not UTF-8 text; save it as UTF-8") from error


def in_units(size: int) -> str:
    return f"{size >> 20:,} MB" if size >> 20 else f"{size >> 10} kB"
