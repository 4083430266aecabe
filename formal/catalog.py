"""Finds the models, and picks those that the user named."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType

import formal.models
from formal.errors import ModelError, UsageError, did_you_mean
from formal.lang.binding import dialect_of
from formal.lang.mistakes import USER_MODULE, model_mistakes
from formal.lang.op import Op


def load_models(paths: Iterable[str | Path] = ()) -> dict[str, type[Op]]:
    """The shipped models by key, and over them the user's own."""
    modules = pkgutil.walk_packages(formal.models.__path__, f"{formal.models.__name__}.")
    ops = {op.key(): op for module in modules for op in _ops_in(importlib.import_module(module.name))}
    for path in map(Path, paths):
        if not path.exists():
            raise UsageError(f"--models {path}: there is no such file or directory")
        files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
        own = {op.key(): op for file in files for op in _ops_in(_import_file(file))}
        if not own:
            raise ModelError(f"--models {path}: it defines no subclass of Op that has a name")
        ops |= own
    return dict(sorted(ops.items()))


def matches(pattern: str, names: Iterable[str]) -> bool:
    """Whether a full name, a glob or a dialect stands for an op that has gone by these names."""
    return any(fnmatchcase(name, pattern) or dialect_of(name) == pattern for name in names)


def names_of(op: type[Op]) -> tuple[str, ...]:
    return op.key(), op.name, *op.earlier_names


def no_match(pattern: str, known: Sequence[str]) -> UsageError:
    hint = did_you_mean(pattern, [*known, *map(dialect_of, known)])
    return UsageError(f"no op matches {pattern}.{hint} `formal list` shows the ops.")


def select(models: dict[str, type[Op]], patterns: Sequence[str]) -> list[type[Op]]:
    """The models that the patterns name; all, if there are no patterns."""
    names = {name: names_of(op) for name, op in models.items()}
    for pattern in patterns:
        if not any(matches(pattern, spellings) for spellings in names.values()):
            raise no_match(pattern, list(models))
    return [op for name, op in models.items() if not patterns or any(matches(p, names[name]) for p in patterns)]


def _ops_in(module: ModuleType) -> Iterator[type[Op]]:
    for member in vars(module).values():
        is_model = isinstance(member, type) and issubclass(member, Op) and hasattr(member, "name")
        if is_model and member.__module__ == module.__name__:
            yield member


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{USER_MODULE}{file.stem}", file)
    if spec is None or spec.loader is None:
        raise UsageError(f"--models {file}: a model is a Python file, ending in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with model_mistakes(str(file)):
        spec.loader.exec_module(module)
    return module
