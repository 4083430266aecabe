"""Works on several ops at once, and heeds Ctrl-C meanwhile."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def concurrently(work: Callable[[T], R], items: Sequence[T], jobs: int) -> list[R]:
    """The results in order. The first error ends the run."""
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [pool.submit(work, item) for item in items]
        waiting = set(futures)
        while waiting:
            # A signal that lands on another thread does not end a wait, and only this thread can heed it.
            done, waiting = wait(waiting, timeout=0.2, return_when=FIRST_EXCEPTION)
            for future in filter(done.__contains__, futures):
                future.result()
        return [future.result() for future in futures]
    finally:
        # Work under way ends when the source closes and its next tool cannot start.
        pool.shutdown(wait=False, cancel_futures=True)
