"""Results as the tables of docs/speed.md."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in (self.header, *self.rows)]
        return "\n".join([f"## {self.title}", "", lines[0], "|---" * len(self.header) + "|", *lines[1:], ""])


@dataclass(frozen=True)
class Goal:
    step: str
    ours: str
    beside: str
    result: str
    goal: str
    met: bool

    @staticmethod
    def speedup(step: str, ours: float, peer: str, theirs: float, least: float) -> "Goal":
        ratio = theirs / ours
        beside = f"{peer}: {duration(theirs)}"
        return Goal(step, duration(ours), beside, f"{ratio:.2f} times as fast", f"{least:g} times", ratio >= least)

    @staticmethod
    def slowdown(step: str, ours: float, peer: str, theirs: float, most: float) -> "Goal":
        ratio = ours / theirs
        beside = f"{peer}: {duration(theirs)}"
        return Goal(
            step, duration(ours), beside, f"{ratio:.1f} times the time", f"at most {most:g} times", ratio <= most
        )

    @staticmethod
    def time_limit(step: str, ours: float, most: float) -> "Goal":
        return Goal(step, duration(ours), "", "", f"{most:g} s", ours <= most)


def goal_table(goals: Sequence[Goal]) -> Table:
    rows = [(g.step, g.ours, g.beside, g.result, g.goal, "met" if g.met else "**missed**") for g in goals]
    return Table("Goals", ("step", "`formal`", "beside", "result", "goal", "verdict"), rows)


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    if seconds < 0.1:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
