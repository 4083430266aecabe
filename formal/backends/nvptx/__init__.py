"""From the NVVM dialect, or one that lowers to it, down to `ptxas`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from formal.backends.llvm_pipeline import CORE_PASSES, LlvmPipeline
from formal.backends.llvm_stages import Passes, Select, Translate, llc_names
from formal.execute.diagnostics import unit_at_line
from formal.execute.stages import Stage
from formal.facts import Entry, Failure
from formal.ir.llvm_ir import without_overloads
from formal.lang.derivation import is_derived
from formal.tablegen.definitions import read_intrinsics
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import BUILTIN_FUNCTION, LLVM_FUNCTION, Frame, Module, Writer

_TRIPLE = "-mtriple=nvptx64-nvidia-cuda"
# The oldest GPU that ptxas 13 generates code for. It still reads PTX for older ones.
_OLDEST_ASSEMBLED = "sm_75"
# Between them these have every instruction that a GPU of today has. The likeliest come first.
_MOST_CAPABLE = ("sm_100a", "sm_90a", "sm_120a", "sm_103a", "sm_90")
_MOST_VERSIONS_BACK = 12
_PTXAS_ERROR = re.compile(r"^ptxas (?:.*, line (\d+); )?(?:error|fatal) *: (.*)", re.MULTILINE)
_OPCODE = re.compile(r"\n\t(?!ld\.param|st\.param|mov\.|ret;)([a-z][\w.:]*)")
# The qualifiers whose order matters: types and layouts.
_POSITIONAL = re.compile(r"(?:[fbsu]|bf|tf)\d+(?:x\d)?|u?e\dm\d(?:x\d)?|row|col")


@dataclass(frozen=True)
class Target:
    """`sm_90a+ptx80`."""

    sm: str
    ptx: str

    @staticmethod
    def parse(text: str) -> "Target":
        return Target(*text.split("+"))

    @property
    def number(self) -> int:
        return int(re.sub(r"\D", "", self.sm))

    @property
    def header(self) -> str:
        return f".version {self.ptx[3:-1]}.{self.ptx[-1]}\n.target {self.sm}\n.address_size 64\n"


@dataclass(frozen=True)
class Assemble(Stage):
    """`ptxas`. With a virtual architecture it checks the PTX and generates no code, which is far faster."""

    target: Target

    @staticmethod
    def at(target: Target, gpu: str, generate: bool) -> "Assemble":
        arch = gpu if generate else gpu.replace("sm_", "compute_")
        return Assemble("ptxas", (f"-arch={arch}", "-c", "-o", "/dev/null", "-"), target)

    def read(self, done: Completed, given: Module) -> Module:
        return Module(dict.fromkeys(given.units, ""))

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        locate = unit_at_line(given)
        failures: dict[int, Failure] = {}
        for line, message in _PTXAS_ERROR.findall(done.stderr):
            index = min(given.units) if len(given.units) == 1 else locate(int(line or 0))
            if index is not None:
                failures.setdefault(index, Failure("illegal-ptx", message, message))
        return failures

    @property
    def empty_input(self) -> str:
        return self.target.header + ".visible .func f() { ret; }\n"


@dataclass(frozen=True)
class Nvptx(LlvmPipeline):
    frame: Frame
    passes: tuple[str, ...] = ()
    table_name = "nvvm"

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        return read_intrinsics(tools, "NVVM")

    def most_capable(self, tools: Toolchain, targets: Sequence[str]) -> str:
        parsed = [Target.parse(target) for target in targets]
        known = [target for target in parsed if {target.sm, target.ptx} <= _llc_features(tools)] or parsed
        sm = max(known, key=lambda target: (target.number, target.sm)).sm
        return f"{sm}+ptx{max(int(target.ptx[3:]) for target in known)}"

    def same_instruction(self, expected: str, emitted: str) -> bool:
        if expected == emitted:
            return True
        if expected.startswith("llvm."):
            return expected == without_overloads(emitted)
        return _canonical(expected) == _canonical(emitted)

    def targets(self, tools: Toolchain) -> list[str]:
        features = _llc_features(tools)
        newest = max((name for name in features if name.startswith("ptx")), key=lambda name: int(name[3:]), default="")
        known = [Target(sm, newest) for sm in _MOST_CAPABLE if sm in features]
        return [f"{target.sm}+{_assembled_version(tools, target)}" for target in known]

    def backend(self, tools: Toolchain, target: str, thorough: bool) -> tuple[list[Stage], str]:
        return _backend(tools, Target.parse(target), thorough)

    def depends_on_target(self, failure: Failure) -> bool:
        return failure.kind != "illegal-ptx" or bool(re.search(r"target|\bsm_|ISA|version", failure.message))

    def opcodes(self, assembly: str) -> list[str]:
        return _OPCODE.findall(assembly)

    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        definition = writer.model.definition
        translate = Translate("mlir-translate", ("--mlir-to-llvmir",), definition.name)
        if self.passes:
            passes = self.passes
            if is_derived(writer.model):
                passes = (passes[0], "--convert-nvvm-to-llvm", *CORE_PASSES)
            return [Passes("mlir-opt", passes, definition.name, must_remove=True), translate]
        if "BasicPtxBuilderInterface" in definition.traits:
            return [
                Passes("mlir-opt", ("--convert-nvvm-to-llvm",), definition.name, must_remove=False),
                translate,
            ]
        return [translate]


@lru_cache(maxsize=4096)
def _canonical(opcode: str) -> tuple[list[str], list[str]]:
    """ptxas takes the other qualifiers in any order."""
    parts = opcode.split(".")
    return [part for part in parts if _POSITIONAL.fullmatch(part)], sorted(parts)


def _backend(tools: Toolchain, target: Target, thorough: bool) -> tuple[list[Stage], str]:
    """The stages that this toolchain has for a target, and why any is missing."""
    features = _llc_features(tools)
    if not {target.sm, target.ptx} <= features:
        lacks = f"lacks {target.sm} with {target.ptx}" if features else "is missing or built without NVPTX"
        return [], f"llc {lacks}"
    select = Select("llc", (_TRIPLE, f"-mcpu={target.sm}", f"-mattr=+{target.ptx}", *([] if thorough else ["-O0"])))
    if tools.find("ptxas") is None:
        return [select], "ptxas was not found"
    if (gpu := _gpu(tools, target)) is None:
        return [select], f"ptxas is too old for {target.sm} with {target.ptx}"
    return [select, Assemble.at(target, gpu, generate=thorough)], ""


def _assembled_version(tools: Toolchain, target: Target) -> str:
    """The newest PTX version that both llc and ptxas know."""
    if tools.find("ptxas") is None:
        return target.ptx
    versions = sorted((int(name[3:]) for name in _llc_features(tools) if name.startswith("ptx")), reverse=True)
    usable = (f"ptx{n}" for n in versions[:_MOST_VERSIONS_BACK] if _gpu(tools, Target("sm_80", f"ptx{n}")))
    return next(usable, target.ptx)


def _gpu(tools: Toolchain, target: Target) -> str | None:
    return tools.once(("ptxas", target), lambda: _gpu_for(tools, target))


def _llc_features(tools: Toolchain) -> frozenset[str]:
    return llc_names(tools, _TRIPLE, r"sm_\w+|ptx\d+")


def _gpu_for(tools: Toolchain, target: Target) -> str | None:
    """The GPU for which ptxas takes the target's PTX; None if it is too old to know the target."""
    older = target.number < Target(_OLDEST_ASSEMBLED, "").number
    for gpu in (target.sm, _OLDEST_ASSEMBLED) if older else (target.sm,):
        stage = Assemble.at(target, gpu, generate=False)
        done = tools.run("ptxas", stage.arguments, stage.empty_input)
        if done.status == 0:
            done = tools.run("ptxas", stage.arguments, stage.empty_input.replace("ret;", "nonsense;"))
            if done.status == 0 or not _PTXAS_ERROR.search(done.stderr):
                raise tools.broken("ptxas", "refuse a nonsensical instruction", done)
            return gpu
        if not re.search(r"not defined for option|Unsupported \.(version|target)|Unknown arch", done.stderr):
            raise tools.broken("ptxas", "assemble an empty function", done)
    return None


def _nvgpu_carrier(text: str) -> str | None:
    if "#gpu.address_space<workgroup>" in text and text.startswith("memref<"):
        return text.replace("#gpu.address_space<workgroup>", "3")
    if match := re.match(r"!nvgpu\.warpgroup\.accumulator<.*vector<(\d+)x(\d+)x(\w+)>", text):
        registers = ", ".join([match[3]] * (int(match[2]) // (2 if match[3] == "f32" else 4)))
        return f"!llvm.struct<({', '.join([f'struct<({registers})>'] * (int(match[1]) // 64))})>"
    if text.startswith(("!nvgpu.mbarrier.group", "!nvgpu.mbarrier.barrier")):
        pointer = "ptr<3>" if "= 3" in text else "ptr"
        return f"!llvm.struct<({pointer}, {pointer}, i64, array<1 x i64>, array<1 x i64>)>"
    return _CARRIERS.get(text.partition("<")[0])


_CARRIERS = {
    "!nvgpu.device.async.token": "i32",
    "!nvgpu.mbarrier.token": "i64",
    "!nvgpu.tensormap.descriptor": "!llvm.ptr",
    "!nvgpu.warpgroup.descriptor": "i64",
}
DIALECT_FILES = {
    "nvvm": ("mlir/Dialect/LLVMIR/NVVMOps.td",),
    "nvgpu": ("mlir/Dialect/NVGPU/IR/NVGPUOps.td", "mlir/Dialect/NVGPU/IR/NVGPU.td"),
}
PIPELINES = {
    "nvvm": Nvptx(LLVM_FUNCTION),
    "nvgpu": Nvptx(
        replace(BUILTIN_FUNCTION, carrier=_nvgpu_carrier),
        passes=("--convert-nvgpu-to-nvvm", "--convert-func-to-llvm", "--reconcile-unrealized-casts"),
    ),
}
