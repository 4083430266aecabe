"""From the SPIR-V dialect to a binary, which is validated, decoded and read back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import indent

from msgspec.structs import replace

from formal.backends.base import Depth, Pipeline, digest
from formal.backends.filecheck import literal
from formal.backends.spirv.packs import functions_in, run_packed
from formal.backends.spirv.stages import BYTES, Deserialize, Serialize, Validate, empty_binary
from formal.backends.spirv.tools import spirv_grammar
from formal.execute.mlir import Parse
from formal.execute.scheduler import Job, PipelineRun
from formal.execute.stages import Stage, shell_command
from formal.facts import Entry, Failure, PathName, Target, Trace
from formal.ir.signature import Parameter
from formal.ir.spirv_binary import decode
from formal.ir.spirv_grammar import Grammar
from formal.ir.spirv_text import SpirvOp, operand_names, spirv_ops
from formal.ir.units import NAME, Unit
from formal.logic.terms import Config
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import Frame, Writer

_CAPABILITIES = ("Shader", "Linkage", "VulkanMemoryModel", "VariablePointers")
# Capabilities and extensions.
_Need = tuple[tuple[str, ...], tuple[str, ...]]
_PHYSICAL = "PhysicalStorageBuffer>"
_ALIASED = " {spirv.decoration = #spirv.decoration<Aliased>}"
# With no Linkage among the deduced capabilities, a module needs one.
_ENTRY_POINT = """\
spirv.func @main() "None" { spirv.Return }
spirv.EntryPoint "GLCompute" @main
spirv.ExecutionMode @main "LocalSize", 32, 1, 1
"""
# What a function's text calls for besides. Only a release that knows a type's capabilities accepts the type.
_NEEDS: dict[str, _Need] = {
    r"i8\b": (("Int8",), ()),
    r"i16\b": (("Int16",), ()),
    r"i64\b": (("Int64",), ()),
    r"(?<!b)f16\b": (("Float16",), ()),
    r"f64\b": (("Float64",), ()),
    r"!spirv\.coopmatrix": (("CooperativeMatrixKHR",), ("SPV_KHR_cooperative_matrix",)),
    r"!spirv\.NV\.coopmatrix": (("CooperativeMatrixNV",), ("SPV_NV_cooperative_matrix",)),
    _PHYSICAL: (("PhysicalStorageBufferAddresses",), ("SPV_KHR_physical_storage_buffer",)),
    r"bf16\b": (("BFloat16TypeKHR",), ("SPV_KHR_bfloat16",)),
    r"!spirv\.coopmatrix<\S*bf16\b": (("BFloat16CooperativeMatrixKHR",), ()),
}
# What the pass that deduces requirements may ask of the target besides.
_STORAGE = (
    ("UniformAndStorageBuffer8BitAccess", "StorageUniform16", "StoragePushConstant8", "StoragePushConstant16"),
    tuple(
        f"SPV_KHR_{name}"
        for name in ("8bit_storage", "16bit_storage", "vulkan_memory_model", "storage_buffer_storage_class")
    ),
)
# The newest of those, in the binary's terms: a validator that takes this module knows them all.
_NEWEST = empty_binary(6022, 5116, 5118, extensions=("SPV_KHR_cooperative_matrix", "SPV_KHR_bfloat16"))
_UNDECLARED = re.compile(
    r"requires .*(?:capabilit|extension)|capability (?:must|is required)|be declared", re.IGNORECASE
)


@dataclass(frozen=True)
class Procedure(Frame):
    """A function that returns nothing: these tools drop no op as unused, and not every type can be returned."""

    suffix: str = ""

    def wrap(self, name: str, parameters: str, body: Sequence[str], results: Mapping[str, str]) -> list[str]:
        return [
            f"{self.function} @{name}({parameters}){self.suffix} {{",
            *(f"  {s}" for s in (*body, self.return_)),
            "}",
        ]


class Spirv(Pipeline):
    frame = Procedure(
        "spirv.func",
        "spirv.Return",
        "spirv.Constant {value} : {type}",
        parameter_attributes=lambda text: _ALIASED if _PHYSICAL in text else "",
        suffix=' "None"',
    )
    table_name = "spirv"
    one_probe_a_file = True

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        return _grammar(tools).table()

    def input_file(self, writer: Writer, config: Config, path: PathName = "") -> str:
        return _module(writer.function(config), is_deduced=path == "deduced")

    async def other_paths(self, job: Job, writer: Writer, traces: Mapping[Config, Trace]) -> dict[Config, list[Trace]]:
        stages = [Parse("mlir-opt", ("--no-implicit-module", "--spirv-update-vce")), Serialize(), Validate()]
        configs = [config for config, trace in traces.items() if not trace.skipped]
        runs = await job.run_all(stages, [Unit(_module(writer.function(c, NAME), is_deduced=True)) for c in configs])
        return {
            config: [Trace(shell_command(stages[: len(ran.outputs) + 1]), _as_one_fault(ran.failure), path="deduced")]
            for config, ran in zip(configs, runs, strict=True)
            # The pass may ask for more than the target has.
            if ran and (ran.outputs or (ran.failure and ran.failure.kind == "crash"))
        }

    def patterns(self, writer: Writer, config: Config, trace: Trace | None) -> list[str]:
        """For the disassembly: a name for each parameter, and then the instruction."""
        expected, parameters = writer.model.expected(config), writer.parameters(config)
        types = {result.name for result in writer.model.results} | {a.name for a in writer.model.attributes}
        text, in_mask = literal(expected.instruction), False
        for operand in expected.operands:
            if own := [f" [[{p.name[1:]}]]" for p in parameters if p.operand == operand]:
                text += "".join(own)
            elif operand in types:
                text += " {{%[^ ]+}}"
            elif operand.isdecimal():
                boolean = "false" if operand == "0" else "true"
                text += f" {operand}" if in_mask else f" {{{{%([a-z]+_{operand}|{boolean})}}}}"
            else:
                text, in_mask = f"{text}{'|' if in_mask else ' '}{literal(operand)}", True
        return [*(f"[[{p.name[1:]}:%[0-9]+]] = OpFunctionParameter" for p in parameters), text + "{{( None)?$}}"]

    def validations(self, trace: Trace) -> list[str]:
        return [shell_command([Serialize(), Validate()])]

    async def compile(
        self, job: Job, writer: Writer, configs: Sequence[Config], targets: Sequence[Target], depth: Depth
    ) -> list[Trace | None]:
        tools, model, thorough = job.tools, writer.model, depth == "thorough"
        validates = tools.once("spirv-val is recent", lambda: _validator_is_recent(tools))
        stages = [Serialize(), *[Validate()] * validates, *[Deserialize()] * thorough]
        functions = list(map(writer.function, configs))
        listing = f"{shell_command(stages[:1])} | spirv-dis -"
        traces: list[Trace | None] = [None] * len(configs)
        for pack, ran in await run_packed(job, stages, functions, _module, share=not thorough):
            binary = ran.outputs[0].text.encode(BYTES) if ran.outputs else b""
            decoded = dict(zip(pack, decode(_grammar(tools), binary), strict=False))
            read_back = {} if ran.failure or not thorough else functions_in(pack, ran.outputs[-1].text)
            for index in pack:
                config, written = configs[index], spirv_ops(functions[index])[-1]
                failure, command = _failure(stages, ran, written, read_back.get(index, ""))
                skipped = "" if validates else "spirv-val is too old for cooperative matrices of bf16"
                if failure and failure.kind == "illegal-spirv" and _UNDECLARED.search(failure.message):
                    failure, skipped = None, f"the module around {model.name} lacks a capability that it needs"
                opcode, numbered = decoded.get(index, ("", []))
                operands = _named(numbered, writer.parameters(config), _named_types(writer, written))
                # Disassembling costs a process, which is spent only on a line that a finding may show.
                is_shown = (
                    thorough and not failure and (model.broken(config) or operands != model.expected(config).operands)
                )
                traces[index] = Trace(
                    command=command if failure else listing,
                    failure=failure,
                    instruction=opcode,
                    operands=operands,
                    skipped=skipped,
                    line=_disassembled(tools, binary, opcode) if is_shown else "",
                    digest=digest(ran.outputs[0].text) if thorough and binary else "",
                )
        return traces


def _requirements(text: str, version: str = "1.5", *more: _Need) -> str:
    """Those of a module that holds the text. Older releases cannot read version 1.6 back."""
    needs = [*(need for pattern, need in _NEEDS.items() if re.search(pattern, text)), *more]
    capabilities = [*_CAPABILITIES, *(name for names, _ in needs for name in names)]
    extensions = [name for _, names in needs for name in names]
    return f"#spirv.vce<v{version}, [{', '.join(capabilities)}], [{', '.join(extensions)}]>"


def _module(function: str, is_deduced: bool = False) -> str:
    """If `is_deduced`, the requirements are only what the target has, and a pass is to work out those of the module."""
    addressing, needs = "PhysicalStorageBuffer64" if _PHYSICAL in function else "Logical", _requirements(function)
    if is_deduced:
        function, needs = function + _ENTRY_POINT, _requirements(function, "1.6", _STORAGE)
        needs = f"attributes {{spirv.target_env = #spirv.target_env<{needs}, #spirv.resource_limits<>>}}"
    return f"spirv.module {addressing} Vulkan {'requires ' * (not is_deduced)}{needs} {{\n{indent(function, '  ')}}}\n"


def _as_one_fault(failure: Failure | None) -> Failure | None:
    """The validator has other words for each capability that is missing."""
    is_undeclared = failure and _UNDECLARED.search(failure.message)
    return (
        replace(failure, message=f"a requirement is missing; {failure.message}")
        if failure and is_undeclared
        else failure
    )


def _failure(stages: Sequence[Stage], ran: PipelineRun, written: SpirvOp, read_back: str) -> tuple[Failure | None, str]:
    """What went wrong, if anything did, and the command that shows it."""
    if ran.failure:
        failed = stages[len(ran.outputs)]
        return ran.failure, shell_command([stages[0], failed] if ran.outputs else [failed])
    if not isinstance(stages[-1], Deserialize):
        return None, ""
    read = spirv_ops(read_back)[-1:]
    facts = read[0].facts if read else []
    if facts == written.facts:
        return None, ""
    lost = ", ".join(fact for fact in written.facts if fact not in facts) or "nothing"
    gained = ", ".join(fact for fact in facts if fact not in written.facts) or "nothing"
    message = f"its binary reads back with {gained} in place of {lost}"
    return Failure("wrong-output", message, read[0].line if read else "", "read-back"), shell_command(
        [stages[0], stages[-1]]
    )


def _named(operands: Sequence[int | str], parameters: Sequence[Parameter], types: Mapping[str, str]) -> tuple[str, ...]:
    given = dict(enumerate(parameters))
    return operand_names(
        [types.get(o, o) if isinstance(o, str) else given.get(o, "a further parameter") for o in operands]
    )


def _named_types(writer: Writer, written: SpirvOp) -> dict[str, str]:
    """The types that an instruction may have as operands: the results', and those in attributes."""
    attributes = {text: name for name, text in written.attributes.items() if text.startswith("!")}
    return attributes | {text: result.name for result, text in zip(writer.model.results, written.outputs, strict=False)}


def _disassembled(tools: Toolchain, binary: bytes, opcode: str) -> str:
    lines = tools.run("spirv-dis", ["-"], binary).stdout.splitlines()
    return next((line.strip() for line in reversed(lines) if opcode in line.split()), "")


def _grammar(tools: Toolchain) -> Grammar:
    return tools.once("spirv grammar", lambda: Grammar(spirv_grammar(tools.installation)))


def _validator_is_recent(tools: Toolchain) -> bool:
    """False for a working validator that would refuse the wrapper module, or cannot take a folder."""
    stage, valid = Validate(), empty_binary()

    def validated(*binaries: str) -> Completed:
        return stage.run(tools, binaries)

    stage.require_working(tools)
    # Without its last instruction, the module has no memory model.
    if (done := validated(valid[:-12])).status == 0 or "error: " not in done.stderr:
        raise tools.broken(stage.tool, "refuse a module that is cut off", done)
    return validated(_NEWEST, valid).status == 0


SERVES = {"SPIRV": {"spirv", "gpu"}}
DIALECT_FILES = {"spirv": ("mlir/Dialect/SPIRV/IR/SPIRVOps.td",)}
PIPELINES = {"spirv": Spirv()}
