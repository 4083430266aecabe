"""The questions that a live toolchain and a record both answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Literal

from formal.execute.parsing import Parsed
from formal.facts import Dialect, Entry, Example, Observations, Probe
from formal.generate.effort import Extent
from formal.lang.model import Model
from formal.logic.terms import Config

# Runs a probe again on its own. With True, a crash stands only if it repeats many times.
Replay = Callable[[Probe, bool], Probe]


class Source(ABC):
    kind: Literal["live", "record"]
    version: str
    # Where it is, for people.
    place: str
    # How many ops are worth working on at once. With no tool to wait for, only Z3 runs beside Python.
    jobs: int = 2
    # The dialects that the user added. With no op named, these are checked.
    own_dialects: tuple[str, ...] = ()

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
    def probe(self, model: Model, config: Config) -> Probe | None:
        """What the toolchain does with one configuration, if that is known."""

    @abstractmethod
    def spelled(self, model: Model, probes: Sequence[Probe]) -> Sequence[Probe]:
        """The probes, each with its spelling where that is known."""

    @abstractmethod
    def parse(self, text: str) -> Parsed:
        """The ops in a user's MLIR file."""

    @abstractmethod
    def vouch(self) -> None:
        """Raise unless each tool that has failed on a probe still works."""

    @abstractmethod
    def observe(self, model: Model, extent: Extent) -> tuple[Observations | None, Replay | None]:
        """What the toolchain does with an op, if that is known; and a way to replay a probe, if there is one."""
