"""Where the parts of a CMake build are, as its `CMakeCache.txt` records them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from formal.files import same_file

_SOURCES = ("LLVM_EXTERNAL_MLIR_SOURCE_DIR", "MLIR_SOURCE_DIR", "LLVM_SOURCE_DIR", "CMAKE_HOME_DIRECTORY")


@dataclass(frozen=True)
class Layout:
    # Project folders in source trees, such as `llvm-project/mlir`, the likeliest first.
    sources: tuple[Path, ...] = ()
    # The folder that has `bin`, which is below the top of the build if LLVM is a subproject.
    binaries: Path | None = None
    # The prefix or build tree of the LLVM that a standalone MLIR is built against.
    llvm: Path | None = None


def layout_of(build: Path) -> Layout:
    """Of the top of a build, or of LLVM's folder in another project's build. Empty for an install prefix."""
    build = build.resolve()
    for top in (build, *build.parents):
        if os.path.isfile(top / "CMakeCache.txt"):
            layout = _read(top)
            if top == build or (layout.binaries and same_file(layout.binaries, build)):
                return layout
    return Layout()


def _read(top: Path) -> Layout:
    text = os.fsdecode((top / "CMakeCache.txt").read_bytes())
    cache = dict(re.findall(r"^(\w+):\w+=([^\r\n]+)", text, re.MULTILINE))
    configured_in = cache.get("CMAKE_CACHEFILE_DIR", str(top))

    def places(key: str) -> list[Path]:
        """A path that moved along with the build comes before one that stayed."""
        if key not in cache:
            return []
        moved = Path(os.path.normpath(top / os.path.relpath(cache[key], configured_in)))
        found = [Path(cache[key])] if same_file(top, Path(configured_in)) else [moved, Path(cache[key])]
        return [path.resolve() for path in found]

    is_standalone = "LLVM_SOURCE_DIR" not in cache
    # LLVM_DIR is `lib/cmake/llvm`, or a variant of that, below the prefix.
    prefixes = (prefix for package in places("LLVM_DIR") if is_standalone for prefix in package.parents)
    return Layout(
        tuple(source for key in _SOURCES for source in places(key)),
        next(iter(places("LLVM_BINARY_DIR")), None),
        next((prefix for prefix in prefixes if (prefix / "bin" / "llvm-tblgen").is_file()), None),
    )
