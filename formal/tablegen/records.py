"""The records of a `.td` file, from `llvm-tblgen --dump-json`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from formal.errors import ToolError
from formal.files import read_bytes
from formal.toolchain.tools import Toolchain

Record = dict[str, Any]
# The records have no schema, and any `.td` file can give a field another shape than its reader expects.
MISREADINGS = (LookupError, TypeError, ValueError, AttributeError, RecursionError, msgspec.MsgspecError)


class Records:
    """The records of one `.td` file, each decoded when it is first asked for."""

    def __init__(self, tools: Toolchain, files: Sequence[str], edits: Sequence[tuple[str, str]] = ()) -> None:
        """`edits` are patterns in the file, each with its replacement."""
        path = next(filter(None, map(tools.installation.td_file, files)), None)
        if path is None:
            raise ToolError(f"the toolchain in {tools.installation.directory} lacks {files[0]}")
        includes = [f"-I{root}" for root in (*tools.installation.includes, path.parent)]
        source = read_bytes(path)
        for pattern, replacement in edits:
            source = re.sub(pattern.encode(), replacement.encode(), source)
        done = tools.run("llvm-tblgen", ["--dump-json", *includes], source)
        if done.status == 1 and (mistake := re.search(r"^.*:\d+:\d+: error: .*", done.stderr, re.MULTILINE)):
            hint = "\nIf the sources are newer than the tools, rebuild them." * bool(tools.installation.in_sources)
            raise ToolError(f"llvm-tblgen refuses {path.name}: {mistake[0].replace('<stdin>', str(path))}{hint}")
        try:
            self._raw = msgspec.json.decode(done.raw, type=dict[str, msgspec.Raw])
            self._instances = msgspec.json.decode(self._raw["!instanceof"], type=dict[str, list[str]])
        except (msgspec.MsgspecError, KeyError, ValueError, RecursionError):
            raise tools.broken("llvm-tblgen", f"dump {path} as JSON", done) from None
        self._decoded: dict[str, Record] = {}
        self.file = path.name

    @contextmanager
    def understood(self) -> Iterator[None]:
        """For what the whole file depends on: a misreading in the block ends the run."""
        try:
            yield
        except MISREADINGS as error:
            raise ToolError(f"cannot understand what llvm-tblgen makes of {self.file}: {_problem(error)}") from error

    def misread(self, record: Record, error: Exception) -> str:
        """Why one op or intrinsic cannot be read."""
        return f"cannot understand the TableGen record {record.get('!name')} in {self.file}: {_problem(error)}"

    def __getitem__(self, reference: str | Record) -> Record:
        name = reference if isinstance(reference, str) else reference["def"]
        if name not in self._decoded:
            self._decoded[name] = msgspec.json.decode(self._raw[name])
        return self._decoded[name]

    def names(self, *classes: str) -> list[str]:
        return [name for tablegen_class in classes for name in self._instances.get(tablegen_class, [])]

    def unwrapped(self, record: Record, inner: str, *wrappers: str) -> Record:
        """The record without the wrappers around it. Recursion, unlike a loop, ends on one that wraps itself."""
        return self.unwrapped(self[record[inner]], inner, *wrappers) if is_a(record, *wrappers) else record

    def ops(self, dialect: str) -> dict[str, Record]:
        """The dialect's ops, by their full names."""
        return {
            f"{dialect}.{op.get('opName')}": op
            for op in map(self.__getitem__, self.names("Op"))
            if op["opDialect"] and self[op["opDialect"]]["name"] == dialect
        }


def _problem(error: Exception) -> str:
    if isinstance(error, TypeError | AttributeError):
        return "one of its fields has an unexpected type"
    return f"{error.args[0]} is missing" if isinstance(error, KeyError) else str(error)


def is_a(record: Record, *classes: str) -> bool:
    return any(name in record["!superclasses"] for name in classes)
