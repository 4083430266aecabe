"""Runs tools, a bounded number at a time, and leaves none behind."""

import io
import os
import resource
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from time import monotonic
from typing import IO, Literal, TypeAlias, TypeVar

from formal.errors import FormalError, ToolError

T = TypeVar("T")
R = TypeVar("R")
# A `plain` run has the heap that a user's has, on which a crash may depend.
Setting: TypeAlias = Literal["fast", "plain", "symbolized"]

DEFAULT_TIMEOUT = 60.0
MOST_OUTPUT = 1 << 29
_WATCH_INTERVAL = 0.25
# Symbolizing a stack takes five times as long as the crash itself. With markup, not even exported names are looked up.
_NO_SYMBOLS = {"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_ENABLE_SYMBOLIZER_MARKUP": "1"}
# Page faults on a growing heap are a tenth of the tools' time, and so is the reuse of small blocks.
_MALLOC = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304:glibc.malloc.tcache_count=4000"


class Stopped(FormalError):
    """The run is over; work that was under way ends with this."""


@dataclass(frozen=True)
class Completed:
    status: int
    raw: bytes
    stderr: str
    hung: bool

    @property
    def stdout(self) -> str:
        return self.raw.decode(errors="replace")

    @property
    def crashed(self) -> bool:
        # A wrapper script reports its child's signal as 128 plus the number.
        return self.hung or self.status < 0 or 128 < self.status < 128 + signal.NSIG

    @property
    def starved(self) -> bool:
        """Whether it ran out of time or memory, which may be the machine's fault."""
        killed = self.status in (-signal.SIGKILL, 128 + signal.SIGKILL)
        return self.hung or killed or (self.crashed and ("out of memory" in self.stderr or "bad_alloc" in self.stderr))

    def complaint(self) -> str:
        """What a tool did, for a message about its misbehaviour."""
        if self.hung:
            return "it did not finish within the time limit (--timeout)"
        said = (self.stderr.strip() or self.stdout.strip())[:300]
        return f"it exited with status {self.status} and printed {repr(said) if said else 'nothing'}"


class Runner:
    def __init__(self, jobs: int, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.jobs, self.timeout = jobs, timeout
        # Workers share these.
        self._slots = get_context("fork").Semaphore(jobs)
        self.restart()
        plain = {**os.environ, **_NO_SYMBOLS}
        self._environments = {"fast": {"GLIBC_TUNABLES": _MALLOC, **plain}, "plain": plain, "symbolized": None}
        self._core_limit = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (0, self._core_limit[1]))

    def restart(self) -> None:
        """For a forked worker, which has none of its parent's threads and tools."""
        # A spare thread prepares the next batch while the tools run.
        self._pool = ThreadPoolExecutor(self.jobs + 1)
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def close(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._running:
                _kill(process)
        self._pool.shutdown(cancel_futures=True)
        resource.setrlimit(resource.RLIMIT_CORE, self._core_limit)

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The results in order. `work` may run tools, but must not call `map` itself."""
        # One item need not queue behind another op's many.
        return [work(items[0])] if len(items) == 1 else list(self._pool.map(work, items))

    def run(
        self, program: Path, arguments: Sequence[str], text: str | bytes = "", setting: Setting = "fast"
    ) -> Completed:
        # Files, not pipes: the tools write diagnostics a few bytes at a time.
        try:
            with TemporaryFile() as source, TemporaryFile() as out, TemporaryFile() as err:
                source.write(text.encode() if isinstance(text, str) else text)
                source.seek(0)
                with self._slot():
                    with self._lock:
                        self._check()
                        process = subprocess.Popen(
                            [program, *arguments],
                            stdin=source,
                            stdout=out,
                            stderr=err,
                            env=self._environments[setting],
                            process_group=0,
                        )
                        self._running.add(process)
                    hung = self._wait(process, (out, err))
                self._check()
                if _too_long((out, err)):
                    raise ToolError(f"{program} printed more than the limit of {MOST_OUTPUT >> 20} MB")
                if process.returncode != 0:
                    _require_room(program, out, err)
                out.seek(0)
                err.seek(0)
                return Completed(process.returncode, out.read(), err.read().decode(errors="replace"), hung)
        except OSError as error:
            raise ToolError(f"cannot run {program}: {error.strerror or error}") from error

    @contextmanager
    def _slot(self) -> Iterator[None]:
        # A worker that is killed never gives its slots back.
        while not self._slots.acquire(timeout=_WATCH_INTERVAL):
            self._check()
        try:
            yield
        finally:
            self._slots.release()

    def _wait(self, process: subprocess.Popen[bytes], outputs: Sequence[IO[bytes]]) -> bool:
        """Whether it had to be killed for taking too long, or for printing too much."""
        hung, ended = threading.Event(), threading.Event()

        def is_over(deadline: float) -> bool:
            # The watcher may look just as the run ends and its files are closed.
            with suppress(ValueError, OSError):
                return monotonic() >= deadline or _too_long(outputs)
            return False

        def watch() -> None:
            deadline = monotonic() + self.timeout
            while not ended.wait(min(_WATCH_INTERVAL, deadline - monotonic())):
                if is_over(deadline):
                    hung.set()
                    _kill(process)
                    return

        # Popen.wait polls when it is given a time-out, which adds up over thousands of short runs.
        watcher = threading.Thread(target=watch)
        try:
            watcher.start()
            process.wait()
        finally:
            ended.set()
            _kill(process)
            process.wait()
            with self._lock:
                self._running.discard(process)
        return hung.is_set()

    def _check(self) -> None:
        if self._stopped:
            raise Stopped("the run was stopped")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _too_long(outputs: Sequence[IO[bytes]]) -> bool:
    return any(os.fstat(file.fileno()).st_size > MOST_OUTPUT for file in outputs)


def _require_room(program: Path, *files: IO[bytes]) -> None:
    """A tool that could not write its output must not pass for one that crashed."""
    for file in files:
        size = file.seek(0, os.SEEK_END)
        try:
            os.pwrite(file.fileno(), b"\0", size + io.DEFAULT_BUFFER_SIZE)
        except OSError as error:
            raise ToolError(f"cannot write the output of {program} in {gettempdir()}: {error.strerror}") from error
        file.truncate(size)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
