"""The made-up model, beside the real one whose space it has ten times."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import ON_MANY, Bench, Case
from benchmarks.markdown import Goal
from benchmarks.timing import Run

MOST_TIME, MOST_MEMORY = 12, 1.1


def measure(bench: Bench) -> Iterator[Goal]:
    def cases(command: str, live: bool = False) -> tuple[Case, Case]:
        return Case(command, bench.sizes.tenfold, live), Case(command, bench.sizes.large, live)

    def runs(command: str, live: bool = False) -> tuple[Run, Run]:
        tenfold, usual = cases(command, live)
        return bench.command_line(tenfold), bench.command_line(usual)

    ran = [f" ({bench.configurations(case)})" for case in cases("record", live=True)]
    yield _time_goal("a live run (`record`)", *runs("record", live=True), *ran)

    worst = max((*ON_MANY, "enumerate", "explain"), key=lambda command: _growth(*runs(command)))
    yield _time_goal(f"on a record, the command that grows most (`{worst}`)", *runs(worst))

    tenfold, usual = (run.megabytes for run in runs("enumerate"))
    yield Goal(
        "ten times the space: memory when streaming (`enumerate`)",
        f"{tenfold:.0f} MB",
        f"the usual size: {usual:.0f} MB",
        f"{tenfold / usual:.2f} times the memory",
        f"flat: at most {MOST_MEMORY} times",
        tenfold <= MOST_MEMORY * usual,
    )


def _growth(tenfold: Run, usual: Run) -> float:
    return tenfold.seconds / usual.seconds


def _time_goal(step: str, tenfold: Run, usual: Run, tenfold_ran: str = "", usual_ran: str = "") -> Goal:
    goal = Goal.slowdown(f"ten times the space: {step}", tenfold.seconds, "the usual size", usual.seconds, MOST_TIME)
    return replace(goal, ours=goal.ours + tenfold_ran, beside=goal.beside + usual_ran)
