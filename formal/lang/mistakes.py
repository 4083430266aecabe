"""Ties a mistake in a model to the line that made it."""

import inspect
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from formal.errors import FormalError, ModelError, did_you_mean
from formal.lang.op import Op

# The start of the name of a module that `--models` loaded.
USER_MODULE = "formal_user_models_"
_REPRS = (
    (r"<bound method (?:\S+\.)?(\w+) of <[^<>]*>>", r"the uncalled method \1"),
    (r"<function (?:\S+\.)?(\S+) at 0x\w+>", r"the uncalled function \1"),
    (r"<generator object \S+ at 0x\w+>", "a generator"),
    (r"<(?:\S+\.)?([AEIU]\w*|[aeiu]\w*|Op\w*) object at 0x\w+>", r"an \1"),
    (r"<(?:\S+\.)?(\w+) object at 0x\w+>", r"a \1"),
    (r"<class '(?:\S+\.)?(\w+)'>", r"the class \1"),
    (r"<module '(\S+)'[^<>]*>", r"the module \1"),
)


@contextmanager
def model_mistakes(subject: str, place: str = "") -> Iterator[None]:
    """Report an exception with the line of the model that it came from, which is `place` if none shows."""
    try:
        yield
    except FormalError:
        raise
    except SyntaxError as error:
        raise ModelError(f"{error.filename or subject}:{error.lineno or 1}: {error.msg}") from error
    except Exception as error:
        engine = [Path(__file__).parents[1] / part for part in ("lang", "logic")]
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if Path(frame.filename).parent not in engine
            and not frame.filename.endswith(("functools.py", "contextlib.py", ">"))
        ]
        place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else place
        raise ModelError(f"{place and f'{place}: '}in {subject}: {_in_words(error)}") from error


def _in_words(error: Exception) -> str:
    """Python's message, with objects named as the author of a model knows them."""
    if isinstance(error, KeyError) and error.args:
        return _without_reprs(f"there is no key {error.args[0]!r} in the dictionary")
    if isinstance(error, AttributeError) and error.name and error.obj is not None:
        owner = error.obj
        known = [name for name in dir(owner) if not name.startswith("_")]
        subject = "the model" if isinstance(owner, Op) else object.__repr__(owner)
        subject = repr(owner) if isinstance(owner, type | ModuleType) or callable(owner) else subject
        return _without_reprs(f"{subject} has no {error.name}.{did_you_mean(error.name, known)}")
    return _without_reprs(str(error) or f"it raises {type(error).__name__}")


def _without_reprs(text: str) -> str:
    for pattern, words in _REPRS:
        text = re.sub(pattern, words, text)
    return text


def is_users(op: type) -> bool:
    """Whether `--models` loaded it."""
    return op.__module__.startswith(USER_MODULE)


def places_of(op: type[Op]) -> dict[str, str]:
    """`file:line` of each member, and under "" of the class. Of a user's model, only those in the user's files."""
    places = {}
    for base in (base for base in reversed(op.__mro__) if base not in Op.__mro__ and is_users(base) == is_users(op)):
        with suppress(OSError):
            lines, start = inspect.getsourcelines(base)
            places[""] = f"{inspect.getfile(base)}:{start}"
            for number, line in reversed(list(enumerate(lines, start))):
                if (member := re.match(r"\s+(?:def )?(\w+)\s*[=(:]", line)) and member[1] in vars(base):
                    places[member[1]] = places[member[1].rstrip("_")] = f"{inspect.getfile(base)}:{number}"
    roles = {
        f"@{role}": key for key in places if isinstance(role := getattr(getattr(op, key, None), "role", None), str)
    }
    return places | {role: places[key] for role, key in roles.items()}
