"""Refuses a build whose source tree has changed since, as after a `git pull` with no rebuild.

Only content counts as evidence. A copy or a CI cache changes modification times, and changes nothing else.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from formal.errors import ToolError
from formal.facts import Dialect, Entry
from formal.toolchain.tools import Toolchain

# No attribute of a known kind can have this value, so an op that has the attribute refuses it.
_WRONG_VALUE = "affine_map<() -> ()>"
_UNKNOWN = {
    r"custom op '(\S+)\.attribute\.(\w+)' is unknown": "the attribute {1} of {0}",
    r"invalid properties \{(\w+) = .* for op (\S+): .*does not support properties": "the attribute {0} of {1}",
    r"custom op '(\S+)' is unknown": "the op {0}",
    r"expected \S*?(\w+) to be one of": "every case of the enum {0}",
    r"unknown attribute `(\S+)` in dialect": "the enum {0}",
}


def require_same_release(tools: Toolchain) -> None:
    for root in tools.installation.in_sources:
        # The version moved out of llvm/CMakeLists.txt in LLVM 19.
        files = (root.parents[1] / name for name in ("cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"))
        text = b"".join(file.read_bytes() for file in files if file.is_file())
        major = re.search(rb"set\(LLVM_VERSION_MAJOR (\d+)\)", text)
        if major and major[1].decode() != tools.version.partition(".")[0]:
            raise _stale(tools, root, f"they are LLVM {major[1].decode()}, and mlir-opt is {tools.version}")


def require_built_dialect(tools: Toolchain, dialect: Dialect, files: Sequence[str]) -> None:
    """`dialect` was read from the first of `files` that the toolchain has."""
    installation = tools.installation
    name = next(filter(installation.td_file, files))
    # A user's own dialect has an absolute path, and a tool of its own.
    root = next((root for root in installation.in_sources if (root / name).is_file()), None)
    if root is None or Path(name).is_absolute():
        return
    generated = _generated(tools, name.removesuffix(".td") + ".cpp.inc")
    is_linked = False
    if generated and (opt := installation.tool("mlir-opt")) and installation.tool("mlir-tblgen"):
        if not _regenerates(tools, root / name, generated.read_bytes()):
            raise _stale(tools, root, f"mlir-tblgen no longer makes {generated} from {name}")
        # A build can stop between TableGen and the link. The times only decide how much mlir-opt is asked.
        is_linked = generated.stat().st_mtime <= opt.stat().st_mtime
    questions = [*_enum_cases(dialect), *(() if is_linked else _ops_and_attributes(dialect))]
    errors = tools.run("mlir-opt", ["--split-input-file"], "\n// -----\n".join(questions)).stderr
    for line in re.findall(r"error: (.*)", errors):
        for pattern, what in _UNKNOWN.items():
            if found := re.match(pattern, line):
                raise _stale(tools, root, f"mlir-opt does not know {what.format(*found.groups())}, from {name}")


def require_built_intrinsics(tools: Toolchain, entries: Iterable[Entry]) -> None:
    """The headers that the build generated give each intrinsic's name in a comment."""
    root = next((root for root in tools.installation.in_sources if (root / "llvm/IR/Intrinsics.td").is_file()), None)
    enums = _generated(tools, "llvm/IR/IntrinsicEnums.inc")
    if root and enums:
        text = "".join(header.read_text(errors="replace") for header in enums.parent.glob("Intrinsics*.h"))
        built = set(re.findall(r"// (llvm\.\S+)", text))
        if built and (
            new := next((entry.name for entry in entries if entry.name not in built and not entry.unreadable), None)
        ):
            raise _stale(tools, root, f"{new} is not in the headers in {enums.parent}")


def _generated(tools: Toolchain, name: str) -> Path | None:
    return next((root / name for root in tools.installation.generated if (root / name).is_file()), None)


def _regenerates(tools: Toolchain, td: Path, built: bytes) -> bool:
    options = [f"-I{root}" for root in (td.parent, *tools.installation.includes, *tools.installation.generated)]
    shards = set(re.findall(rb"GET_OP_DEFS_\d+", built))
    options += [f"--op-shard-count={len(shards)}"] if shards else []
    done = tools.run("mlir-tblgen", ["--gen-op-defs", *options, str(td)])
    if done.crashed:
        raise tools.broken("mlir-tblgen", f"read {td}", done)
    return done.raw.split() == built.split()


def _enum_cases(dialect: Dialect) -> Iterator[str]:
    enums = {each.syntax: each.cases for op in dialect.ops.values() for each in op.attributes if each.cases}
    for syntax, cases in enums.items():
        if syntax.startswith(f"#{dialect.name}"):
            words = filter(str.isidentifier, cases)
            yield "\n".join(f"#case{number} = {syntax.format(word)}" for number, word in enumerate(words))


def _ops_and_attributes(dialect: Dialect) -> Iterator[str]:
    """Each input ends in a parse error, so that no verifier runs."""
    for op in dialect.ops.values():
        if op.custom_syntax:
            yield f"{op.name} ?"
        for each in op.attributes if op.properties else ():
            if each.kind != "other":
                # The parser reaches the second line only if it ignored the attribute.
                yield f'"{op.name}"() <{{{each.name} = {_WRONG_VALUE}}}> : () -> ()\n{op.name}.attribute.{each.name}'


def _stale(tools: Toolchain, root: Path, evidence: str) -> ToolError:
    return ToolError(
        f"the tools in {tools.installation.directory} were not built from the sources now in {root.parents[1]}:"
        f" {evidence}. Please rebuild them, or name their sources with --source."
    )
