"""How the ops of each dialect get from the verifier to an assembler."""

from formal.errors import UsageError, did_you_mean
from formal.pipelines.base import Pipeline
from formal.pipelines.nvptx import Nvptx
from formal.writer import BUILTIN_FUNCTION, LLVM_FUNCTION

# A dialect's `.td` file, in the places where releases have kept it.
DIALECT_FILES = {
    "nvvm": ("mlir/Dialect/LLVMIR/NVVMOps.td",),
    "nvgpu": ("mlir/Dialect/NVGPU/IR/NVGPUOps.td", "mlir/Dialect/NVGPU/IR/NVGPU.td"),
}

PIPELINES: dict[str, Pipeline] = {
    "nvvm": Nvptx(LLVM_FUNCTION),
    "nvgpu": Nvptx(
        BUILTIN_FUNCTION,
        passes=("--convert-nvgpu-to-nvvm", "--convert-func-to-llvm", "--reconcile-unrealized-casts"),
    ),
}


def pipeline_named(name: str) -> Pipeline:
    if name not in PIPELINES:
        raise UsageError(f"there is no pipeline {name}.{did_you_mean(name, PIPELINES)}")
    return PIPELINES[name]
