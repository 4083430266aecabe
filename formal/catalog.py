"""Finds the models, and picks those that the user named."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType
from zlib import crc32

import formal.models
from formal.errors import ModelError, UsageError, did_you_mean
from formal.facts import Dialect
from formal.lang.binding import dialect_of
from formal.lang.mistakes import USER_MODULE, model_mistakes, places_of
from formal.lang.op import Op


def load_models(paths: Iterable[str | Path] = ()) -> dict[str, type[Op]]:
    """The shipped models by key, and over them the user's own."""
    modules = pkgutil.walk_packages(formal.models.__path__, f"{formal.models.__name__}.")
    shipped = _by_key(op for module in modules for op in _ops_in(importlib.import_module(module.name)))
    by_file: dict[Path, list[type[Op]]] = {}
    for path in map(Path, paths):
        files = {file.resolve(): file for file in model_files(path)}
        by_file |= {real: list(_ops_in(_import_file(file))) for real, file in files.items() if real not in by_file}
        if not any(by_file[real] for real in files):
            raise ModelError(f"--models {path}: it defines no subclass of Op that has a name")
    return dict(sorted((shipped | _by_key(op for ops in by_file.values() for op in ops)).items()))


def model_files(path: Path) -> list[Path]:
    """The file, or the Python files in the folder but for hidden ones, such as an editor's `.#model.py`."""
    if not path.exists():
        raise UsageError(f"--models {path}: there is no such file or directory")
    if not path.is_dir():
        return [path]
    files = (file for file in sorted(path.rglob("*.py")) if not file.is_dir())
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def matches(pattern: str, names: Iterable[str]) -> bool:
    """Whether a full name, a glob or a dialect stands for an op that has gone by these names."""
    return any(fnmatchcase(name, pattern) or dialect_of(name) == pattern for name in names)


def names_of(op: type[Op]) -> tuple[str, ...]:
    return op.key(), op.name, *op.earlier_names


def no_match(pattern: str, known: Sequence[str], definitions: Callable[[str], Dialect] | None = None) -> UsageError:
    """With a release's `definitions`, an op that only lacks a model is told from a name that is wrong."""
    defined: Iterable[str] = ()
    with suppress(UsageError):
        defined = definitions(dialect_of(pattern)).ops if definitions else ()
    if unmodelled := [name for name in defined if matches(pattern, [name])]:
        subject = f"{pattern} has no model" if pattern in unmodelled else f"no op of {pattern} has a model"
        return UsageError(f"{subject}, and this command needs one. `formal draft {unmodelled[0]}` starts one.")
    hint = did_you_mean(pattern, [*known, *defined, *map(dialect_of, known)])
    return UsageError(f"no op matches {pattern}.{hint} `formal list --all` shows the ops.")


def select(
    models: dict[str, type[Op]], patterns: Sequence[str], definitions: Callable[[str], Dialect] | None = None
) -> list[type[Op]]:
    """The models that the patterns name; all, if there are no patterns."""
    names = {name: names_of(op) for name, op in models.items()}
    for pattern in patterns:
        if not any(matches(pattern, own) for own in names.values()):
            raise no_match(pattern, list(models), definitions)
    return [op for name, op in models.items() if not patterns or any(matches(p, names[name]) for p in patterns)]


def _by_key(ops: Iterable[type[Op]]) -> dict[str, type[Op]]:
    found: dict[str, type[Op]] = {}
    for op in ops:
        if found.setdefault(op.key(), op) is not op:
            both = (f"{each.__name__} ({places_of(each).get('', each.__module__)})" for each in (found[op.key()], op))
            raise ModelError(f"{op.key()} has two models, {' and '.join(both)}: keep one")
    return found


def _ops_in(module: ModuleType) -> Iterator[type[Op]]:
    """Its classes, and those in its lists: ops that differ only by a table's row are made from that."""
    for member in (each for value in vars(module).values() for each in (value if isinstance(value, list) else [value])):
        is_model = isinstance(member, type) and issubclass(member, Op) and hasattr(member, "name")
        if is_model and member.__module__ == module.__name__:
            yield member


def _import_file(file: Path) -> ModuleType:
    # Files in different folders may share a name.
    spec = importlib.util.spec_from_file_location(f"{USER_MODULE}{crc32(bytes(file))}", file)
    if spec is None or spec.loader is None:
        raise UsageError(f"--models {file}: a model is a Python file, ending in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with model_mistakes(str(file)):
        spec.loader.exec_module(module)
    return module
