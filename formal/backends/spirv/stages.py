"""The stages from the SPIR-V dialect to a binary, through the validator, and back.

Each probe is a module of its own, since `spirv-val` stops at a module's first error. Between the stages a
binary travels as Latin-1 text, one character a byte.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from formal.errors import ToolError
from formal.execute.diagnostics import mlir_errors
from formal.execute.stages import Stage
from formal.facts import Failure
from formal.ir.spirv_binary import MAGIC
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import FUNCTION, SEPARATOR, Module

BYTES = "latin-1"
_NAME = re.compile(rf"{FUNCTION}(\d+)")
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
class PerModule(Stage):
    """An MLIR tool that takes each probe as an input of its own."""

    def run(self, tools: Toolchain, given: Module) -> Completed:
        split = ["--split-input-file"] * (len(given.units) > 1)
        return tools.attempt(self.tool, [*self.arguments, *split], self.input(given))

    def input(self, given: Module) -> str | bytes:
        return self.chunks(given).text

    def errors(self, done: Completed, given: Module) -> dict[int, str]:
        """The first error of each probe. One that has no location can be told only for a single probe."""
        if done.crashed:
            return {}
        if len(given.units) == 1 and (error := _ERROR.search(done.stderr)):
            return {min(given.units): error[1]}
        return mlir_errors(done.stderr, self.chunks(given))

    @staticmethod
    def by_name(outputs: list[str]) -> Module:
        return Module({int(name[1]): output for output in outputs if (name := _NAME.search(output))})

    @staticmethod
    def chunks(given: Module) -> Module:
        first = next(iter(given.units))
        return Module({i: unit if i == first else f"{SEPARATOR}{unit}" for i, unit in given.units.items()})


@dataclass(frozen=True)
class Serialize(PerModule):
    tool: str = "mlir-translate"
    arguments: tuple[str, ...] = ("--no-implicit-module", "--serialize-spirv")

    def read(self, done: Completed, given: Module) -> Module:
        # Most releases put a newline between the binaries, none of which ends in one.
        binaries = done.raw.split(MAGIC)[1:]
        return self.by_name([(MAGIC + binary.rstrip(b"\n")).decode(BYTES) for binary in binaries])

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        return {
            index: Failure("not-lowered", text.partition(": '")[0], f"error: {text}")
            for index, text in self.errors(done, given).items()
        }

    @property
    def empty_input(self) -> str:
        return "spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {}\n"


@dataclass(frozen=True)
class Validate(Stage):
    """`spirv-val`, which passes the binaries on as they are. It checks a folder in one process."""

    tool: str = "spirv-val"
    arguments: tuple[str, ...] = ("-",)

    def run(self, tools: Toolchain, given: Module) -> Completed:
        if len(given.units) == 1:
            return tools.attempt(self.tool, self.arguments, given.text.encode(BYTES))
        try:
            with TemporaryDirectory() as folder:
                for index, binary in given.units.items():
                    Path(folder, f"{index}.spv").write_bytes(binary.encode(BYTES))
                return tools.attempt(self.tool, [folder])
        except OSError as error:
            raise ToolError(f"cannot write the binaries for {self.tool}: {error}") from error

    def read(self, done: Completed, given: Module) -> Module:
        return given

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        failures: dict[int, Failure] = {}
        for number, text in [] if done.crashed else _REFUSAL.findall(done.stderr):
            index = min(given.units) if len(given.units) == 1 else int(number or -1)
            if index in given.units:
                failures.setdefault(index, Failure("illegal-spirv", text.strip(), text.strip()))
        return failures

    @property
    def empty_input(self) -> str:
        return empty_binary()


@dataclass(frozen=True)
class Deserialize(PerModule):
    tool: str = "mlir-translate"
    arguments: tuple[str, ...] = ("--deserialize-spirv", "--mlir-print-op-generic")

    def input(self, given: Module) -> bytes:
        return SEPARATOR.strip().join(given.units.values()).encode(BYTES)

    def read(self, done: Completed, given: Module) -> Module:
        return self.by_name(re.split(r'^(?="spirv\.module")', done.stdout, flags=re.MULTILINE))

    def blame(self, done: Completed, given: Module) -> dict[int, Failure]:
        errors = self.errors(done, given) if len(given.units) == 1 else {}
        return {
            index: Failure("wrong-output", f"its binary cannot be read back ({text})", f"error: {text}")
            for index, text in errors.items()
        }

    @property
    def empty_input(self) -> str:
        return empty_binary()
