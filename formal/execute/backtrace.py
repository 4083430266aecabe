"""Runs a reproducer again for the stack of its crash, which a search has no time to have symbolized."""

import re
import shlex

from formal.toolchain.tools import Toolchain

_MOST_FRAMES = 6
_LONGEST_NAME = 140
# With llvm-symbolizer, and without.
_FRAME = re.compile(r"^ *(?:#\d+|\d+ +\S+) +0x[0-9a-f]+ (?P<function>(?!\(/)\S.*?)(?: \(/.*| \+ \d+)?$", re.MULTILINE)
# What runs only because the tool is already dying.
_REPORTING = re.compile(
    r"llvm::sys::|SignalHandler|llvm::report_|llvm::llvm_unreachable|_*(?:GI_+)?(?:pthread_kill|raise|gsignal|abort"
    r"|assert_|restore_rt|libc_|nl_load|start\b)"
)


def backtrace(tools: Toolchain, command: str, mlir: str) -> tuple[str, ...]:
    """The innermost functions that have a name; none if the command does not crash this time."""
    stages: list[list[str]] = [[]]
    for word in shlex.split(command):
        if word == "|":
            stages.append([])
        elif word != "%s":
            stages[-1].append(word)
    text = mlir.encode()
    for tool, *arguments in stages:
        if (path := tools.find(tool)) is None:
            break
        done = tools.runner.run(path, arguments, text, "symbolized")
        if done.status != 0:
            return frames_in(done.stderr)
        text = done.raw
    return ()


def frames_in(stderr: str) -> tuple[str, ...]:
    named = (_short(frame["function"]) for frame in _FRAME.finditer(stderr) if not _REPORTING.match(frame["function"]))
    return tuple(dict.fromkeys(named))[:_MOST_FRAMES]


def _short(function: str) -> str:
    """Without its parameters. A build with debug information adds the file, of which the name is enough."""
    place = re.search(r" \S*?([^/\s:]+:\d+)(?::\d+)?$", function)
    name = function[: place.start() if place else None].replace("(anonymous namespace)::", "").partition("(")[0]
    return name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME) + (f" at {place[1]}" if place else "")
