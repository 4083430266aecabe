"""From the ROCDL dialect, or one that lowers to it, down to `llc`."""

import re
from dataclasses import dataclass, replace

from formal.backends.llvm_pipeline import CORE_PASSES, LlvmPipeline
from formal.backends.llvm_stages import Passes, Select, Translate, llc_names
from formal.execute.stages import Stage
from formal.facts import Entry
from formal.tablegen.definitions import read_intrinsics
from formal.toolchain.tools import Toolchain
from formal.writer import BUILTIN_FUNCTION, LLVM_FUNCTION, Frame, Writer

_TRIPLE = "-mtriple=amdgcn-amd-amdhsa"
# AMD drops instructions as well as adding them, so each family is here. The likeliest come first.
_CHIPS = ("gfx950", "gfx1250", "gfx1200", "gfx1100", "gfx942", "gfx90a", "gfx1030")


@dataclass(frozen=True)
class Amdgcn(LlvmPipeline):
    frame: Frame
    # The pass to ROCDL, which takes the chip as an option.
    conversion: str = ""
    table_name = "amdgcn"

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        # No op of these dialects stands for one of the thousand image intrinsics.
        return tuple(entry for entry in read_intrinsics(tools, "AMDGPU") if ".image." not in entry.name)

    def targets(self, tools: Toolchain) -> list[str]:
        return [chip for chip in _CHIPS if chip in _llc_chips(tools)] or list(_CHIPS)

    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        op = writer.model.definition.name
        translate = Translate("mlir-translate", ("--mlir-to-llvmir",), op)
        if not self.conversion:
            return [translate]
        passes = (f"{self.conversion}=chipset={target}", *CORE_PASSES)
        return [Passes("mlir-opt", passes, op, must_remove=True), translate]

    def backend(self, tools: Toolchain, target: str, thorough: bool) -> tuple[list[Stage], str]:
        chips = _llc_chips(tools)
        if target not in chips:
            return [], f"llc lacks {target}" if chips else "llc is missing or built without AMDGPU"
        return [Select("llc", (_TRIPLE, f"-mcpu={target}"))], ""


def _llc_chips(tools: Toolchain) -> frozenset[str]:
    return llc_names(tools, _TRIPLE, r"gfx\w+")


DIALECT_FILES = {
    "rocdl": ("mlir/Dialect/LLVMIR/ROCDLOps.td",),
    "amdgpu": ("mlir/Dialect/AMDGPU/IR/AMDGPUOps.td", "mlir/Dialect/AMDGPU/IR/AMDGPU.td"),
}
PIPELINES = {
    "rocdl": Amdgcn(LLVM_FUNCTION),
    "amdgpu": Amdgcn(
        replace(
            BUILTIN_FUNCTION, carrier=lambda text: "vector<4xi32>" if re.match(r"!amdgpu\.\w+_base<", text) else None
        ),
        conversion="--convert-amdgpu-to-rocdl",
    ),
}
