"""The tools of one LLVM installation, by name."""

import re
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from formal.errors import FormalError, ToolError
from formal.toolchain.locate import Installation, outside_tool
from formal.toolchain.process import Completed, Runner, Setting

T = TypeVar("T")

# Finds a tool that is not LLVM's.
Locator: TypeAlias = Callable[[str, Installation], Path | None]
# No working tool needs longer to print its version.
_GREETING_TIMEOUT = 15.0
_TRIES = 4
_VERSION = re.compile(r"\b[Vv](\d+(?:\.\d+)+)")


class Once:
    """Computes each answer once, however many threads ask."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = compute()
                except FormalError as error:
                    self._answers[key] = error
        answer: T = self._answers[key]
        if isinstance(answer, FormalError):
            raise answer
        return answer


class Toolchain:
    def __init__(self, installation: Installation, runner: Runner, outside: Mapping[str, Locator]) -> None:
        self.installation, self.runner = installation, runner
        self._outside: dict[str, Locator] = {"sed": outside_tool, **outside}
        self.once = Once()
        self._checks: dict[str, Callable[[], None]] = {}

    def find(self, tool: str) -> Path | None:
        locate = self._outside.get(tool, lambda name, where: where.tool(name))
        return self.once(("path", tool), lambda: locate(tool, self.installation))

    def run(self, tool: str, arguments: Sequence[str], text: str | bytes = "") -> Completed:
        """The first run that does not crash, or else the last. A hang takes too long to repeat."""
        for _ in range(_TRIES):
            done = self.attempt(tool, arguments, text)
            if done.hung or not done.crashed:
                break
        return done

    def require(self, tool: str, arguments: Sequence[str], text: str | bytes, task: str) -> None:
        if (done := self.run(tool, arguments, text)).status != 0:
            raise self.broken(tool, task, done)

    def attempt(
        self, tool: str, arguments: Sequence[str], text: str | bytes = "", setting: Setting = "fast"
    ) -> Completed:
        """A single run, for a caller that looks into a crash by itself."""
        path = self.find(tool)
        if path is None:
            raise ToolError(f"there is no {tool} in {self.installation.directory}")
        return self.runner.run(path, arguments, text, setting)

    def check_once(self, tool: str, check: Callable[[], None]) -> None:
        """A tool that fails on anything must not pass for a finding. `check` raises if it fails on a trivial input."""
        self._checks[tool] = check
        self.once(("works", tool), check)

    def recheck_tools(self) -> None:
        """Check each tool that has failed so far, since it may have stopped working half-way."""
        for check in list(self._checks.values()):
            check()

    def broken(self, tool: str, task: str, done: Completed) -> ToolError:
        return ToolError(f"{self.find(tool)} does not work: asked to {task}, {done.complaint()}")

    @property
    def version(self) -> str:
        return self._greeting[1]

    def outside_version(self, tool: str) -> str:
        """Empty for one of LLVM's own tools, and for one that does not say."""
        if tool not in self._outside or tool == "sed" or self.find(tool) is None:
            return ""
        found = self.once(("version", tool), lambda: _VERSION.search(self.attempt(tool, ["--version"]).stdout))
        return found[1] if found else ""

    @property
    def has_assertions(self) -> bool:
        return "with assertions" in self._greeting.string

    @cached_property
    def _greeting(self) -> re.Match[str]:
        patience, self.runner.timeout = self.runner.timeout, min(self.runner.timeout, _GREETING_TIMEOUT)
        done = self.run("mlir-opt", ["--version"])
        self.runner.timeout = patience
        match = re.search(r"LLVM version (\d+\.\d+\S*)", done.stdout)
        if match is None or done.status != 0:
            raise self.broken("mlir-opt", "print its version", done)
        return match
