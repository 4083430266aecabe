"""The questions that a live toolchain and a record both answer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from formal.backends import SHIPPED_BACKENDS, Backends
from formal.execute.parsing import Parsed
from formal.facts import Dialect, Entry, Example, Observations, Probe
from formal.generate.effort import Extent
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.toolchain.process import Runner, cores


class Source(ABC):
    kind: Literal["live", "record"]
    version: str
    has_assertions: bool
    # Where it is, for people.
    place: str
    # What starts its tools, if it has any.
    runner: Runner | None = None
    backends: Backends = SHIPPED_BACKENDS
    # The dialects that the user added. With no op named, these are checked.
    own_dialects: tuple[str, ...] = ()
    # The checkout of llvm-project that it was built from, if it says.
    tree: Path | None = None

    @property
    def jobs(self) -> int:
        return self.runner.jobs if self.runner else cores()

    @property
    def release(self) -> int:
        return int(self.version.partition(".")[0])

    @abstractmethod
    def dialect(self, name: str) -> Dialect: ...

    @abstractmethod
    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]] | None:
        """The whole examples in each op's description, as `mlir-opt` judges them; None if they were never run."""

    @abstractmethod
    def table(self, pipeline: str) -> tuple[Entry, ...]:
        """The instructions that a pipeline can end in."""

    @abstractmethod
    def chips(self, pipeline: str) -> Collection[str]:
        """Those that a pipeline can compile for."""

    @abstractmethod
    def first_version(self, pipeline: str, chip: str) -> int:
        """The version of the instruction set that brought one of those chips."""

    @abstractmethod
    def observe(self, models: Mapping[Model, Sequence[Probe]], extent: Extent) -> list[Observations | None]:
        """What the toolchain does with each op, if that is known. Each model comes with the reference's probes."""

    @abstractmethod
    def probe(self, model: Model, config: Config) -> Probe | None:
        """What the toolchain does with one configuration, if that is known."""

    def with_printed(self, probes: Mapping[Model, Sequence[Probe]]) -> list[Sequence[Probe]]:
        """The probes, each with its custom assembly where that is known."""
        return list(probes.values())

    @abstractmethod
    def backtrace(self, finding: str, command: str, mlir: str) -> tuple[str, ...]:
        """The innermost functions of the crash with this id and reproducer, if they are known."""

    @abstractmethod
    def version_of(self, tool: str) -> str:
        """Of a tool that is not LLVM's; else empty."""

    @abstractmethod
    def parse(self, text: str) -> Parsed:
        """The ops in a user's MLIR file."""

    def recheck_tools(self) -> None:  # noqa: B027
        """Raise unless each tool that has crashed on a probe still works."""
