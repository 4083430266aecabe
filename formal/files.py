"""Reading users' files, and writing files so that a failure leaves the old content whole."""

import os
from pathlib import Path

from formal.errors import UsageError

LONGEST_TEXT = 32 << 20


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step."""
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is not a regular file")
    path = path.resolve()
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


def read_text(path: Path) -> str:
    """A user's text file, whatever its line ends and with or without a byte order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_TEXT + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: it is not UTF-8 text; save it as UTF-8") from error
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"{path} is past the limit of {LONGEST_TEXT >> 20} MB")
    return text
