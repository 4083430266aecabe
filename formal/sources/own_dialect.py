"""A user's own dialect, from a small TOML file that names its `.td` file, its `opt` tool and its pipeline."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from formal.backends import Backends
from formal.backends.base import Pipeline
from formal.backends.own import END_WITH_TARGET, ENDS, TARGET, own_pipeline
from formal.errors import UsageError, did_you_mean
from formal.toml_file import TomlFile
from formal.toolchain.locate import Installation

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
_DEFAULTS: dict[str, Any] = {"includes": [], "ends_in": "llvm"}


@dataclass(frozen=True)
class OwnDialect:
    name: str
    td: Path
    includes: tuple[Path, ...]
    pipeline: Pipeline


def read_own_dialect(path: Path, installation: Installation) -> OwnDialect:
    """Paths are relative to the file. The `.td` file may also be in an include directory."""
    file, beside = TomlFile(path, LONGEST), path.absolute().parent
    name, td, opt, passes, folders, end = _settings(file)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise file.mistake(
            "name", f'"{name}" is no name of a dialect; it is what comes before the dot in an op\'s name'
        )
    includes = tuple(beside / folder for folder in folders)
    if absent := [folder for folder in includes if not os.path.isdir(folder)]:
        raise file.mistake("includes", f"there is no directory {absent[0]}")
    found = next(filter(os.path.isfile, (root / td for root in (beside, *includes, *installation.includes))), None)
    if found is None:
        raise file.mistake("td", f"there is no file {td}, neither beside {path.name} nor in an include directory")
    tool = _program(str(beside / opt) if "/" in opt else opt, installation)
    if tool is None:
        raise file.mistake("opt", f"there is no program {beside / opt if '/' in opt else f'{opt} on PATH'}")
    if end not in ENDS:
        raise file.mistake("ends_in", f"ends_in is one of {', '.join(ENDS)}, not {end}")
    if not passes or not all(word.startswith("-") for word in passes):
        raise file.mistake("pipeline", 'pipeline lists the options of the opt tool, such as ["--convert-x-to-llvm"]')
    if end != END_WITH_TARGET and any(TARGET in word for word in passes):
        raise file.mistake("pipeline", f'{TARGET} needs ends_in = "{END_WITH_TARGET}"')
    return OwnDialect(name, found, includes, own_pipeline(tool, passes, end))


def _settings(file: TomlFile) -> list[Any]:
    """The values in the order of `_SETTINGS`, each of its type."""
    settings = _DEFAULTS | file.settings
    for key, value in settings.items():
        if key not in _SETTINGS:
            known = f"The settings are: {', '.join(_SETTINGS)}"
            raise file.mistake(key, f"there is no setting {key}.{did_you_mean(key, _SETTINGS)} {known}")
        try:
            msgspec.convert(value, _SETTINGS[key][0])
        except msgspec.ValidationError:
            raise file.mistake(key, f"{key} must be {_SETTINGS[key][1]}") from None
        if re.search(r"[\x00-\x1f]", "".join(value)):
            raise file.mistake(key, f"{key} holds a control character")
    if missing := [key for key in _SETTINGS if key not in settings]:
        raise UsageError(f"{file.path}: it does not set {', '.join(missing)}")
    return [settings[key] for key in _SETTINGS]


def _program(name: str, installation: Installation) -> str | None:
    """A tool of the toolchain keeps its bare name. Any other goes by its whole path, in reproducers too."""
    if installation.tool(name):
        return name
    return (found := shutil.which(name)) and str(Path(found).absolute())


def backends_of(dialects: Sequence[OwnDialect]) -> Backends:
    return Backends({d.name: d.pipeline for d in dialects}, {d.name: (str(d.td),) for d in dialects})
