"""One tool of a pipeline, and the answer that it gives for a case."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from formal.execute.diagnostics import crash
from formal.facts import Failure, StageName
from formal.ir.units import Unit
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain


class Result(NamedTuple):
    outcome: Literal["passed", "refused", "crashed", "not-run"]
    output: Unit | None = None
    failure: Failure | None = None
    # It crashed the tool once, and then did not.
    flaky: bool = False
    # All its diagnostics, with lines counted from its first, from a stage that keeps them.
    said: str = ""

    @property
    def is_fatal(self) -> bool:
        """Whether it ends the tool's process, and so costs one."""
        return self.failure is not None and self.failure.kind in ("crash", "cannot-select")


PASSED, NOT_RUN = Result("passed"), Result("not-run")


def failed(failure: Failure) -> Result:
    return Result("crashed" if failure.kind == "crash" else "refused", failure=failure)


@dataclass(frozen=True)
class Stage(ABC):
    """A tool with its arguments. Cases of any op that need an equal stage share its runs."""

    tool: str
    arguments: tuple[str, ...]

    name: ClassVar[StageName]
    batch_size: ClassVar[int] = 512
    # The size of a batch just after a failure, when another is likely.
    smallest_retry: ClassVar[int] = 32
    # An input that a working tool always takes.
    trivial: ClassVar[Unit] = Unit("")

    @abstractmethod
    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        """The answers that one process gives, by position. The runner tries again with the rest.

        With `isolate`, failures are likely, and a slower run that tells more of them pays.
        A single unit must get an answer, which may be a crash.
        """

    def alone(self, tools: Toolchain, unit: Unit) -> Result:
        """The answer in a process of its own, just as a reproducer gets it."""
        return self.attempt(tools, [unit], True)[0]

    def require_working(self, tools: Toolchain) -> None:
        """A tool that fails on anything must not pass for a finding."""
        tools.require(self.tool, self.arguments, self.trivial.file(), "process an empty module")

    def unexplained(self, tools: Toolchain, done: Completed, units: Sequence[Unit]) -> dict[int, Result]:
        """The answers of a run that failed and named no case."""
        if done.hung:
            self.require_working(tools)
        if len(units) > 1:
            return {}
        if not done.crashed:
            raise tools.broken(self.tool, "process a probe", done)
        return {0: failed(crash(self.tool, self.name, done))}

    def passed(self, tools: Toolchain, done: Completed, outputs: dict[int, Unit], count: int) -> dict[int, Result]:
        """The answers of a run that succeeded."""
        if outputs.keys() != set(range(count)):
            raise tools.broken(self.tool, f"print its result for {count} functions", done)
        return {index: Result("passed", output) for index, output in outputs.items()}


def shell_command(stages: Sequence[Stage]) -> str:
    """The stages as a pipeline over the file `%s`."""
    first, *rest = (shlex.join([stage.tool, *stage.arguments]) for stage in stages)
    return " | ".join([f"{first} %s", *rest])
