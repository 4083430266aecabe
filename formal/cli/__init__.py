"""The command line. No other package prints or exits. Each public module is one command, with `register`."""

import argparse
import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from formal.cli._outputs import protect_inputs
from formal.errors import FormalError, UsageError
from formal.interpreter import tuned_interpreter


class _Command(argparse.ArgumentParser):
    """Takes options anywhere among the other arguments, which argparse does not offer for subcommands."""

    _parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        # Intermixed parsing calls this method, before Python 3.12.8.
        if self._parsing:
            return super().parse_known_args(args, namespace)
        self._parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._parsing = False


class _Version(argparse.Action):
    """Reads the package's metadata only when asked, which keeps `--help` fast."""

    def __call__(self, parser: argparse.ArgumentParser, *arguments: object, **keywords: object) -> None:
        from importlib.metadata import version

        print(f"formal {version('mlir-formal')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="formal",
        description="States the legality of MLIR's GPU ops once, in Z3, and holds real LLVM to it.",
        epilog="Exit status: 0 no new finding, 1 a new finding, 2 no verdict.",
    )
    root.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = root.add_subparsers(required=True, metavar="COMMAND", parser_class=_Command)
    for module in iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}").register(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status. Python's own status for an uncaught exception is 1, which here means a finding."""
    sys.stderr = sys.stderr or io.StringIO()
    try:
        return _run(argv)
    except SystemExit as usage:
        return 2 if usage.code else 0
    except BaseException as error:
        with suppress(OSError):
            print(f"formal: {_cause(error)}", file=sys.stderr)
        return 2
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                # The interpreter would flush again, and change the exit status.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(argv: Sequence[str] | None) -> int:
    if sys.stdout is None:
        raise UsageError("standard output is closed: redirect it to /dev/null instead")
    options = parser().parse_args(argv)
    protect_inputs(options)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Programs read the other formats, and expect UTF-8 whatever the terminal takes.
        for_people = getattr(options, "format", "") in ("text", "table")
        sys.stdout.reconfigure(encoding=None if for_people else "utf-8", errors="backslashreplace")
    for stop in (signal.SIGTERM, signal.SIGHUP):
        # Under nohup a hang-up is ignored, and must stay so.
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        with tuned_interpreter():
            status: int = options.run(options)
            # The last collection would walk all that the run has made.
            gc.freeze()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough.
        return 0 if options.streams else 2
    except SystemExit as error:
        raise UsageError(f"{_origin(error)}: a model must not call exit()") from error
    return status


def _cause(error: BaseException) -> str:
    match error:
        case FormalError() | OSError():
            return str(error)
        case MemoryError():
            return "out of memory; check fewer ops at a time, or with fewer --jobs"
        case KeyboardInterrupt():
            return "interrupted"
    summary = f"internal error at {_origin(error)}: {type(error).__name__}: {str(error)[:300]}"
    if sys.flags.dev_mode:
        return f"{summary}\n{''.join(traceback.format_exception(error))}"
    return f"{summary}\nThis is a bug in formal. PYTHONDEVMODE=1 shows the stack."


def _origin(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    return f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
