"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from formal.api._run import SILENCE, Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield SILENCE
        return
    from rich import progress as widgets
    from rich.console import Console

    display = widgets.Progress(
        widgets.SpinnerColumn(),
        widgets.BarColumn(),
        widgets.TextColumn("{task.completed:.0f}/{task.total} ops, {task.fields[probed]:,} configurations"),
        widgets.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = display.add_task("", total=0, probed=0)

    class Bar:
        count = 0

        def begin(self, ops: int) -> None:
            display.reset(task, total=ops, probed=self.count)

        def probed(self, configurations: int) -> None:
            self.count += configurations
            display.update(task, probed=self.count)

        def finished(self, op: str) -> None:
            display.advance(task)

    with display:
        yield Bar()
