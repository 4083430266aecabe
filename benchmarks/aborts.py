"""A live check of a toolchain that aborts on thousands of configurations, beside one that never does."""

import sys
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.markdown import Goal
from benchmarks.timing import run_process
from formal.toolchain import locate
from mutants.prefix import preceded, toolchain

# Each says nothing of the probe that it died on, which is the worst case. Both sides pay for the wrapper.
_PATTERNS = {
    "one pair of values": "scaleA = #nvvm.wgmma_scale_in<neg>.*layoutB = #nvvm.mma_layout<col>",
    "every odd n": "n = [0-9]*[13579],",
}


def measure(bench: Bench) -> Iterator[Goal]:
    def seconds(name: str, pattern: str) -> float:
        real = locate.release(bench.release)
        abort = f"""grep -Eq '{pattern}' "$input" && {{ rm "$input"; kill -ABRT $$; }}"""
        prefix = toolchain(bench.directory / name, real, mlir_opt=preceded(real.tool("mlir-opt"), abort))
        command = [sys.executable, "-m", "formal", "check", *bench.sizes.large.ops, f"--llvm={prefix}"]
        return run_process(command, keep_output=False).seconds

    usual = seconds("sound", "no such text")
    for name, pattern in _PATTERNS.items():
        ours, step = seconds(name, pattern), f"`check` of the large op, if `mlir-opt` aborts on {name}"
        yield Goal.slowdown(step, ours, "no aborts", usual, most=3)
