"""From the NVVM dialect, or one that lowers to it, down to `ptxas`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from formal.facts import Entry, Failure, Trace
from formal.logic.terms import Config
from formal.pipelines.base import Pipeline
from formal.pipelines.llvm_ir import find_call
from formal.pipelines.llvm_stages import Passes, Select, Translate
from formal.tools.diagnostics import unit_at_line
from formal.tools.process import Completed
from formal.tools.stages import Passage, Stage, run_chain, shell_command
from formal.tools.tablegen import read_intrinsics
from formal.tools.toolchain import Toolchain
from formal.writer import BUILTIN_FUNCTION, LLVM_FUNCTION, Frame, Module, Writer

_TRIPLE = "-mtriple=nvptx64-nvidia-cuda"
# The oldest GPU that ptxas 13 generates code for. It still reads PTX for older ones.
_OLDEST_ASSEMBLED = "sm_75"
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
class Nvptx(Pipeline):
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
        if expected.startswith("llvm."):
            # An overloaded intrinsic's name ends in the address spaces of its pointers.
            return expected == re.sub(r"(\.p\d+)+$", "", emitted)
        return _canonical(expected) == _canonical(emitted)

    def follow(
        self, tools: Toolchain, writer: Writer, configs: Sequence[Config], target: str, thorough: bool
    ) -> list[Trace | None]:
        lowering = self._lowering(writer)
        backend, skipped = _backend(tools, Target.parse(target), thorough)
        stages = [*lowering, *backend]
        alone = len(configs) == 1
        module = Module({0: writer.function(configs[0])}) if alone else writer.module(dict(enumerate(configs)))
        passages = run_chain(tools, stages, module)
        commands = [shell_command(stages[:count]) for count in range(1, len(stages) + 1)]
        calls = cache(lambda body, parameters: find_call(f"\n{body}", parameters))
        opcodes = cache(lambda assembly: tuple(dict.fromkeys(_OPCODE.findall(assembly))))

        def trace(passage: Passage, config: Config) -> Trace:
            ir, *assembly = passage.outputs[len(lowering) - 1 :] or [""]
            call = calls(ir.partition("\n")[2], writer.parameters(config))
            return Trace(
                command=commands[len(passage.outputs) if passage.failure else len(lowering) - 1],
                failure=passage.failure,
                instruction=call.instruction,
                operands=call.operands,
                assembly=opcodes(assembly[0]) if assembly else (),
                assembly_command=commands[len(lowering)] if assembly else "",
                skipped="" if passage.failure else skipped,
                line=call.line if alone else "",
            )

        return [trace(passages[i], config) if i in passages else None for i, config in enumerate(configs)]

    def _lowering(self, writer: Writer) -> list[Stage]:
        definition = writer.model.definition
        translate = Translate("mlir-translate", ("--mlir-to-llvmir",), definition.name)
        if self.passes:
            return [Passes("mlir-opt", self.passes, definition.name, must_remove=True), translate]
        if "BasicPtxBuilderInterface" in definition.traits:
            return [
                Passes("mlir-opt", ("--convert-nvvm-to-llvm",), definition.name, must_remove=False),
                translate,
            ]
        return [translate]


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
    gpu = tools.once(("ptxas", target), lambda: _gpu_for(tools, target))
    if gpu is None:
        return [select], f"ptxas is too old for {target.sm} with {target.ptx}"
    return [select, Assemble.at(target, gpu, generate=thorough)], ""


def _llc_features(tools: Toolchain) -> frozenset[str]:
    def ask() -> frozenset[str]:
        if tools.find("llc") is None:
            return frozenset()
        done = tools.run("llc", [_TRIPLE, "-mattr=help"])
        features = frozenset(re.findall(r"^\s+(sm_\w+|ptx\d+)\s", done.stderr + done.stdout, re.MULTILINE))
        if not features and not re.search(r"unable to get target|No available targets|invalid target", done.stderr):
            raise tools.broken("llc", "list its NVPTX targets", done)
        return features

    return tools.once("nvptx features", ask)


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


DIALECT_FILES = {
    "nvvm": ("mlir/Dialect/LLVMIR/NVVMOps.td",),
    "nvgpu": ("mlir/Dialect/NVGPU/IR/NVGPUOps.td", "mlir/Dialect/NVGPU/IR/NVGPU.td"),
}
PIPELINES = {
    "nvvm": Nvptx(LLVM_FUNCTION),
    "nvgpu": Nvptx(
        BUILTIN_FUNCTION,
        passes=("--convert-nvgpu-to-nvvm", "--convert-func-to-llvm", "--reconcile-unrealized-casts"),
    ),
}
