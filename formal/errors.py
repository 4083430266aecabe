"""Every way in which a run can end without a verdict. The command line exits 2 on each."""

from collections.abc import Iterable
from difflib import get_close_matches


class FormalError(Exception):
    """No verdict could be reached; the message names the cause."""


class UsageError(FormalError):
    """The user asked for something that does not exist or is past a limit."""


class ToolError(FormalError):
    """A tool is missing, or does not behave like the tool that it is named for."""


class ModelError(FormalError):
    """A model is not well formed."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, with a leading space; or nothing."""
    nearest = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""
