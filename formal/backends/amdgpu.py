"""From the ROCDL dialect, or one that lowers to it, down to `llc`."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from formal.backends.llvm import CORE_PASSES, LlvmPipeline
from formal.backends.llvm_stages import Select, Translate, llc_names, pass_options
from formal.execute.mlir import MlirStage
from formal.execute.stages import Stage
from formal.facts import Entry, OpDefinition, Target, Trace
from formal.tablegen.definitions import read_intrinsics
from formal.toolchain.tools import Toolchain
from formal.writer import BUILTIN_FUNCTION, LLVM_FUNCTION, Frame

_TRIPLE = "-mtriple=amdgcn-amd-amdhsa"
# AMD drops instructions as well as adding them, so one chip of each family is tried. The likeliest come first.
_LIKELIEST = ("gfx950", "gfx1250", "gfx1200", "gfx1100", "gfx942", "gfx90a", "gfx1030")
# The first chip of each family that is newer than those.
_NEWER = re.compile(r"gfx(?:1[12][6-9]|1[3-9]\d|[2-9]\d\d)0")
# The data-centre chips and the graphics chips each have matrix instructions of their own.
_MATRIX_CHIPS = {"mfma": re.compile(r"gfx9.*"), "wmma": re.compile(r"gfx(?!10)\d{4}")}
_OPCODE = re.compile(r"\n\t([a-z]\w+)")
# What moves values between registers, waits or returns.
_PLUMBING = re.compile(
    r"[sv]_(?:dual_)?mov[k_](?!.*dpp)|v_accvgpr|v_read(?:first)?lane|v_writelane|s_wait|s_nop|v_nop|s_delay|s_clause"
    r"|s_set_?pc|s_set_vgpr|scratch_"
)
_INTEGER_ARITHMETIC = re.compile(
    r"[sv]_(?:dual_)?(?:add|sub|mul|mad|lsh|ash|and|or|xor|bf[ei]|min|max|cndmask|cselect|alignbit)\w*_[biu]\d+$"
)


@dataclass(frozen=True)
class Amdgcn(LlvmPipeline):
    frame: Frame
    # The pass to ROCDL, which takes the chip as an option.
    conversion: str = ""
    lowers_for_a_target: bool = False
    table_name = "amdgcn"

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        # No op of these dialects stands for one of the thousand image intrinsics.
        return tuple(entry for entry in read_intrinsics(tools, "AMDGPU") if ".image." not in entry.name)

    def chips(self, tools: Toolchain) -> Collection[str]:
        return llc_names(tools, _TRIPLE, r"gfx[0-9a-f]+")

    def capable_targets(self, tools: Toolchain, op: OpDefinition) -> list[Target]:
        known = self.chips(tools) or _LIKELIEST
        chips = [chip for chip in (*_LIKELIEST, *sorted(filter(_NEWER.fullmatch, known))) if chip in known]
        having = (list(filter(own.fullmatch, chips)) for kind, own in _MATRIX_CHIPS.items() if kind in op.name)
        return list(map(Target, next(having, []) or chips))

    def must_remove(self, op: OpDefinition) -> bool:
        return self.lowers_for_a_target

    def lowering(self, tools: Toolchain, op: OpDefinition, target: Target | None) -> tuple[Stage, ...]:
        if not self.conversion:
            return (Translate(),)
        option = "arch" if "arch" in pass_options(tools, self.conversion) else "chipset"
        conversion = f"{self.conversion}={option}={target.chip if target else _LIKELIEST[0]}"
        return MlirStage("mlir-opt", (conversion, *CORE_PASSES)), Translate()

    def backend(self, tools: Toolchain, target: Target, thorough: bool) -> tuple[tuple[Stage, ...], str]:
        if target.chip not in (chips := self.chips(tools)):
            return (), f"llc lacks {target.chip}" if chips else "llc is missing or built without AMDGPU"
        return (Select("llc", (_TRIPLE, f"-mcpu={target.chip}")),), ""

    def opcodes(self, assembly: str) -> list[str]:
        return _OPCODE.findall(assembly)

    def collective_opcode(self, trace: Trace) -> str:
        return next((opcode for opcode in trace.assembly if opcode == "s_barrier"), "")

    def does_the_same(self, before: Trace, now: Trace) -> bool:
        """An encoding's suffix goes with the choice of registers. An address can be computed in many ways."""
        one, other = (
            {re.sub(r"_e(32|64)", "", o) for o in t.assembly if not _PLUMBING.match(o)} for t in (before, now)
        )
        is_just_arithmetic = all(map(_INTEGER_ARITHMETIC.match, one & other))
        return one == other or (not is_just_arithmetic and all(map(_INTEGER_ARITHMETIC.match, one ^ other)))


SERVES = {"ROCDL|AMDGPU": {"rocdl", "amdgpu", "gpu"}}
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
        lowers_for_a_target=True,
    ),
}
