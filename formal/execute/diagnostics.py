"""Reads what the tools print when they refuse something, or die."""

import re
from functools import lru_cache

from formal.facts import Failure, StageName
from formal.toolchain.process import Completed

MLIR_ERROR = re.compile(
    r'^(?:(?:loc\()?"?p"?:(?P<index>\d{1,9}):1\)?|within split at [^\n]*? offset :\d+:\d+'
    r"|<stdin>:(?P<line>\d{1,9}):\d+): error: (?P<message>.*)",
    re.MULTILINE,
)
# The patterns that normalise a message take quadratic time.
_LONGEST_MESSAGE = 4000
# Printed whichever thread crashes. "Stack dump:" is not.
_PLEA = "PLEASE submit a bug report"
_FATAL_ERROR = re.compile(r"LLVM ERROR: .*")
_ASSERTION = re.compile(r"^(?:\S+: \S+:\d+: (?P<function>.*): )?(?P<text>Assertion [`'].*' failed)", re.MULTILINE)
_UNREACHABLE = re.compile(
    r"^(?:(?P<text>.*)\n)?UNREACHABLE executed(?: at (?:.*/)?(?P<file>[^/:\n]+):\d+)?", re.MULTILINE
)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")


def crash(tool: str, stage: StageName, done: Completed) -> Failure:
    """A crash, without the addresses, the signal, the paths and the line numbers, which differ from build to build."""
    said = done.stderr
    if done.hung:
        return Failure("crash", f"{tool} hangs", "", stage)
    if "Assertion " in said and (found := _ASSERTION.search(said)):
        place = f" in {_function_name(found['function'])}" if found["function"] else ""
        return Failure("crash", f"{tool} crashes{place}: {found['text']}", found["text"], stage, assertion=True)
    if "UNREACHABLE" in said and (found := _UNREACHABLE.search(said)):
        place = f" in {found['file']}" if found["file"] else ""
        message = f"{tool} crashes{place}: UNREACHABLE executed{f': {text}' if (text := found['text']) else ''}"
        return Failure("crash", message, "UNREACHABLE executed", stage, assertion=True)
    if found := _FATAL_ERROR.search(said):
        return Failure("crash", f"{tool} crashes: {found[0]}", found[0], stage)
    return Failure("crash", f"{tool} crashes", _PLEA if _PLEA in said else "", stage)


def _function_name(signature: str) -> str:
    """Compilers spell a signature in different ways, and agree on its last name."""
    signature, count = signature[:_LONGEST_MESSAGE].replace("(anonymous namespace)", ""), 1
    while count:
        signature, count = _TEMPLATE_ARGUMENTS.subn("", signature.replace("decltype(auto)", "auto"))
    return re.split(r"[ :*&]", signature.partition("(")[0])[-1]


def is_deliberate(failure: Failure) -> bool:
    """Whether the tool stopped itself for a reason that the machine has no part in."""
    return failure.assertion or (bool(_FATAL_ERROR.match(failure.output)) and "memory" not in failure.output)


def is_hang(failure: Failure) -> bool:
    return failure.message.endswith(" hangs")


@lru_cache(maxsize=16384)
def normalised(message: str) -> str:
    """A diagnostic without the values that it quotes, so that its instances group together."""
    message = re.sub(r"^'[\w.]+' op ", "", message[:_LONGEST_MESSAGE])
    message = re.split(r"; | but |, however ", message)[0]
    # A long list of allowed types grows from one release to the next.
    message = re.sub(r"(#\d+ must be) .{80,}", r"\1 of another type", message)
    message = message.partition(": ")[0] if len(message) > 90 else message
    message = re.sub(r"llvm\.[\w.]+\d[\w.]*|'[^']*[\d<!][^']*'|![\w.]+<.*>|vector<[^>]*>", "…", message)
    return re.sub(r"-?\d+", "N", message)
