"""Which dialects a change in a checkout of llvm-project can touch."""

import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path

from formal.errors import ToolError, UsageError
from formal.toolchain.process import Runner

# What is in none of the tools that are run.
_HARMLESS = re.compile(
    r"(bolt|clang|clang-tools-extra|compiler-rt|cross-project-tests|flang|flang-rt|libc|libclc|libcxx|libcxxabi"
    r"|libsycl|libunwind|lld|lldb|offload|openmp|orc-rt)/.*"
    r"|(llvm|mlir)/(benchmarks?|docs|examples|unittests)/.*|mlir/python/.*|llvm/test/.*"
    r"|mlir/test/(?!lib/).*\.(mlir|ll|py)"
    r"|llvm/lib/Target/(AArch64|ARM|Hexagon|LoongArch|Mips|PowerPC|RISCV|SystemZ|WebAssembly|X86)/.*"
    r"|.*\.(md|rst)"
)


def touched_by(
    files: Iterable[str], serves: Mapping[str, set[str]], own_dialects: Collection[str] = ()
) -> Callable[[str], bool]:
    """Whether changing these files can change what a dialect's ops do. A file that is not understood can.

    A file of LLVM or MLIR whose path matches a key of `serves` touches only those dialects.
    A user's own dialect always counts as touched: its sources can be anywhere, in this checkout or outside it.
    """
    dialects, placed = set[str](), set[str]().union(*serves.values())
    for file in files:
        if not _HARMLESS.fullmatch(file):
            served = [names for target, names in serves.items() if re.match(rf"(llvm|mlir)/.*({target})", file)]
            if not served:
                return lambda dialect: True
            dialects.update(*served)
    return lambda dialect: dialect in dialects or dialect in own_dialects or bool(dialects and dialect not in placed)


def changed_files(revision: str) -> list[str]:
    """The tracked files that differ between a revision and the working tree around the current directory."""
    git = shutil.which("git")
    if git is None:
        raise ToolError("--changed needs git on PATH")
    with closing(Runner(1)) as runner:
        found = runner.run(Path(git), ["rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"])
        if found.status != 0:
            raise UsageError(
                f"--changed {revision}: git finds no such commit from {Path.cwd()} ({found.stderr.strip()})."
                " Run it inside the checkout, and fetch the revision if the clone is shallow."
            )
        options = ["--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z"]
        done = runner.run(Path(git), ["diff", *options, found.stdout.strip(), "--"])
    if done.status != 0:
        raise ToolError(f"--changed {revision}: git diff failed: {done.complaint()}")
    return done.stdout.split("\0")[:-1]
