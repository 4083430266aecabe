"""A live check with two jobs, beside one job."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Case
from benchmarks.markdown import Goal
from benchmarks.timing import one_core


def measure(bench: Bench) -> Iterator[Goal]:
    def seconds(jobs: int | None) -> float:
        return bench.command_line(Case("check", bench.sizes.four, live=True, jobs=jobs)).seconds

    two = seconds(2)
    yield Goal.speedup("`check` of the four, 2 jobs", two, "1 job", seconds(1), least=1.7)
    # With one job, Python still works on a second core while the tool runs. On one core, the default is one job.
    with one_core():
        confined = seconds(None)
    yield Goal.speedup("the same", two, "1 job on 1 core", confined, least=1.9)
