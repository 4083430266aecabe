"""The ops that a user's patterns name: those with a model, and those derived from their definitions."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from formal.backends import DIALECT_FILES, PIPELINES
from formal.backends.llvm_pipeline import LlvmPipeline
from formal.catalog import matches, names_of, no_match
from formal.errors import UsageError
from formal.lang.derivation import Derived, derive
from formal.lang.op import Op
from formal.records.source import Source

# The pattern for every op that can be checked.
EVERYTHING = "*"


def derivable_dialects() -> list[str]:
    return [name for name in sorted(DIALECT_FILES) if isinstance(PIPELINES.get(name), LlvmPipeline)]


def derived_ops(
    source: Source, models: Mapping[str, type[Op]], patterns: Sequence[str] = (EVERYTHING,)
) -> Iterator[type[Derived]]:
    """The release's ops that the patterns name, and that no model speaks for."""
    modelled = {name for op in models.values() for name in names_of(op)}
    for dialect in derivable_dialects():
        near = [
            p for p in patterns if p not in modelled and (fnmatchcase(dialect, p.partition(".")[0]) or p[:1] == "*")
        ]
        for name, definition in source.dialect(dialect).ops.items() if near else ():
            if name not in modelled and any(matches(pattern, [name]) for pattern in near):
                yield derive(definition, source.table(dialect) if definition.intrinsic else ())


def choose(source: Source, models: Mapping[str, type[Op]], patterns: Sequence[str]) -> list[type[Op]]:
    """The ops that the patterns name; with no patterns, those of the user's own dialects, or else all modelled ones."""
    patterns = patterns or source.own_dialects
    ops = sorted([*models.values(), *derived_ops(source, models, patterns)], key=lambda op: op.key())
    for pattern in patterns:
        named = [op for op in ops if matches(pattern, names_of(op))]
        if not named:
            dialect = pattern.partition(".")[0]
            raise no_match(
                pattern, [*models, *(source.dialect(dialect).ops if dialect in derivable_dialects() else ())]
            )
        if all(map(obstacle_of, named)):
            raise UsageError(f"{named[0].name} cannot be checked without a model: {obstacle_of(named[0])}")
    return [op for op in ops if not patterns or any(matches(pattern, names_of(op)) for pattern in patterns)]


def obstacle_of(op: type[Op]) -> str:
    return op.obstacle if issubclass(op, Derived) else ""
