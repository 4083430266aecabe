"""Finds a toolchain's binaries and its `.td` files."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from formal.errors import UsageError
from formal.toolchain.fetch import fetched

_MARKERS = {"mlir/IR/OpBase.td": "MLIR", "llvm/IR/Intrinsics.td": "LLVM"}
# Pinned, because the known findings are named after the validator's messages.
_SPIRV_PACKAGES = ("spirv-tools=2026.2", "spirv-headers=1.4.350")
_SPIRV_GRAMMAR = "include/spirv/unified1/spirv.core.grammar.json"


@dataclass(frozen=True)
class Installation:
    """Tools are `directory/NAME` followed by `suffix`, such as `-22`."""

    directory: Path
    includes: tuple[Path, ...]
    suffix: str = ""

    def tool(self, name: str) -> Path | None:
        candidates = (self.directory / f"{name}{self.suffix}", self.directory / name)
        return next((path for path in candidates if os.access(path, os.X_OK) and path.is_file()), None)

    def td_file(self, name: str) -> Path | None:
        return next((root / name for root in self.includes if (root / name).is_file()), None)


def at(directory: Path) -> Installation:
    """The toolchain in an install prefix, its `bin`, or a build tree."""
    directory = directory.absolute()
    if not directory.is_dir():
        raise UsageError(f"--llvm {directory}: there is no such directory")
    for binaries in (directory / "bin", directory):
        if (binaries / "mlir-opt").is_file():
            return _with_includes(binaries, "")
    raise UsageError(f"--llvm {directory}: there is no mlir-opt in it or in its bin directory")


def on_path(release: int | None = None) -> Installation | None:
    """The `mlir-opt` on PATH: the plain one, else the newest with a version in its name."""
    directories = [Path(directory).absolute() for directory in os.get_exec_path()]
    versioned = [
        (int(match[1]), path)
        for directory in directories
        for path in directory.glob("mlir-opt-*")
        if (match := re.fullmatch(r"mlir-opt-(\d+)", path.name)) and os.access(path, os.X_OK)
    ]
    plain = shutil.which("mlir-opt")
    if release is not None:
        versioned = [entry for entry in versioned if entry[0] == release]
    elif plain:
        return _with_includes(Path(plain).absolute().parent, "")
    if not versioned:
        return None
    number, path = max(versioned, key=lambda entry: entry[0])
    return _with_includes(path.parent, f"-{number}")


def installed(release: int) -> Installation | None:
    """Release N, if it is on PATH together with its `.td` files."""
    for wanted in (release, None):
        try:
            found = on_path(wanted)
        except UsageError:
            continue
        header = found and found.td_file("llvm/Config/llvm-config.h")
        if found and (wanted or (header and re.search(rf"VERSION_MAJOR {release}\b", header.read_text()))):
            return found
    return None


def release(number: int) -> Installation:
    """Release N: the installed one, else conda-forge's."""
    packages = [f"{name}={number}" for name in ("mlir", "llvm-tools", "llvmdev")]
    return installed(number) or at(fetched(f"llvm-{number}", packages))


def outside_tool(name: str, installation: Installation) -> Path | None:
    """A tool that is not LLVM's: from the toolchain's directory, from PATH, or from an optional extra."""
    found = installation.tool(name) if not installation.suffix else None
    found = found or (Path(path) if (path := shutil.which(name)) else None)
    return found or next((p for root in sys.path for p in sorted(Path(root).glob(f"nvidia/*/bin/{name}"))), None)


def spirv_tool(name: str, installation: Installation) -> Path:
    """One of SPIRV-Tools: the user's own, else conda-forge's."""
    return outside_tool(name, installation) or _fetched_spirv() / "bin" / name


def spirv_grammar(installation: Installation) -> Path:
    """The Khronos grammar: the one installed with `spirv-val`, else conda-forge's."""
    beside = spirv_tool("spirv-val", installation).resolve().parent.parent / _SPIRV_GRAMMAR
    # An older grammar lacks the instructions that are checked.
    is_recent = beside.is_file() and b"SPV_KHR_cooperative_matrix" in beside.read_bytes()
    return beside if is_recent else _fetched_spirv() / _SPIRV_GRAMMAR


def _fetched_spirv() -> Path:
    return fetched("-".join(_SPIRV_PACKAGES).replace("=", "-"), _SPIRV_PACKAGES)


def _with_includes(binaries: Path, suffix: str) -> Installation:
    # Wrappers and links may sit apart from the real tools, which know where the headers are.
    tools = (binaries / f"{name}{suffix}" for name in ("mlir-opt", "llvm-tblgen", "mlir-translate", "llc"))
    prefixes = [
        *([] if suffix else [binaries.parent]),
        *(t.resolve().parent.parent for t in tools if t.exists()),
    ]
    roots = [root for prefix in dict.fromkeys(prefixes) for root in (prefix / "include", *_source_includes(prefix))]
    includes = []
    for marker, project in _MARKERS.items():
        root = next((root for root in roots if (root / marker).is_file()), None)
        if root is None:
            raise UsageError(
                f"the toolchain in {binaries} has no .td files for {project}: {marker} is not in"
                f" {', '.join(map(str, roots))}. Install its development package."
            )
        includes.append(root)
    return Installation(binaries, tuple(dict.fromkeys(includes)), suffix)


def _source_includes(build: Path) -> list[Path]:
    """A build tree's `.td` files are in the source tree that CMake recorded."""
    cache = build / "CMakeCache.txt"
    text = cache.read_text(errors="replace") if cache.is_file() else ""
    sources = re.findall(r"^(?:CMAKE_HOME_DIRECTORY|LLVM_SOURCE_DIR|MLIR_SOURCE_DIR):\w+=(.+)$", text, re.M)
    return [Path(source).parent / project / "include" for source in sources for project in ("llvm", "mlir")]
