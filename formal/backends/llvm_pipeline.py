"""What the pipelines that go through LLVM IR and `llc` share."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from formal.backends.any_target import Route, follow_on_any_target
from formal.backends.base import Pipeline
from formal.backends.filecheck import steps_to
from formal.execute.chains import Passage, run_chain
from formal.execute.stages import Stage, shell_command
from formal.facts import Failure, Trace
from formal.ir.llvm_ir import find_call
from formal.lang.derivation import is_derived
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


class LlvmPipeline(Pipeline):
    """Such a pipeline also takes ops with no model. For those, an empty target stands for any that has the op."""

    @abstractmethod
    def lowering(self, writer: Writer, target: str) -> list[Stage]:
        """The stages down to LLVM IR."""

    @abstractmethod
    def backend(self, tools: Toolchain, target: str, thorough: bool) -> tuple[list[Stage], str]:
        """The stages after LLVM IR that the toolchain has for a target, and why any is missing."""

    @abstractmethod
    def targets(self, tools: Toolchain) -> list[str]:
        """Targets that between them have every instruction, the likeliest first."""

    def lowering_targets(self, tools: Toolchain, writer: Writer) -> list[str]:
        """The targets, if the lowering differs between them; else none."""
        targets = self.targets(tools)
        return targets if len({tuple(self.lowering(writer, target)) for target in targets}) > 1 else []

    def depends_on_target(self, failure: Failure) -> bool:
        """Whether another target might take what the back end refused in this way."""
        return True

    def opcodes(self, assembly: str) -> list[str]:
        return []

    def follow(
        self, tools: Toolchain, writer: Writer, configs: Sequence[Config], target: str, thorough: bool
    ) -> list[Trace | None]:
        if is_derived(writer.model):
            return follow_on_any_target(writer, configs, tools, self._routes(tools, writer, target), self._is_final)
        lowering = self.lowering(writer, target)
        backend, skipped = self.backend(tools, target, thorough)
        stages = [*lowering, *backend]
        passages = run_chain(tools, stages, writer.batch(configs))
        commands = [shell_command(stages[:count]) for count in range(1, len(stages) + 1)]
        calls = cache(lambda body, parameters: find_call(f"\n{body}", parameters))
        opcodes = cache(lambda assembly: tuple(dict.fromkeys(self.opcodes(assembly))))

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
                line=call.line if len(configs) == 1 else "",
                arguments=call.arguments,
            )

        return [trace(passages[i], config) if i in passages else None for i, config in enumerate(configs)]

    def steps(self, tools: Toolchain, writer: Writer, configs: Sequence[Config]) -> dict[Config, tuple[str, ...]]:
        groups = defaultdict(list)
        for config in configs:
            groups[tuple(self.lowering(writer, writer.model.floor(config)))].append(config)
        found = {}
        for stages, group in groups.items():
            for index, passage in run_chain(tools, stages, writer.batch(group)).items():
                ir = "" if passage.failure else passage.outputs[-1]
                found[group[index]] = steps_to(find_call(ir, writer.parameters(group[index])).line, ir)
        return {config: steps for config, steps in found.items() if len(steps) > 1}

    def _is_final(self, failure: Failure) -> bool:
        return not self.depends_on_target(failure)

    def _routes(self, tools: Toolchain, writer: Writer, only: str) -> list[Route]:
        routes = []
        for target in [only] if only else self.targets(tools):
            backend, skipped = self.backend(tools, target, False)
            routes.append(Route(target, tuple(self.lowering(writer, target)), tuple(backend), skipped))
        # A target that the assembler lacks would let anything pass.
        return [route for route in routes if len(route.backend) == max(len(other.backend) for other in routes)]
