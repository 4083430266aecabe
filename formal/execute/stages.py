"""One tool of a pipeline: how it runs on a batch of probes, and how its output and complaints are read."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from formal.facts import Failure
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import Module


@dataclass(frozen=True)
class Stage(ABC):
    """One run of one tool, from standard input to standard output."""

    tool: str
    arguments: tuple[str, ...]

    def run(self, tools: Toolchain, given: Module) -> Completed:
        return tools.attempt(self.tool, self.arguments, given.text)

    @abstractmethod
    def read(self, done: Completed, given: Module) -> Module:
        """The output, split by probe."""

    @abstractmethod
    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        """The probes that the tool's diagnostics name. For a single probe, also a failure that names none."""

    def is_doubtful(self, failure: Failure) -> bool:
        """Whether a failure that was seen in a batch may be another when the probe runs on its own."""
        return False

    def inspect(self, output: str, done: Completed) -> Failure | None:
        """A failure that shows only in one probe's output."""
        return None

    def sift(self, tools: Toolchain, given: Module) -> dict[int, Failure | None] | None:
        """The verdict on each probe that one run gets to, if the tool can carry on after a failure."""
        return None

    @property
    def empty_input(self) -> str:
        """An input that a working tool always takes."""
        return ""


def shell_command(stages: Sequence[Stage]) -> str:
    """The chain as a pipeline over the file `%s`."""
    first, *rest = (shlex.join([stage.tool, *stage.arguments]) for stage in stages)
    return " | ".join([f"{first} %s", *rest])


def split_units(text: str, pattern: re.Pattern[str]) -> Module:
    """Cut a tool's output into the matches of `pattern`, whose first group is a probe's number."""
    matches = list(pattern.finditer(text))
    if not matches:
        return Module({}, text)
    between = [text[a.end() : b.start()] for a, b in pairwise(matches)]
    after = "".join(part for part in between if part.strip()) + text[matches[-1].end() :]
    return Module({int(match[1]): match[0] for match in matches}, text[: matches[0].start()], after)
