"""How the ops of each dialect get from the verifier to an assembler. Nothing outside this package names a vendor.

A module here adds pipelines in its own `PIPELINES`, and the `.td` files of dialects, in the places where
releases have kept them, in its own `DIALECT_FILES`. Its `TOOLS` say how to find the tools that are not LLVM's,
and its `SERVES` which dialects depend on the source files that are named for its target.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import walk_packages

from formal.backends.base import Pipeline
from formal.errors import UsageError, did_you_mean
from formal.toolchain.tools import Locator


@dataclass(frozen=True)
class Backends:
    pipelines: Mapping[str, Pipeline]
    dialect_files: Mapping[str, tuple[str, ...]]

    def pipeline(self, name: str) -> Pipeline:
        if name not in self.pipelines:
            raise UsageError(f"there is no pipeline {name}.{did_you_mean(name, self.pipelines)}")
        return self.pipelines[name]

    def files(self, dialect: str) -> tuple[str, ...]:
        if dialect not in self.dialect_files:
            raise UsageError(f"there is no dialect {dialect}.{did_you_mean(dialect, self.dialect_files)}")
        return self.dialect_files[dialect]

    @property
    def by_table(self) -> dict[str, str]:
        """For each instruction table, the name of a pipeline that ends in it."""
        return {pipeline.table_name: name for name, pipeline in self.pipelines.items()}

    def __or__(self, other: "Backends") -> "Backends":
        return Backends({**self.pipelines, **other.pipelines}, {**self.dialect_files, **other.dialect_files})


SHIPPED_BACKENDS = Backends({}, {"gpu": ("mlir/Dialect/GPU/IR/GPUOps.td",)})
OUTSIDE_TOOLS: dict[str, Locator] = {}
SERVED_DIALECTS: dict[str, set[str]] = {}
for _module in (import_module(found.name) for found in walk_packages(__path__, f"{__name__}.")):
    SHIPPED_BACKENDS |= Backends(getattr(_module, "PIPELINES", {}), getattr(_module, "DIALECT_FILES", {}))
    OUTSIDE_TOOLS |= getattr(_module, "TOOLS", {})
    SERVED_DIALECTS |= getattr(_module, "SERVES", {})
