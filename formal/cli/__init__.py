"""The command line. No other package prints or exits. Each public module is one command, with `register`."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from formal.errors import FormalError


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
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for module in iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}").register(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    options = parser().parse_args(argv)
    # A run makes millions of tuples and hardly a cycle; and a thread back from a tool or Z3 should not wait long.
    gc.set_threshold(200_000, 50, 100)
    sys.setswitchinterval(0.0005)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        # Under nohup a hang-up is ignored, and must stay so.
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough. Keep the interpreter from flushing into the closed pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0 if options.streams else 2
    except (FormalError, OSError) as error:
        print(f"formal: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("formal: out of memory; check fewer ops at a time, or with fewer --jobs", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("formal: interrupted", file=sys.stderr)
        return 2
    # The last collection would walk all that the run has made.
    gc.freeze()
    return status
