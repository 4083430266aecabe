"""Where an op is defined in llvm-project's source tree."""

from pathlib import PurePosixPath

from formal.facts import OpDefinition
from formal.lang.binding import dialect_of
from formal.pipelines import DIALECT_FILES


def location_of(op: OpDefinition) -> str:
    """`path:line`; only the path where the release's TableGen reports no lines."""
    files = DIALECT_FILES.get(dialect_of(op.name))
    if not files:
        return op.location
    # TableGen gives only a file's name, and a dialect's files stand side by side.
    folder = PurePosixPath("mlir/include", files[0]).parent
    return str(folder / (op.location or PurePosixPath(files[-1]).name))
