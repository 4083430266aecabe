"""From the GPU dialect through NVVM down to `ptxas`.

The pass converts only what is in a `gpu.module`, and translation passes over those. So `sed` puts each
function into one for the pass, and takes it out again.
"""

import re
from dataclasses import dataclass

from formal.backends.llvm_stages import Passes, Translate
from formal.backends.nvptx import Nvptx
from formal.execute.stages import Stage, split_units
from formal.facts import Failure
from formal.toolchain.process import Completed
from formal.writer import BUILTIN_FUNCTION, FUNCTION, Module, Writer

_ENCLOSE = r"s/^func.func (@[^(]+)/gpu.module \1 { &/; s/[}]$/} }/"
# The pass also adds a C wrapper for each function.
_RELEASE = r"/gpu.module/d; /^  [}]/d; /func @_mlir_ciface/,/^    [}]/d; s/^  //"


def _units(opening: str, closing: str) -> re.Pattern[str]:
    return re.compile(rf"^{opening} @{FUNCTION}(\d+)\b(?s:.*?){closing}\n", re.MULTILINE)


@dataclass(frozen=True)
class Edit(Stage):
    """`sed`, after which each probe is a match of `units`."""

    units: re.Pattern[str]

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, self.units)

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        return {}


@dataclass(frozen=True)
class ModulePasses(Passes):
    """Passes over a `gpu.module` for each probe."""

    def read(self, done: Completed, given: Module) -> Module:
        return split_units(done.stdout, _units(r"  gpu\.module", r"^  \}"))


@dataclass(frozen=True)
class GpuNvvm(Nvptx):
    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        op = writer.model.definition.name
        return [
            Edit("sed", ("-E", _ENCLOSE), _units(r"gpu\.module", r"\} \}")),
            ModulePasses("mlir-opt", self.passes, op, must_remove=True),
            Edit("sed", ("-E", _RELEASE), _units(r"  llvm\.func", r"^  \}")),
            Translate("mlir-translate", ("--mlir-to-llvmir",), op),
        ]


PIPELINES = {"gpu-nvvm": GpuNvvm(BUILTIN_FUNCTION, ("--convert-gpu-to-nvvm", "--reconcile-unrealized-casts"))}
