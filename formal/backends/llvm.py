"""What the pipelines that go through LLVM IR and `llc` share."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from formal.backends.base import Depth, Pipeline, digest
from formal.backends.filecheck import steps_to
from formal.backends.routes import Route, TargetSearch
from formal.execute.mlir import MlirStage
from formal.execute.scheduler import Job, PipelineRun, gather
from formal.execute.stages import Stage
from formal.facts import Effect, Failure, OpDefinition, PathName, Target, Trace
from formal.ir.llvm_dataflow import llvm_code
from formal.ir.llvm_ir import effects_of, find_call
from formal.ir.units import Unit
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

# What lowers the ops of the core dialects that a GPU dialect's own pass leaves behind.
CORE_PASSES = (
    "--convert-vector-to-llvm",
    "--convert-arith-to-llvm",
    "--finalize-memref-to-llvm",
    "--convert-func-to-llvm",
    "--reconcile-unrealized-casts",
)
SIMPLIFY = ("--canonicalize", "--cse")
_CAUSED_BY_THE_PROBE = re.compile(
    r"unrealized_conversion_cast|LLVMTranslationDialectInterface|not found for custom op|unregistered dialect"
    r"|illegal VGPR to SGPR copy"
)
# The numbers of attribute groups and metadata, which differ from one module to another.
_LABELS = re.compile(r"(?: #\d+|, ![\w.]+ !\d+)+$")
# A pass numbers the globals that it adds to a module, from the second on.
_NUMBERED_GLOBAL = re.compile(r"(@__\w+)_\d+\b")
# A lowering that reads out of bounds may emit one of its own heap or stack addresses, which differs in each run.
_ADDRESS = re.compile(r" (?:9[34]|139|140)\d{12}\b")


class LlvmPipeline(Pipeline):
    takes_unmodelled_ops = True

    @abstractmethod
    def lowering(self, tools: Toolchain, op: OpDefinition, target: Target | None) -> tuple[Stage, ...]:
        """The stages down to LLVM IR."""

    @abstractmethod
    def backend(self, tools: Toolchain, target: Target, thorough: bool) -> tuple[tuple[Stage, ...], str]:
        """The stages after LLVM IR that the toolchain has for a target, and why any is missing."""

    def must_remove(self, op: OpDefinition) -> bool:
        """Whether the passes have to get rid of the op, since translation cannot take it."""
        return True

    def depends_on_target(self, failure: Failure) -> bool:
        """Whether another target might take what failed in this way."""
        if failure.stage in ("lower", "translate"):
            return self.lowers_for_a_target and failure.kind != "crash"
        return True

    def may_be_too_new(self, failure: Failure) -> bool:
        """Whether a later release of the assembler might take what failed in this way."""
        return False

    def is_caused_by_the_probe(self, failure: Failure) -> bool:
        return _CAUSED_BY_THE_PROBE.search(failure.message) is not None

    def readable(self, ir: str) -> str:
        """A function, with its inline assembly in the form that the reader of calls takes."""
        return ir

    def lacks_fences(self, ir: str) -> bool:
        """Whether a function has a barrier that should order memory accesses, and does not."""
        return False

    def proves_operands(self, model: Model) -> bool:
        return model.computes is not None

    def opcodes(self, assembly: str) -> list[str]:
        return []

    async def compile(
        self, job: Job, writer: Writer, configs: Sequence[Config], targets: Sequence[Target], depth: Depth
    ) -> list[Trace | None]:
        op, tools = writer.model.definition, job.tools
        routes = [Route(t, self.lowering(tools, op, t), *self.backend(tools, t, depth == "thorough")) for t in targets]
        search = TargetSearch(job, list(map(writer.unit, configs)), routes, self, op.name * self.must_remove(op))
        await search.run(configs)
        read = _Reader(self, writer, depth)
        return [(found := search.outcome(index)) and read(config, *found) for index, config in enumerate(configs)]

    def paths(self, tools: Toolchain, op: OpDefinition, target: Target | None) -> dict[PathName, tuple[Stage, ...]]:
        """The other ways down to LLVM IR."""
        # Generic form keeps a custom printer's faults out of it.
        simplify = MlirStage(self.verifier, (*SIMPLIFY, "--mlir-print-op-generic", "--mlir-print-local-scope"))
        return {"canonicalized": (simplify, *self.lowering(tools, op, target))}

    async def other_paths(self, job: Job, writer: Writer, traces: Mapping[Config, Trace]) -> dict[Config, list[Trace]]:
        read, found = _Reader(self, writer, "bulk", keeps_code=False), defaultdict(list)
        alike: dict[tuple[PathName, tuple[Stage, ...]], list[Config]] = defaultdict(list)
        for config, trace in traces.items():
            for path, stages in self.paths(job.tools, writer.model.definition, trace.target).items():
                alike[path, stages].append(config)
        runs = await gather(job.run_all(stages, list(map(writer.unit, alike[path, stages]))) for path, stages in alike)
        for ((path, stages), configs), own in zip(alike.items(), runs, strict=True):
            route = Route(Target(""), stages, (), "")
            for config, ran in zip(configs, own, strict=True):
                if ran:
                    found[config].append(replace(read(config, route, ran), path=path, target=traces[config].target))
        return found

    async def steps(
        self, job: Job, writer: Writer, configs: Sequence[Config], target: Target | None
    ) -> dict[Config, tuple[str, ...]]:
        model, found = writer.model, {}
        stages = self.lowering(job.tools, model.definition, target)
        for config, ran in zip(configs, await job.run_all(stages, list(map(writer.unit, configs))), strict=True):
            ir = ran.outputs[-1].text if ran and not ran.failure else ""
            found[config] = steps_to(find_call(ir, writer.parameters(config), _likeliest(model, config)).line, ir)
        return {config: steps for config, steps in found.items() if len(steps) > 1}


def _likeliest(model: Model, config: Config) -> tuple[str, ...]:
    """An op with formulas may become several instructions, of which its map names one."""
    return tuple(form.instruction for form in model.lowerings(config)) if model.computes else ()


class _Reader:
    """Reads what one op was compiled to. Many configurations have the same output."""

    def __init__(self, pipeline: LlvmPipeline, writer: Writer, depth: Depth, keeps_code: bool = True) -> None:
        self._pipeline, self._writer, self._depth, self._keeps_code = pipeline, writer, depth, keeps_code
        self._call = cache(lambda ir, *context: find_call(f"\n{ir.partition(chr(10))[2]}", *context))
        self._code = cache(llvm_code)
        self._opcodes = cache(lambda assembly: tuple(dict.fromkeys(pipeline.opcodes(assembly))))

    def __call__(self, config: Config, route: Route, ran: PipelineRun, finished: bool = True) -> Trace:
        lowered = len(route.lowering)
        output, *assembly = ran.outputs[lowered - 1 :] or [Unit("")]
        ir = _ADDRESS.sub(" ADDRESS", output.text) if self._pipeline.lowers_for_a_target else output.text
        model, parameters = self._writer.model, self._writer.parameters(config)
        readable = self._pipeline.readable(ir)
        call = self._call(readable, parameters, _likeliest(model, config))
        has_code = self._keeps_code and ir and model.computes and not model.broken(config)
        line = _LABELS.sub("", call.line) if call.line[-1:].isdigit() else call.line
        unfenced: tuple[Effect, ...] = ("unfenced",) if self._pipeline.lacks_fences(ir) else ()
        return Trace(
            command=route.commands[len(ran.outputs) if ran.failure else lowered - 1],
            failure=ran.failure,
            instruction=call.instruction,
            operands=None if model.computes else call.operands,
            code=self._code(readable, parameters, output.declarations) if has_code else "",
            assembly=self._opcodes(assembly[0].text) if assembly else (),
            assembly_command=route.commands[lowered] if assembly else "",
            skipped=route.skipped if finished and not ran.failure else "",
            line=_NUMBERED_GLOBAL.sub(r"\1", line) if "@__" in line else line,
            target=route.target,
            unfinished=not finished,
            digest=digest(ir) if ir and self._depth != "bulk" else "",
            arguments=call.arguments,
            effects=effects_of(call.instruction, call.line[len(line) :], output.declarations) + unfenced
            if line[:4] == "call"
            else None,
        )
