"""What the engine needs of a pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from formal.backends.filecheck import call_pattern
from formal.facts import Entry, Trace
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import Frame, Writer


def has_verified(trace: Trace | None) -> bool:
    """Whether the op got past the first stage, which verifies it too."""
    return trace is not None and not (trace.failure and trace.failure.kind in ("not-lowered", "crash"))


class Pipeline(ABC):
    frame: Frame
    # The name under which a record keeps the instruction table; pipelines may share one.
    table_name: str
    verifier = "mlir-opt"
    # Whether the tools take only one probe an input.
    one_probe_a_file = False
    # The most configurations to follow at once. LLVM IR spells a long struct out for each of its members.
    batch_size = 320

    @abstractmethod
    def table(self, tools: Toolchain) -> tuple[Entry, ...]:
        """The instructions that the release can emit."""

    @abstractmethod
    def follow(
        self, tools: Toolchain, writer: Writer, configs: Sequence[Config], target: str, thorough: bool
    ) -> list[Trace | None]:
        """What becomes of each accepted configuration; None for those left over after too many failures.

        A single configuration runs exactly as its reproducer does. `thorough` asks for slow stages too.
        """

    def most_capable(self, tools: Toolchain, targets: Sequence[str]) -> str:
        """The target that is least likely to be the cause of a failure."""
        return max(targets)

    def input_file(self, writer: Writer, config: Config) -> str:
        """A whole file that shows one configuration."""
        return writer.function(config)

    def patterns(self, writer: Writer, config: Config, trace: Trace | None) -> list[str]:
        """FileCheck patterns, from the model's map, for what the command of a trace that did not fail prints."""
        name = writer.model.expected(config).instruction
        if trace and self.same_instruction(name, trace.instruction):
            name = trace.instruction
        return [call_pattern(writer, config, name, trace)]

    def steps(self, tools: Toolchain, writer: Writer, configs: Sequence[Config]) -> dict[Config, tuple[str, ...]]:
        """For those that lower, how their instruction's operands are computed, where `patterns` cannot say."""
        return {}

    def validations(self, trace: Trace) -> list[str]:
        """Further commands that a lit test of a legal configuration runs."""
        return []

    def same_instruction(self, expected: str, emitted: str) -> bool:
        return expected == emitted
