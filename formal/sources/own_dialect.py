"""A user's own dialect, from a small TOML file that names its `.td` file, its `opt` tool and its pipeline."""

import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from formal.errors import UsageError, did_you_mean
from formal.files import read_text
from formal.pipelines import DIALECT_FILES, PIPELINES
from formal.pipelines.base import Pipeline
from formal.pipelines.own import ENDS, TARGET, own_pipeline
from formal.tools.locate import Installation

LONGEST = 64 << 10
# Each setting's type, and that type in words.
_SETTINGS: dict[str, tuple[Any, str]] = {
    "name": (str, "a string"),
    "td": (str, "a string"),
    "opt": (str, "a string"),
    "pipeline": (list[str], "a list of strings"),
    "includes": (list[str], "a list of strings"),
    "ends_in": (str, "a string"),
}
_DEFAULTS = {"includes": [], "ends_in": "llvm"}


@dataclass(frozen=True)
class OwnDialect:
    name: str
    td: Path
    includes: tuple[Path, ...]
    pipeline: Pipeline


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)
        if len(self.text) > LONGEST:
            raise UsageError(f"{path} is past the limit of {LONGEST >> 10} kB for a dialect's settings")
        try:
            self.settings: dict[str, Any] = _DEFAULTS | tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            raise UsageError(f"{path}:{line[1] if line else len(self.text.splitlines())}: {error}") from error
        except (RecursionError, ValueError) as error:
            raise UsageError(f"{path}: a value is nested too deeply or is too long") from error
        for key, value in self.settings.items():
            if key not in _SETTINGS:
                known = f"The settings are: {', '.join(_SETTINGS)}"
                raise self.mistake(key, f"there is no setting {key}.{did_you_mean(key, _SETTINGS)} {known}")
            try:
                msgspec.convert(value, _SETTINGS[key][0])
            except msgspec.ValidationError:
                raise self.mistake(key, f"{key} must be {_SETTINGS[key][1]}") from None
            if "\0" in "".join(value):
                raise self.mistake(key, f"{key} holds a null character")
        if missing := [key for key in _SETTINGS if key not in self.settings]:
            raise UsageError(f"{path}: it does not set {', '.join(missing)}")

    def mistake(self, key: str, problem: str) -> UsageError:
        setting = re.search(rf"""^[ \t\["']*{re.escape(key)}["' \t]*[=\].]""", self.text, re.MULTILINE)
        line = self.text.count("\n", 0, setting.start()) + 1 if setting else 1
        return UsageError(f"{self.path}:{line}: {problem}")

    def beside(self, name: str) -> Path:
        return self.path.absolute().parent / name


def read_own_dialect(path: Path, installation: Installation) -> OwnDialect:
    """Paths are relative to the file. The `.td` file may also be in an include directory."""
    file = _File(path)
    name, td, opt, passes, folders, end = (file.settings[key] for key in _SETTINGS)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise file.mistake(
            "name", f'"{name}" is no name of a dialect; it is what comes before the dot in an op\'s name'
        )
    includes = tuple(map(file.beside, folders))
    if absent := [folder for folder in includes if not folder.is_dir()]:
        raise file.mistake("includes", f"there is no directory {absent[0]}")
    found = replace(installation, includes=(file.beside(""), *includes, *installation.includes)).td_file(td)
    if found is None:
        raise file.mistake("td", f"there is no file {td}, neither beside {path.name} nor in an include directory")
    tool = _program(str(file.beside(opt)) if "/" in opt else opt, installation)
    if tool is None:
        raise file.mistake("opt", f"there is no program {file.beside(opt) if '/' in opt else f'{opt} on PATH'}")
    if end not in ENDS:
        raise file.mistake("ends_in", f"ends_in is one of {', '.join(ENDS)}, not {end}")
    if not passes or not all(word.startswith("-") for word in passes):
        raise file.mistake("pipeline", 'pipeline lists the options of the opt tool, such as ["--convert-x-to-llvm"]')
    if end != "amdgcn" and any(TARGET in word for word in passes):
        raise file.mistake("pipeline", f'{TARGET} needs ends_in = "amdgcn"')
    return OwnDialect(name, found, includes, own_pipeline(tool, passes, end))


def _program(name: str, installation: Installation) -> str | None:
    """A tool of the toolchain keeps its bare name. Any other goes by its whole path, in reproducers too."""
    if installation.tool(name):
        return name
    return (found := shutil.which(name)) and str(Path(found).absolute())


@contextmanager
def added(dialects: Sequence[OwnDialect]) -> Iterator[None]:
    """Inside the block the dialects are known by name, in place of any shipped ones that have those names."""
    pipelines, files = dict(PIPELINES), dict(DIALECT_FILES)
    PIPELINES.update({dialect.name: dialect.pipeline for dialect in dialects})
    DIALECT_FILES.update({dialect.name: (str(dialect.td),) for dialect in dialects})
    try:
        yield
    finally:
        for name in {dialect.name for dialect in dialects}:
            del PIPELINES[name], DIALECT_FILES[name]
        PIPELINES.update(pipelines)
        DIALECT_FILES.update(files)
