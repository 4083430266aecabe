"""Reads what the tools print when they refuse something, or die."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from formal.facts import Failure
from formal.toolchain.process import Completed
from formal.writer import Module

MLIR_ERROR = re.compile(
    r'^(?:(?:loc\()?"?p"?:(?P<index>\d{1,9}):1\)?'
    r"|within split at [^\n]*?:(?P<chunk>\d{1,9}) offset :(?P<offset>\d{1,9}):\d+"
    r"|<stdin>:(?P<line>\d{1,9}):\d+): error: (?P<message>.*)",
    re.MULTILINE,
)
# The patterns that normalise a message take quadratic time.
_LONGEST_MESSAGE = 4000
# Printed whichever thread crashes. "Stack dump:" is not.
_PLEA = "PLEASE submit a bug report"
_LAST_WORDS = re.compile(r"(?:LLVM ERROR: |Assertion [`']|UNREACHABLE executed).*")


def error_line(match: re.Match[str]) -> int:
    """The line of the input that an error without a probe's location points at."""
    return int(match["line"]) if match["line"] else int(match["chunk"]) + int(match["offset"]) - 1


def unit_at_line(module: Module) -> Callable[[int], int | None]:
    """A function from a line of the module's text to the probe that it belongs to."""
    indices = list(module.units)
    lengths = (unit.count("\n") for unit in module.units.values())
    starts = list(accumulate(lengths, initial=module.before.count("\n") + 1))
    return lambda line: indices[bisect_right(starts, line) - 1] if starts[0] <= line < starts[-1] else None


def mlir_errors(stderr: str, module: Module) -> dict[int, str]:
    """The first error for each probe that has one."""
    errors: dict[int, str] = {}
    locate = unit_at_line(module) if "error: " in stderr else None
    for match in MLIR_ERROR.finditer(stderr):
        index = int(match["index"]) if match["index"] else locate and locate(error_line(match))
        if index is not None and index in module.units:
            errors.setdefault(index, match["message"])
    return errors


def crash(tool: str, done: Completed) -> Failure:
    """A crash, without the addresses and the signal, which differ from run to run."""
    if done.hung:
        return Failure("crash", f"{tool} hangs", "")
    if last_words := _LAST_WORDS.search(done.stderr):
        return Failure("crash", f"{tool} crashes: {last_words[0]}", last_words[0])
    return Failure("crash", f"{tool} crashes", _PLEA if _PLEA in done.stderr else "")


def is_hang(failure: Failure) -> bool:
    return failure.message.endswith(" hangs")


def normalised(message: str) -> str:
    """A diagnostic without the values that it quotes, so that its instances group together."""
    message = re.sub(r"^'[\w.]+' op ", "", message[:_LONGEST_MESSAGE])
    message = re.split(r"; | but |, however ", message)[0]
    # A long list of allowed types grows from one release to the next.
    message = re.sub(r"(#\d+ must be) .{80,}", r"\1 of another type", message)
    message = message.partition(": ")[0] if len(message) > 90 else message
    message = re.sub(r"llvm\.[\w.]+\d[\w.]*|'[^']*[\d<!][^']*'|![\w.]+<.*>|vector<[^>]*>", "…", message)
    return re.sub(r"-?\d+", "N", message)
