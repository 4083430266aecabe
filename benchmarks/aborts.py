"""A live check of a toolchain that aborts on thousands of configurations, beside one that never does."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.markdown import Goal
from benchmarks.timing import run_process
from formal.toolchain import locate

# Each says nothing of the probe that it died on, which is the worst case. Both sides pay for the wrapper.
_WRAPPER = """#!/bin/sh
input=$(mktemp); cat > "$input"; exec < "$input"
grep -Eq '{pattern}' "$input" && {{ rm "$input"; kill -ABRT $$; }}
rm "$input"; exec "{real}" "$@"
"""
_PATTERNS = {
    "one pair of values": "scaleA = #nvvm.wgmma_scale_in<neg>.*layoutB = #nvvm.mma_layout<col>",
    "every odd n": "n = [0-9]*[13579],",
}


def measure(bench: Bench) -> Iterator[Goal]:
    def seconds(name: str, pattern: str) -> float:
        prefix = _toolchain(bench.directory / name, bench.release, pattern)
        command = [sys.executable, "-m", "formal", "check", *bench.sizes.large.ops, f"--llvm={prefix}"]
        return run_process(command, keep_output=False).seconds

    usual = seconds("sound", "no such text")
    for name, pattern in _PATTERNS.items():
        ours, step = seconds(name, pattern), f"`check` of the large op, if `mlir-opt` aborts on {name}"
        yield Goal.slowdown(step, ours, "no aborts", usual, most=3)


def _toolchain(prefix: Path, release: int, pattern: str) -> Path:
    real = locate.release(release)
    (prefix / "bin").mkdir(parents=True)
    for tool in ("mlir-translate", "llc", "llvm-tblgen"):
        (prefix / "bin" / tool).symlink_to(str(real.tool(tool)))
    wrapper = prefix / "bin" / "mlir-opt"
    wrapper.write_text(_WRAPPER.format(pattern=pattern, real=real.tool("mlir-opt")))
    wrapper.chmod(0o755)
    return prefix
