"""The ways in which a mutant's `llc` misbehaves. It sees no configuration, so each is about one intrinsic."""

import re
import signal
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from formal.toolchain.process import Completed
from mutants.faults import Fault
from mutants.subject import Subject


@dataclass(frozen=True)
class LlcFault(Fault):
    in_lowering = True
    intrinsic: str
    # The one chip on which it shows, if not on all.
    chip: str = field(default="", kw_only=True)

    def callers(self, arguments: Sequence[str], ir: str) -> list[str]:
        """The names of the functions that it shows in."""
        if self.chip and f"-mcpu={self.chip}" not in arguments:
            return []
        functions = re.findall(r"^define [^@]*@(\w+)(.*?)^\}", ir, re.MULTILINE | re.DOTALL)
        return [name for name, body in functions if f"@{self.intrinsic}(" in body]

    @abstractmethod
    def compiled(self, done: Completed, callers: list[str]) -> Completed:
        """What becomes of the real tool's answer."""


@dataclass(frozen=True)
class CannotSelect(LlcFault):
    def describe(self, subject: Subject) -> str:
        return f"cannot select {self.intrinsic}{self.chip and f' for {self.chip}'} in"

    def compiled(self, done: Completed, callers: list[str]) -> Completed:
        said = f"LLVM ERROR: Cannot select: intrinsic %{self.intrinsic}\nRunning pass on function '@{callers[0]}'\n"
        return done if done.status else replace(done, status=-signal.SIGABRT, raw=b"", stderr=said)


@dataclass(frozen=True)
class WrongOpcode(LlcFault):
    """With no `other` opcode, the instruction is left out."""

    opcode: str
    other: str

    def describe(self, subject: Subject) -> str:
        return f"selects {self.other or 'nothing'} for the {self.opcode} of {self.intrinsic} in"

    def compiled(self, done: Completed, callers: list[str]) -> Completed:
        # A PTX instruction may run over several lines, up to its semicolon. In AMD's assembly that starts a comment.
        operands = "" if self.other else "[^;]*;" if self.intrinsic.startswith("llvm.nvvm.") else ".*"
        instruction = re.compile(rf"^\t{re.escape(self.opcode)}(?![\w.:]){operands}", re.MULTILINE)

        def edited(function: re.Match[str]) -> str:
            return instruction.sub(f"\t{self.other}", function[0]) if function[1] in callers else function[0]

        text = re.sub(r"-- Begin function (\w+)\n.*?-- End function", edited, done.stdout, flags=re.DOTALL)
        return replace(done, raw=text.encode())
