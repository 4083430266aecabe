"""Toolchains that are the real one but for a wrapper around one tool."""

from dataclasses import dataclass

from mutants.prefix import TOOLS as TOOLS
from mutants.prefix import filtered, toolchain


@dataclass(frozen=True)
class Liar:
    """A lie, and the op and the kinds of finding that it must be caught as."""

    tool: str
    op: str
    kinds: tuple
    # Python expressions over `text`, which edit the tool's input and its output.
    before: str = "text"
    after: str = "text"
    # Cuts a large op's space down to where the lie is, to keep tests short.
    within: str | None = None

    def install(self, directory, installation):
        script = filtered(installation.tool(self.tool), self.before, self.after)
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
