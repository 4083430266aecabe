"""`ptxas`. With a virtual architecture it checks the PTX and generates no code, which is far faster."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from formal.execute.stages import PASSED, Result, Stage, failed
from formal.facts import Failure, Target
from formal.ir.units import Batch, Unit
from formal.toolchain.locate import Installation, outside_tool
from formal.toolchain.tools import Toolchain

_ERROR = re.compile(r"^ptxas (?:.*, line (\d+); )?(?:error|fatal) *: (.*)", re.MULTILINE)
# Where it has no name for the instruction, the end of the range is whatever was in memory.
_STRAY_BOUND = re.compile(r"(instruction '\(null\)'.* range \[\d+\.\.).*")
_UNKNOWN_TARGET = re.compile(r"not defined for option|Unsupported \.(version|target)|Unknown arch|does not support")
_HEADER = re.compile(r"^\.version .*\n\.target .*\n\.address_size .*\n", re.MULTILINE)
_PARAMETERS = re.compile(r"\n(?:\t(?:ld|st)\.param.*\n)+")
_EMPTY = ".visible .func f() { ret; }\n"


def cuda_tool(name: str, installation: Installation) -> Path | None:
    """The user's own, else that of the optional extra."""
    packaged = (path for root in sys.path for path in sorted(Path(root).glob(f"nvidia/*/bin/{name}")))
    return outside_tool(name, installation) or next(packaged, None)


TOOLS = {"ptxas": cuda_tool}


def header(target: Target) -> str:
    return f".version {target.version // 10}.{target.version % 10}\n.target {target.chip}\n.address_size 64\n"


def relabelled(code: Unit, target: Target) -> Unit:
    return code._replace(opening=_HEADER.sub(header(target), code.opening, count=1))


def without_parameters(code: Unit) -> Unit:
    """Most of a probe only moves its arguments and results, in words that a newer PTX may have changed."""
    return code if "call" in code.text else code._replace(text=_PARAMETERS.sub("\n", code.text))


@dataclass(frozen=True)
class Assemble(Stage):
    name = "assemble"
    batch_size = 1024

    @staticmethod
    def arguments_for(gpu: str, generate: bool = False) -> tuple[str, ...]:
        return f"-arch={gpu if generate else gpu.replace('sm_', 'compute_')}", "-c", "-o", "/dev/null", "-"

    @property
    def only_checks(self) -> bool:
        return self.arguments[0].startswith("-arch=compute_")

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        batch = Batch(list(map(without_parameters, units)) if self.only_checks else units)
        done = tools.attempt(self.tool, self.arguments, batch.text)
        if done.status == 0:
            return dict.fromkeys(range(len(units)), PASSED)
        locate, errors = batch.locator(), dict[int, list[str]]()
        for line, message in () if done.crashed else _ERROR.findall(done.stderr):
            if (index := locate(int(line or 0)) if len(units) > 1 else 0) is not None:
                errors.setdefault(index, []).append(_STRAY_BOUND.sub(r"\1", message))
        return {i: failed(self.refusal(said)) for i, said in errors.items()} or self.unexplained(tools, done, units)

    def refusal(self, errors: Sequence[str]) -> Failure:
        return Failure("illegal-ptx", errors[0], errors[0], self.name)

    def require_working(self, tools: Toolchain) -> None:
        tools.require(self.tool, self.arguments, header(Target("sm_50", 60)) + _EMPTY, "assemble an empty function")


class Requirements(Assemble):
    """Its refusal holds every error, one a line."""

    def refusal(self, errors: Sequence[str]) -> Failure:
        return super().refusal(["\n".join(errors)])


def listed_gpus(tools: Toolchain) -> list[str]:
    """Those that `ptxas` generates code for."""
    return tools.once("ptxas GPUs", lambda: sorted({*re.findall(r"'(sm_\w+)'", tools.run("ptxas", ["--help"]).stdout)}))


def takes(tools: Toolchain, target: Target, gpu: str) -> bool:
    """Whether `ptxas` assembles the target's PTX for the GPU."""

    def ask() -> bool:
        done = tools.run("ptxas", Assemble.arguments_for(gpu), header(target) + _EMPTY)
        if done.status == 0:
            tools.once("ptxas refuses nonsense", refuses_nonsense)
        elif not _UNKNOWN_TARGET.search(done.stderr):
            raise tools.broken("ptxas", "assemble an empty function", done)
        return done.status == 0

    def refuses_nonsense() -> None:
        done = tools.run("ptxas", Assemble.arguments_for(gpu), header(target) + _EMPTY.replace("ret", "nonsense"))
        if done.status == 0 or not _ERROR.search(done.stderr):
            raise tools.broken("ptxas", "refuse a nonsensical instruction", done)

    return tools.once(("ptxas", target, gpu), ask)
