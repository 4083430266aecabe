"""From the SPIR-V dialect to a binary, which is validated, decoded and read back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import indent

from formal.backends.base import Depth, Pipeline, digest
from formal.backends.filecheck import literal
from formal.backends.spirv.packs import functions_in, run_packed
from formal.backends.spirv.stages import BYTES, Deserialize, Serialize, Validate, empty_binary
from formal.backends.spirv.tools import spirv_grammar
from formal.execute.scheduler import Job, PipelineRun
from formal.execute.stages import Stage, shell_command
from formal.facts import Entry, Failure, Target, Trace
from formal.ir.signature import Parameter
from formal.ir.spirv_binary import decode
from formal.ir.spirv_grammar import Grammar
from formal.ir.spirv_text import SpirvOp, operand_names, spirv_ops
from formal.logic.terms import Config
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import Frame, Writer

_CAPABILITIES = ("Shader", "Linkage", "VulkanMemoryModel", "VariablePointers")
# What a function's text calls for besides. Only a release that knows a type's capabilities accepts the type.
_NEEDS = {
    r"i8\b": (("Int8",), ()),
    r"i16\b": (("Int16",), ()),
    r"i64\b": (("Int64",), ()),
    r"(?<!b)f16\b": (("Float16",), ()),
    r"f64\b": (("Float64",), ()),
    r"!spirv\.coopmatrix": (("CooperativeMatrixKHR",), ("SPV_KHR_cooperative_matrix",)),
    r"!spirv\.NV\.coopmatrix": (("CooperativeMatrixNV",), ("SPV_NV_cooperative_matrix",)),
    r"bf16\b": (("BFloat16TypeKHR",), ("SPV_KHR_bfloat16",)),
    r"!spirv\.coopmatrix<\S*bf16\b": (("BFloat16CooperativeMatrixKHR",), ()),
}
# The newest of those, in the binary's terms: a validator that takes this module knows them all.
_NEWEST = empty_binary(6022, 5116, 5118, extensions=("SPV_KHR_cooperative_matrix", "SPV_KHR_bfloat16"))
_UNDECLARED = re.compile(r"requires .*(?:capabilit|extension)|capability (?:must|is required)", re.IGNORECASE)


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
    frame = Procedure("spirv.func", "spirv.Return", "spirv.Constant {value} : {type}", suffix=' "None"')
    table_name = "spirv"
    one_probe_a_file = True

    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        return _grammar(tools).table()

    def input_file(self, writer: Writer, config: Config) -> str:
        return _module(writer.function(config))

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


def _requirements(text: str) -> str:
    """The version, capabilities and extensions for a module that holds the text."""
    needs = [need for pattern, need in _NEEDS.items() if re.search(pattern, text)]
    capabilities = [*_CAPABILITIES, *(name for names, _ in needs for name in names)]
    extensions = [name for _, names in needs for name in names]
    # Older releases cannot read 1.6 back.
    return f"#spirv.vce<v1.5, [{', '.join(capabilities)}], [{', '.join(extensions)}]>"


def _module(function: str) -> str:
    return f"spirv.module Logical Vulkan requires {_requirements(function)} {{\n{indent(function, '  ')}}}\n"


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
