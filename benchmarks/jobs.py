"""A live check with two jobs, beside one job."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Case
from benchmarks.markdown import Goal


def measure(bench: Bench) -> Iterator[Goal]:
    one, two = (bench.command_line(Case("check", bench.sizes.four, live=True, jobs=jobs)) for jobs in (1, 2))
    yield Goal.speedup("`check` of the four, 2 jobs", two.seconds, "1 job", one.seconds, least=1.7)
