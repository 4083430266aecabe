"""The stages from the SPIR-V dialect to a binary, through the validator, and back.

Each probe is a module of its own, since `spirv-val` stops at a module's first error. Between the stages a
binary travels as Latin-1 text, one character a byte.
"""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from formal.errors import ToolError
from formal.execute.mlir import MlirStage
from formal.execute.stages import PASSED, Result, Stage, failed
from formal.facts import Failure
from formal.ir.spirv_binary import MAGIC
from formal.ir.units import SEPARATOR, Unit
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain

BYTES = "latin-1"
_ERROR = re.compile(r"error: (.*)")
_REFUSAL = re.compile(r"^error: (?:.*/(\d+)\.spv:|line )?(?:\d+: )? *(.*)", re.MULTILINE)


def empty_binary(*capabilities: int, extensions: tuple[str, ...] = ()) -> str:
    """A module of SPIR-V 1.5 that declares Shader, Linkage, the Vulkan memory model and these, and nothing else."""

    def instruction(opcode: int, operands: bytes) -> bytes:
        return struct.pack("<HH", opcode, 1 + len(operands) // 4) + operands

    parts = [
        MAGIC + struct.pack("<4I", 0x10500, 0, 1, 0),
        *(instruction(17, struct.pack("<I", number)) for number in (1, 5, 5345, *capabilities)),
        *(instruction(10, name.encode() + bytes(4 - len(name) % 4)) for name in extensions),
        instruction(14, struct.pack("<2I", 0, 3)),
    ]
    return b"".join(parts).decode(BYTES)


@dataclass(frozen=True)
class Serialize(MlirStage):
    tool: str = "mlir-translate"
    arguments: tuple[str, ...] = ("--no-implicit-module", "--serialize-spirv")
    name = "translate"
    shares_a_module = False
    trivial = Unit("spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {}\n")

    def read(self, done: Completed) -> dict[int, Unit]:
        # Most releases put a newline between the binaries, none of which ends in one.
        binaries = (MAGIC + binary.rstrip(b"\n") for binary in done.raw.split(MAGIC)[1:])
        return dict(enumerate(Unit(binary.decode(BYTES)) for binary in binaries))

    def read_parts(self, done: Completed, said: Sequence[str]) -> dict[int, Unit]:
        silent = [index for index, part in enumerate(said) if not _ERROR.search(part)]
        binaries = self.read(done)
        return dict(zip(silent, binaries.values(), strict=True)) if len(silent) == len(binaries) else {}

    def answer(self, unit: Unit, output: Unit | None, stderr: str) -> Result | None:
        if error := _ERROR.search(stderr):
            return failed(Failure("not-lowered", error[1].partition(": '")[0], error[0], self.name))
        return output and Result("passed", output)


class _OnBinaries(Stage):
    def require_working(self, tools: Toolchain) -> None:
        tools.require(self.tool, self.arguments, empty_binary().encode(BYTES), "process an empty module")


@dataclass(frozen=True)
class Validate(_OnBinaries):
    """`spirv-val`. It checks a folder in one process."""

    tool: str = "spirv-val"
    arguments: tuple[str, ...] = ("-",)
    name = "assemble"

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        done = self.run(tools, [unit.text for unit in units])
        results = dict.fromkeys(range(len(units)), PASSED)
        refusals = {
            int(n or 0): text.strip() for n, text in reversed(_REFUSAL.findall(done.stderr)) if n or len(units) == 1
        }
        if done.status != 0 and (done.crashed or not refusals):
            return self.unexplained(tools, done, units)
        return results | {i: failed(Failure("illegal-spirv", text, text, self.name)) for i, text in refusals.items()}

    def run(self, tools: Toolchain, binaries: Sequence[str]) -> Completed:
        if len(binaries) == 1:
            return tools.attempt(self.tool, self.arguments, binaries[0].encode(BYTES))
        try:
            with TemporaryDirectory() as folder:
                for index, binary in enumerate(binaries):
                    Path(folder, f"{index}.spv").write_bytes(binary.encode(BYTES))
                return tools.attempt(self.tool, [folder])
        except OSError as error:
            raise ToolError(f"cannot write the binaries for {self.tool}: {error}") from error


@dataclass(frozen=True)
class Deserialize(_OnBinaries):
    tool: str = "mlir-translate"
    arguments: tuple[str, ...] = ("--deserialize-spirv", "--mlir-print-op-generic")
    name = "read-back"

    def attempt(self, tools: Toolchain, units: Sequence[Unit], isolate: bool) -> dict[int, Result]:
        binaries = SEPARATOR.strip().join(unit.text for unit in units).encode(BYTES)
        done = tools.attempt(self.tool, [*self.arguments, *["--split-input-file"] * (len(units) > 1)], binaries)
        if done.status == 0:
            modules = re.split(r'^(?="spirv\.module")', done.stdout, flags=re.MULTILINE)[1:]
            return self.passed(tools, done, dict(enumerate(map(Unit, modules))), len(units))
        # Its errors have no location.
        if len(units) == 1 and not done.crashed and (error := _ERROR.search(done.stderr)):
            return {
                0: failed(Failure("wrong-output", f"its binary cannot be read back ({error[1]})", error[0], self.name))
            }
        return self.unexplained(tools, done, units)
