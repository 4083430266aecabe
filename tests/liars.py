"""Toolchains that are the real one but for a wrapper around one tool."""

import sys
from dataclasses import dataclass

TOOLS = ("mlir-opt", "mlir-translate", "llc", "llvm-tblgen")

# `before` edits the tool's input and `after` its output; each is a Python expression over `text`.
_FILTER = """#!{python} -SE
import os, re, subprocess, sys
arguments = sys.argv[1:]
if "--version" in arguments or "-mattr=help" in arguments:
    os.execv({real!r}, [{real!r}, *arguments])
files = [argument for argument in arguments if argument.endswith((".mlir", ".ll")) and os.path.isfile(argument)]
text = (open(files[0], "rb") if files else sys.stdin.buffer).read().decode("latin-1")
command = [{real!r}, *(argument for argument in arguments if argument not in files)]
done = subprocess.run(command, input=({before}).encode("latin-1"), stdout=subprocess.PIPE)
text = done.stdout.decode("latin-1")
sys.stdout.buffer.write(({after}).encode("latin-1"))
sys.exit(done.returncode if done.returncode >= 0 else 128 - done.returncode)
"""


def toolchain(directory, installation, **scripts):
    """A prefix whose tools are links to the real ones, but for the given scripts (`mlir_opt="#!/bin/sh…"`)."""
    binaries = directory / "bin"
    binaries.mkdir(parents=True)
    scripts = {name.replace("_", "-"): text for name, text in scripts.items()}
    for name, text in scripts.items():
        (binaries / name).write_text(text)
        (binaries / name).chmod(0o755)
    for name in set(TOOLS) - set(scripts):
        (binaries / name).symlink_to(installation.tool(name))
    return directory


@dataclass(frozen=True)
class Liar:
    """A lie, and the op and the kinds of finding that it must be caught as."""

    tool: str
    op: str
    kinds: tuple
    before: str = "text"
    after: str = "text"
    # Cuts a large op's space down to where the lie is, to keep tests short.
    within: str | None = None

    def install(self, directory, installation):
        real = str(installation.tool(self.tool))
        script = _FILTER.format(python=sys.executable, real=real, before=self.before, after=self.after)
        return toolchain(directory, installation, **{self.tool: script})


_SMALL_WGMMA = "typeA == tf32 and typeB == tf32 and typeD == f32 and shape.n <= 32 and scaleA == one and scaleB == one"

LIARS = {
    "swaps-rounding-modes": Liar(
        "mlir-translate",
        "nvvm.convert.float.to.tf32",
        ("wrong-output",),
        after=r"re.sub(r'f2tf32\.(rn|rz)\b', lambda m: 'f2tf32.rz' if m[1] == 'rn' else 'f2tf32.rn', text)",
    ),
    "accepts-a-rejected-shape": Liar(
        "mlir-opt",
        "nvvm.wgmma.mma_async",
        ("accepted-illegal",),
        before=r"re.sub(r'<m = \d+(?=, n = \d+, k = \d+>)', '<m = 64', text) if 'wgmma' in text else text",
        within=_SMALL_WGMMA,
    ),
    "rejects-an-accepted-shape": Liar(
        "mlir-opt",
        "nvvm.wgmma.mma_async",
        ("legal-rejected",),
        before=r"text.replace('<m = 64, n = 24,', '<m = 64, n = 25,')",
        within=_SMALL_WGMMA,
    ),
    "swaps-operands": Liar(
        "mlir-translate",
        "nvvm.mma.sync",
        ("wrong-output",),
        after=r"re.sub(r'(= call .*@llvm\.nvvm\.mma\.m8n8k4\.row\.col\.f64\()([^,]+), ([^,]+)', r'\1\3, \2', text)",
        within="multiplicandAPtxType == f64 and multiplicandBPtxType == f64 and shape.m == 8",
    ),
}
