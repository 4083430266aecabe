"""What the engine needs of a pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from formal.facts import Entry, Trace
from formal.logic.terms import Config
from formal.tools.toolchain import Toolchain
from formal.writer import Frame, Writer


class Pipeline(ABC):
    frame: Frame
    # The name under which a record keeps the instruction table; pipelines may share one.
    table_name: str
    verifier = "mlir-opt"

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

    def same_instruction(self, expected: str, emitted: str) -> bool:
        return expected == emitted
