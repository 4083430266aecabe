"""Where an op is defined."""

import os
from pathlib import PurePosixPath

from formal.backends import Backends
from formal.facts import OpDefinition
from formal.lang.binding import dialect_of


def location_of(op: OpDefinition, backends: Backends) -> str:
    """`path:line`; only the path where the release's TableGen reports no lines.

    The path starts at the root of llvm-project, or for a user's own dialect at the current directory.
    """
    files = backends.dialect_files.get(dialect_of(op.name))
    if not files:
        return op.location
    file = PurePosixPath(os.path.relpath(files[-1]) if os.path.isabs(files[-1]) else f"mlir/include/{files[-1]}")
    # TableGen gives only a file's name, and a dialect's files stand side by side.
    return str(file.parent / (op.location or file.name))
