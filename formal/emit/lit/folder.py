"""Brings a folder up to date with a suite, and touches no file that it did not write."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from formal.emit.lit.text import FEATURES, harmless
from formal.errors import UsageError
from formal.files import write_whole

CONFIG = "lit.cfg.py"
_PARTIAL = "// NOTE: from a partial run, "
CONFIG_TEXT = f"""\
# Runs this folder alone, with the tools on PATH. LLVM's own suite does not need this file.
import os
import shutil
import tempfile
from hashlib import sha256

import lit.formats

config.name = "formal"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(os.path.abspath(__file__))
digest = sha256(os.fsencode(config.test_source_root)).hexdigest()[:16]
config.test_exec_root = os.path.join(tempfile.gettempdir(), f"formal-lit-{{os.getuid()}}-{{digest}}")

mlir_opt = shutil.which("mlir-opt")
if mlir_opt is None:
    lit_config.fatal("mlir-opt is not on PATH: add the bin directory of the toolchain")
# Some distributions keep FileCheck and `not` apart from the other tools.
binaries = os.path.dirname(os.path.realpath(mlir_opt))
path = os.pathsep.join([os.environ["PATH"], binaries, os.path.join(binaries, os.pardir, "libexec", "llvm")])
config.environment["PATH"] = path
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"

# A test that is expected to fail must not do so for want of a tool.
for tool in ("mlir-translate", "FileCheck", "not", "split-file"):
    if shutil.which(tool, path=path) is None:
        lit_config.fatal(f"{{tool}} is not on PATH")
for tool, feature in {FEATURES!r}.items():
    if shutil.which(tool, path=path):
        config.available_features.add(feature)
""".replace("'", '"')


@dataclass(frozen=True)
class Changes:
    """Names are relative to the folder."""

    stale: dict[str, bytes]
    obsolete: list[str]


def is_generated(folder: Path, path: Path) -> bool:
    """A generated file names itself in its first line, so a copy under another name is the user's."""
    if not path.is_relative_to(folder) or not path.is_file() or path.is_symlink():
        return False
    mark = _mark(path.relative_to(folder).as_posix()).encode()
    with path.open("rb") as file:
        return file.readline(len(mark) + 8).removeprefix(b"\xef\xbb\xbf").strip() == mark


def changes(folder: Path, files: Mapping[str, str], limits: Mapping[str, str]) -> Changes:
    """What differs on disk. `limits` has the subfolders to bring up to date, each with what cut its op's run short.

    A partial run lacks tests that are still needed, so it replaces only the files of a run with the same limit.
    """
    notes = {subfolder: _note(limit) for subfolder, limit in limits.items()}
    stale = {}
    for name, text in files.items():
        path, content = folder / name, f"{_mark(name)}\n{notes.get(name.partition('/')[0], '')}{text}".encode()
        if (path.exists() or path.is_symlink()) and not is_generated(folder, path):
            raise UsageError(f"{path} was not written by formal gen-tests: move it away, or choose another --out")
        if path.parent.exists() and not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: {path.parent} is not a directory")
        if not path.exists() or path.read_bytes() != content:
            stale[name] = content
    own = []
    for subfolder, note in notes.items():
        for path in sorted((folder / subfolder).glob("*.mlir")):
            if is_generated(folder, path):
                if note and path.read_bytes().splitlines()[1:2] != [note.rstrip().encode()]:
                    raise UsageError(
                        f"the tests in {path.parent} are left as they are, since this run is partial and would lose"
                        f" some ({limits[subfolder]}). Run it in full, or choose another --out."
                    )
                own.append(path.relative_to(folder).as_posix())
    return Changes(stale, [name for name in own if name not in files])


def apply(folder: Path, needed: Changes) -> None:
    paths = [folder / name for name in needed.stale]
    for parent in {path.parent for path in paths}:
        parent.mkdir(parents=True, exist_ok=True)
    # Each write waits for the disk.
    with ThreadPoolExecutor() as pool:
        list(pool.map(write_whole, paths, needed.stale.values()))
    for name in needed.obsolete:
        (folder / name).unlink()


def _mark(name: str) -> str:
    return f"{'#' if name == CONFIG else '//'} NOTE: formal gen-tests wrote {name}, and overwrites any edit."


def _note(limit: str) -> str:
    # The digest tells apart limits that are too long or too odd to show whole.
    return limit and f"{_PARTIAL}{crc32(limit.encode()):08x}, {harmless(limit)}".rstrip() + "\n"
