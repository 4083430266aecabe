"""Time and peak memory of every command, through the command line and through Python."""

from collections.abc import Iterator

from benchmarks.bench import ON_MANY, ON_ONE, Bench, Case
from benchmarks.markdown import Table


def measure(bench: Bench) -> Iterator[Table]:
    sizes = bench.sizes
    subjects = {"small op": sizes.small, "large op": sizes.large, "dialect": sizes.dialect, "tenfold": sizes.tenfold}

    # `record` is `check` and the writing of a file, and a call does the command's work: no long search is repeated.
    live = [
        ("check", "small op", True),
        ("check", "large op", True),
        ("check", "the four and SPIR-V", False),
        ("check", "dialect", False),
        ("record", "small op", True),
        ("record", "large op", False),
        ("record", "tenfold", False),
        ("draft", "small op", True),
    ]
    rows = []
    for command, name, is_called in live:
        case = Case(command, subjects.get(name, sizes.four_and_spirv), live=True)
        line, call = bench.command_line(case), bench.call(case) if is_called else ""
        rows.append(
            (f"`{command}`", name, "" if command == "draft" else bench.configurations(case), f"{line}", f"{call}")
        )
    deep = Case("check", sizes.four_and_spirv, live=True, deep=True)
    rows.append(
        ("`check --deep`", "the four and SPIR-V", bench.configurations(deep), f"{bench.command_line(deep)}", "")
    )
    yield Table("Commands on a live toolchain", ("command", "on", "configurations", "command line", "Python"), rows)

    ways = {"command line": bench.command_line, "Python": bench.call}
    yield Table(
        "Commands on a record",
        ("command", "through", *subjects),
        [
            (f"`{command}`", way, *(str(run(Case(command, s))) if s.suits(command) else "" for s in subjects.values()))
            for command in (*ON_MANY, *ON_ONE)
            for way, run in ways.items()
        ],
    )
    yield Table(
        "Commands that take no op",
        ("command", *ways),
        [
            ("`list`", *(str(run(Case("list"))) for run in ways.values())),
            ("`--help`", str(bench.command_line(Case("--help"))), ""),
        ],
    )
