"""Python's settings for the time of a run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    """A run makes millions of tuples and hardly a cycle, and a thread back from a tool or Z3 should not wait long."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    gc.set_threshold(200_000, 50, 100)
    sys.setswitchinterval(0.0005)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
