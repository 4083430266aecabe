"""The commands that run no tool, which a user should not have to wait for."""

from collections.abc import Iterator

from benchmarks.bench import ON_MANY, ON_ONE, Bench, Case
from benchmarks.markdown import Goal, Table


def measure(bench: Bench) -> Iterator[Table | Goal]:
    many = [Case(command, bench.sizes.four_and_spirv) for command in ON_MANY]
    yield Table(
        "The four and SPIR-V, on a record",
        [f"`{case.command}`" for case in many],
        [[str(bench.command_line(case)) for case in many]],
    )
    yield Goal.time_limit("`formal --help`", bench.command_line(Case("--help")).seconds, most=0.15)
    cases = [*many, *(Case(command, bench.sizes.large) for command in ON_ONE), Case("list")]
    slowest = max(cases, key=bench.command_line)
    step = f"the slowest command on a record, for the four and SPIR-V (`{slowest.command}`)"
    yield Goal.time_limit(step, bench.command_line(slowest).seconds, most=2)
