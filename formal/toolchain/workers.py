"""Runs Python on several cores, in forked copies of this process."""

import gc
import io
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from formal.errors import FormalError, ToolError
from formal.toolchain.process import Runner

R = TypeVar("R")


@dataclass(frozen=True)
class Task(Generic[R]):
    """The result of `work` comes back as a pickle. The objects in `shared` may be in it, and are not copied."""

    work: Callable[[], R]
    shared: Sequence[object] = ()


class _Worker(NamedTuple):
    pid: int
    shared: Sequence[object]


class Workers:
    """`progress` is called in this process, whichever process calls `tell`."""

    def __init__(self, progress: Callable[[int], None] = lambda count: None) -> None:
        self._progress = progress
        self._parent: Connection | None = None

    def tell(self, count: int) -> None:
        if self._parent:
            self._parent.send(count)
        else:
            self._progress(count)

    def results(self, tasks: Sequence[Task[R]], jobs: int, runner: Runner | None) -> Generator[R, None, None]:
        """As they come. Each task has a worker of its own, and takes its memory along. The first error ends the run."""
        # A caller with threads may have several in here, and a copy would keep the locks that the others hold.
        if jobs == 1 or len(tasks) == 1 or threading.current_thread() is not threading.main_thread():
            yield from (task.work() for task in tasks)
            return
        running: dict[Connection, _Worker] = {}
        try:
            for task in tasks:
                done = [self._next_result(running)] if len(running) == jobs else []
                self._start(task, running, runner)
                yield from done
            while running:
                yield self._next_result(running)
        finally:
            for pipe in running:
                pipe.close()
            for worker in running.values():
                _reap(worker)

    def _start(self, task: Task[R], running: dict[Connection, _Worker], runner: Runner | None) -> None:
        ours, theirs = Pipe()
        with theirs:
            if pid := os.fork():
                running[ours] = _Worker(pid, task.shared)
                return
            try:
                for pipe in (ours, *running):
                    pipe.close()
                self._parent = theirs
                _serve(task, theirs, runner)
            finally:
                os._exit(1)

    def _next_result(self, running: dict[Connection, _Worker]) -> Any:
        while True:
            # A signal that lands on another thread does not end a wait, and only this thread can heed it.
            for pipe in filter(set(wait(list(running), timeout=0.2)).__contains__, list(running)):
                try:
                    message = _Unpickler(pipe.recv_bytes(), running[pipe].shared).load()
                except (EOFError, OSError):
                    message = ToolError("one of formal's own processes was killed; if memory ran out, use fewer --jobs")
                if isinstance(message, int):
                    self._progress(message)
                elif isinstance(message, BaseException):
                    raise message
                else:
                    pipe.close()
                    _reap(running.pop(pipe))
                    return message[0]


def _reap(worker: _Worker) -> None:
    # Where SIGCHLD is ignored, the wait ends in this error.
    with suppress(ChildProcessError):
        os.waitpid(worker.pid, 0)


def _serve(task: Task[R], parent: Connection, runner: Runner | None) -> NoReturn:
    """A worker lives until the parent closes its pipe or dies, and then takes its tools along."""

    def watch() -> None:
        wait([parent])
        if runner:
            runner.close()
        os._exit(0)

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: None)
    # A collection would write to each page that is shared with the parent.
    gc.freeze()
    if runner:
        runner.restart()
    (watcher := threading.Thread(target=watch)).start()
    try:
        try:
            _Pickler(file := io.BytesIO(), task.shared).dump([task.work()])
            message = file.getvalue()
        except BaseException as error:
            if not isinstance(error, FormalError):
                error.add_note("".join(traceback.format_exception(error)))
            message = pickle.dumps(error)
        parent.send_bytes(message)
        watcher.join()
    finally:
        if runner:
            runner.close()
        os._exit(1)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: Sequence[object]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._positions = {id(each): position for position, each in enumerate(shared)}

    def persistent_id(self, each: object) -> int | None:
        return self._positions.get(id(each))


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, shared: Sequence[object]) -> None:
        super().__init__(io.BytesIO(content))
        self._shared = shared

    def persistent_load(self, position: int) -> object:
        return self._shared[position]
