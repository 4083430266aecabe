"""The main commands beside those of another revision, and whether the report depends on `--jobs`."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.markdown import Goal, Table, duration
from benchmarks.timing import Run, median_run, one_core, run_process
from mutants.checkout import ROOT, checkout

MOST_SHARE, MOST_MEGABYTES, MOST_SECONDS = 0.5, 1500, 2
_MANY_JOBS = 5
# The small op is run several times.
_REPEATS = 10


def measure(bench: Bench) -> Iterator[Table | Goal]:
    def formal(tree: Path, *arguments: str) -> Run:
        return run_process([sys.executable, "-m", "formal", *arguments, f"--llvm={bench.release}"], True, tree)

    every, small = bench.sizes.everything, bench.sizes.small.ops[0]
    whole = "check", every, "--format=json"
    commands = {
        f"`check '{every}'`": (whole, 0.0),
        f"`record '{every}'`": (("record", every, f"--out={bench.directory / 'whole.record'}"), 0.0),
        "`check` of the small op": (("check", small), _REPEATS * bench.sizes.budget),
    }
    trees = ROOT, checkout(bench.beside, bench.directory / "beside")
    for tree in trees:
        # Python compiles a checkout the first time that it runs.
        formal(tree, "check", small)
    runs = {
        name: [median_run(partial(formal, tree, *arguments), budget) for tree in trees]
        for name, (arguments, budget) in commands.items()
    }
    rows = []
    for name, (ours, theirs) in runs.items():
        rows += [
            (name, "wall time", duration(ours.seconds), duration(theirs.seconds), _ratio(ours.seconds, theirs.seconds)),
            ("", "CPU time", duration(ours.cpu), duration(theirs.cpu), _ratio(ours.cpu, theirs.cpu)),
            (
                "",
                "peak memory",
                *(f"{r.megabytes:.0f} MB" for r in (ours, theirs)),
                _ratio(ours.megabytes, theirs.megabytes),
            ),
        ]
    yield Table(f"Beside {bench.beside}", ("command", "measure", "now", bench.beside, "ratio"), rows)

    check, record, one = runs.values()
    for name, (ours, theirs) in zip(commands, (check, record), strict=False):
        yield Goal.speedup(name, ours.seconds, bench.beside, theirs.seconds, least=1 / MOST_SHARE)
    peak = check[0].megabytes
    yield Goal(f"memory of `check '{every}'`", f"{peak:.0f} MB", "", "", f"{MOST_MEGABYTES} MB", peak <= MOST_MEGABYTES)
    yield Goal.time_limit("`check` of the small op", one[0].seconds, MOST_SECONDS)

    with one_core():
        alone = formal(ROOT, *whole, "--jobs=1")
    yield Goal.speedup(f"`check '{every}'` on all cores", check[0].seconds, "one core", alone.seconds, least=1.9)
    # By default there is a job for each core.
    reports = {1: alone.output, len(os.sched_getaffinity(0)): check[0].output}
    reports[_MANY_JOBS] = formal(ROOT, *whole, f"--jobs={_MANY_JOBS}").output
    yield same_bytes(f"the JSON report of `check '{every}'`", reports)


def same_bytes(step: str, reports: dict[int, str]) -> Goal:
    """`reports` are by the number of jobs."""
    count, jobs = len(set(reports.values())), ", ".join(map(str, sorted(reports)))
    result = "the same bytes" if count == 1 else f"{count} different reports"
    return Goal(step, f"`--jobs` {jobs}", "", result, "the same bytes", count == 1)


def _ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}"
