"""The commands that run no tool, which a user should not have to wait for."""

from collections.abc import Iterator

from benchmarks.bench import ON_MANY, ON_ONE, Bench, Case, Subject
from benchmarks.markdown import Goal, Table


def measure(bench: Bench) -> Iterator[Table | Goal]:
    sizes = bench.sizes
    subjects = {"the small op": sizes.small, "the large op": sizes.large, "everything": Subject((sizes.everything,))}
    cases = {
        name: [Case(command, subject) for command in (*ON_MANY, *ON_ONE) if subject.suits(command)]
        for name, subject in subjects.items()
    }
    rows = [
        (name, f"`{case.command}`", str(bench.command_line(case)), str(bench.call(case)))
        for name, own in cases.items()
        for case in own
    ]
    yield Table("On a record", ("of", "command", "command line", "Python"), rows)
    yield Goal.time_limit("`formal --help`", bench.command_line(Case("--help")).seconds, most=0.15)
    for name, own in cases.items():
        slowest = max(own, key=bench.command_line)
        step = f"the slowest command on a record, for {name} (`{slowest.command}`)"
        yield Goal.time_limit(step, bench.command_line(slowest).seconds, most=5 if name == "everything" else 0.5)
