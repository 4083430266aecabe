"""Ties a mistake in a model to the line that made it."""

import inspect
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from formal.errors import FormalError, ModelError
from formal.lang.op import Op

# The start of the name of a module that `--models` loaded.
USER_MODULE = "formal_user_models_"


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
        raise ModelError(f"{place and f'{place}: '}in {subject}: {error}") from error


def places_of(op: type[Op]) -> dict[str, str]:
    """`file:line` of each member that a user's file declares, and under "" of the class."""
    places = {}
    for base in (base for base in reversed(op.__mro__) if base.__module__.startswith(USER_MODULE)):
        with suppress(OSError):
            lines, start = inspect.getsourcelines(base)
            places[""] = f"{inspect.getfile(base)}:{start}"
            for number, line in reversed(list(enumerate(lines, start))):
                if (member := re.match(r"\s+(?:def )?(\w+)\s*[=(:]", line)) and member[1] in vars(base):
                    places[member[1]] = places[member[1].rstrip("_")] = f"{inspect.getfile(base)}:{number}"
    return places
