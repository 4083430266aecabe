"""The records of a `.td` file, from `llvm-tblgen --dump-json`."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from formal.errors import ToolError
from formal.tools.toolchain import Toolchain

Record = dict[str, Any]


class Records:
    """The records of one `.td` file, each decoded when it is first asked for."""

    def __init__(self, tools: Toolchain, files: Sequence[str], without: str = "(?!)") -> None:
        """`without` matches lines to leave out of the file."""
        path = next(filter(None, map(tools.installation.td_file, files)), None)
        if path is None:
            raise ToolError(f"the toolchain in {tools.installation.directory} lacks {files[0]}")
        includes = [f"-I{root}" for root in (*tools.installation.includes, path.parent)]
        source = re.sub(without, "", path.read_text(encoding="utf-8"))
        done = tools.run("llvm-tblgen", ["--dump-json", *includes], source)
        try:
            self._raw = msgspec.json.decode(done.raw, type=dict[str, msgspec.Raw])
            self._instances = msgspec.json.decode(self._raw["!instanceof"], type=dict[str, list[str]])
        except (msgspec.MsgspecError, KeyError):
            raise tools.broken("llvm-tblgen", f"dump {path} as JSON", done) from None
        self._decoded: dict[str, Record] = {}
        self.file = path.name

    def __getitem__(self, reference: str | Record) -> Record:
        name = reference if isinstance(reference, str) else reference["def"]
        if name not in self._decoded:
            self._decoded[name] = msgspec.json.decode(self._raw[name])
        return self._decoded[name]

    def names(self, *classes: str) -> list[str]:
        return [name for tablegen_class in classes for name in self._instances.get(tablegen_class, [])]


def is_a(record: Record, *classes: str) -> bool:
    return any(name in record["!superclasses"] for name in classes)
