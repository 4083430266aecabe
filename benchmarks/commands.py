"""Wall time and peak memory of whole commands. Arguments choose rows by a word of their label."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOUR = ["nvvm.convert.float.to.tf32", "nvvm.mma.sync", "nvvm.wgmma.mma_async", "nvgpu.mma.sync"]
SPIRV = ["spirv", "gpu.*@gpu-spirv"]
RELEASE = os.environ.get("RELEASE", "22")
LIVE, RECORD = ["--llvm", RELEASE], ["--record", RELEASE]
ROWS = {
    "help": ["--help"],
    "live small": ["check", FOUR[0], *LIVE],
    "live four": ["check", *FOUR, *LIVE],
    "live four, one job": ["check", *FOUR, *LIVE, "--jobs", "1"],
    "live four+spirv": ["check", *FOUR, *SPIRV, *LIVE],
    "live nvvm": ["check", "nvvm", *LIVE],
    "record four": ["check", *FOUR, *RECORD],
    "record four+spirv": ["check", *FOUR, *SPIRV, *RECORD],
    "record modelled": ["check", *RECORD],
    "record gen-tests four": ["gen-tests", *FOUR, *RECORD, "--out", "tests"],
    "record audit nvvm": ["audit", "nvvm", *RECORD, "--out", "audit.html"],
    "record diff": ["diff", "21", "22"],
    "record count": ["enumerate", FOUR[2], "--count"],
    "record explain": ["explain", FOUR[1], "shape.m=16", "shape.k=8", *RECORD],
}
_QUICK = 5.0
_REPEATS = 5


def tree_megabytes(pid: int) -> float:
    """The proportional set size of a process and its descendants, so that shared libraries count once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = [int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()]
        own = int(rollup.split("Pss:")[1].split()[0]) / 1024
        # A child that has yet to start its tool still shows its parent's memory.
        program = os.readlink(f"/proc/{pid}/exe")
        children = [child for child in children if os.readlink(f"/proc/{child}/exe") != program]
    except (OSError, IndexError):
        return 0.0
    return own + sum(map(tree_megabytes, children))


def measure(arguments: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as directory:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(
            [sys.executable, "-m", "formal", *arguments], cwd=directory, stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            peak = max(peak, tree_megabytes(process.pid))
            time.sleep(min(0.5, (time.perf_counter() - start) / 50))
        if process.returncode:
            raise SystemExit(f"formal {' '.join(arguments)} exited with status {process.returncode}")
        return time.perf_counter() - start, peak


def main() -> None:
    for label, arguments in ROWS.items():
        if all(word in label.replace(",", "").split() for word in sys.argv[1:]):
            runs = [measure(arguments)]
            runs += [measure(arguments) for _ in range(_REPEATS - 1) if runs[0][0] < _QUICK]
            seconds, megabytes = sorted(runs)[len(runs) // 2]
            print(f"{label:<24} {seconds:7.2f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
