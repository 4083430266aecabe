"""How the ops of each dialect get from the verifier to an assembler.

A module here adds pipelines in its own `PIPELINES`, and the `.td` files of dialects, in the places where
releases have kept them, in its own `DIALECT_FILES`.
"""

from importlib import import_module
from pkgutil import walk_packages

from formal.backends.base import Pipeline
from formal.errors import UsageError, did_you_mean

PIPELINES: dict[str, Pipeline] = {}
DIALECT_FILES: dict[str, tuple[str, ...]] = {"gpu": ("mlir/Dialect/GPU/IR/GPUOps.td",)}

for _module in (import_module(found.name) for found in walk_packages(__path__, f"{__name__}.")):
    PIPELINES |= getattr(_module, "PIPELINES", {})
    DIALECT_FILES |= getattr(_module, "DIALECT_FILES", {})


def pipeline_named(name: str) -> Pipeline:
    if name not in PIPELINES:
        raise UsageError(f"there is no pipeline {name}.{did_you_mean(name, PIPELINES)}")
    return PIPELINES[name]
