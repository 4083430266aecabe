"""Wall time, CPU time, and the peak memory of a tree of processes."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

from benchmarks.markdown import duration
from mutants.checkout import ROOT

_MOST_RUNS = 9
# Reading a process's memory takes milliseconds, so a long run is looked at less often.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.5


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    megabytes: float = 0.0
    output: str = ""
    # Seconds, of the process and all that it started.
    cpu: float = 0.0

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:.0f} MB"


def median_run(run: Callable[[], Run], budget: float) -> Run:
    """The median of the runs that start within `budget` seconds; there is at least one."""
    deadline, runs = time.perf_counter() + budget, [run()]
    while len(runs) < _MOST_RUNS and time.perf_counter() < deadline:
        runs.append(run())
    return sorted(runs)[len(runs) // 2]


def median_seconds(work: Callable[[], object], budget: float) -> float:
    def run() -> Run:
        start = time.perf_counter()
        work()
        return Run(time.perf_counter() - start)

    return median_run(run, budget).seconds


@contextmanager
def one_core() -> Iterator[None]:
    """For this thread, and the threads and processes that it starts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def run_process(command: Sequence[str], keep_output: bool, cwd: Path = ROOT) -> Run:
    """A run that ends with neither verdict, 0 or 1, or with a traceback, is no measurement and ends the benchmark."""
    with TemporaryFile("w+") as output, ThreadPoolExecutor(1) as watcher:
        start, cpu, ended = time.perf_counter(), _cpu_of_children(), Event()
        stdout = output if keep_output else subprocess.DEVNULL
        with subprocess.Popen(command, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, text=True) as process:
            peak = watcher.submit(_peak_megabytes, process.pid, ended)
            try:
                errors = process.communicate()[1]
            finally:
                ended.set()
        seconds = time.perf_counter() - start
        if process.returncode not in (0, 1) or "Traceback" in errors:
            raise SystemExit(f"{' '.join(command)} exited with status {process.returncode}:\n{errors}")
        output.seek(0)
        return Run(seconds, peak.result(), output.read(), _cpu_of_children() - cpu)


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _peak_megabytes(root: int, ended: Event) -> float:
    """Of the proportional set sizes, in which a page that processes share counts once."""
    start, peak, familiar = time.perf_counter(), 0.0, {root}
    while not ended.wait(min(max((time.perf_counter() - start) / 50, _SHORTEST_PAUSE), _LONGEST_PAUSE)):
        tree, total = list(_tree(root)), 0.0
        for pid in tree:
            with suppress(OSError, IndexError):
                # A child about to start a tool shows its parent's memory as its own. A worker is there next time too.
                if pid in familiar or os.readlink(f"/proc/{pid}/exe") != os.readlink(f"/proc/{root}/exe"):
                    total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        peak, familiar = max(peak, total), set(tree)
    return peak


def _tree(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                yield from _tree(int(child))
