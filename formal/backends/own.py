"""The pipeline of a user's own dialect: its `opt` tool with its passes, and then a stock back end."""

from collections.abc import Sequence
from dataclasses import dataclass

from formal.backends.amdgpu import Amdgcn
from formal.backends.llvm_pipeline import LlvmPipeline
from formal.backends.llvm_stages import Passes, Translate
from formal.backends.nvptx import Nvptx
from formal.execute.stages import Stage
from formal.facts import Entry
from formal.toolchain.tools import Toolchain
from formal.writer import BUILTIN_FUNCTION, Writer

# In a pass's options, the target that is being tried.
TARGET = "{target}"


class _OwnPasses(LlvmPipeline):
    verifier: str
    own_passes: tuple[str, ...]

    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        op = writer.model.definition.name
        passes = tuple(word.replace(TARGET, target) for word in self.own_passes)
        return [
            Passes(self.verifier, passes, op, must_remove=True),
            Translate("mlir-translate", ("--mlir-to-llvmir",), op),
        ]


@dataclass(frozen=True, kw_only=True)
class _ToLlvm(_OwnPasses):
    verifier: str
    own_passes: tuple[str, ...]
    frame = BUILTIN_FUNCTION
    table_name = "none"

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        return ()

    def targets(self, tools: Toolchain) -> list[str]:
        return ["any"]

    def backend(self, tools: Toolchain, target: str, thorough: bool) -> tuple[list[Stage], str]:
        return [], ""


class _ToMlir(_ToLlvm):
    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        return super().lowering(writer, target)[:1]


@dataclass(frozen=True, kw_only=True)
class _ToNvptx(_OwnPasses, Nvptx):
    verifier: str
    own_passes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class _ToAmdgcn(_OwnPasses, Amdgcn):
    verifier: str
    own_passes: tuple[str, ...]


ENDS = ("mlir", "llvm", "nvptx", "amdgcn")


def own_pipeline(opt: str, passes: Sequence[str], end: str) -> LlvmPipeline:
    """`end` is one of `ENDS`."""
    if end in ("mlir", "llvm"):
        return (_ToMlir if end == "mlir" else _ToLlvm)(verifier=opt, own_passes=tuple(passes))
    return (_ToNvptx if end == "nvptx" else _ToAmdgcn)(BUILTIN_FUNCTION, verifier=opt, own_passes=tuple(passes))
