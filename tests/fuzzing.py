"""Ways to damage an input, and the profile for a long run of the tests in `fuzz/`."""

import copy
import re
from collections import defaultdict

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

settings.register_profile(
    "fuzz", max_examples=3000, derandomize=False, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

# Ends a string, a call or a line of Python, and goes on with code.
CODE = "'\"\"\")]\nraise SystemExit('injected') #"
_PIECES = [*"\"'\\()[]{}<>,.:;=#%@!-+ \t\n\r\0é٣\u2028", '"""', "'''", "-1", "0", "9" * 25, "9" * 5000, CODE]
_JUNK = [None, True, False, 0, 1, -1, 7, 2**63, 10**30, 0.5, [], [[]], [None], {}, {"a": 1}]
_JUNK += ["", "x", "=", "=-9", "a.b", "a:b", "../up", "{0.__class__}", "{", "\x1b[2J", "é\n", "9" * 5000, CODE]


@st.composite
def damaged_text(draw, *samples):
    """A sample with a few of its words dropped, repeated, or replaced by others."""
    words = re.findall(r"\w+|\W", draw(st.sampled_from(samples)))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 4))):
        start, other = (random.randrange(len(words) + 1) for _ in range(2))
        new = [[], [random.choice(_PIECES)], words[other : other + random.choice((1, 1, 3, 20))]]
        words[start : start + random.choice((0, 1, 1, 2, 8))] = random.choice(new)
    return "".join(words)


@st.composite
def damaged_bytes(draw, sample):
    content, random = bytearray(sample), draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 4))):
        start, length = random.randrange(len(content) + 1), random.choice((1, 1, 2, 4, 8))
        new = [b"", b"\0" * length, b"\xff" * length, random.randbytes(length), random.randbytes(length)]
        content[start : start + length] = random.choice(new)
    return bytes(content)


def json_edits(document):
    """Edits for `edited`: a path, and what to put there. Each sort of place is as likely as any other."""
    sorts = defaultdict(list)
    for path, value in _places(document, ()):
        sorts[_sort_of(path)].append((path, value))
    sorts = list(sorts.values())

    def edit(random):
        places = random.choice(sorts)
        path, value = random.choice(places)
        alike = [junk for junk in _JUNK if type(junk) is type(value)]
        options = [[], [value, value], [random.choice(_JUNK)], [random.choice(places)[1]], [random.choice(alike)]]
        return path, random.choices(options, weights=(1, 1, 2, 3, 4))[0]

    return st.randoms(use_true_random=True).map(edit)


def edited(document, path, values):
    """A copy with `values` in place of the one at `path`. An object takes the first of them."""
    key, *rest = path
    changed = copy.copy(document)
    if rest:
        changed[key] = edited(document[key], rest, values)
    elif isinstance(document, list):
        changed[key : key + 1] = values
    elif values:
        changed[key] = values[0]
    else:
        del changed[key]
    return changed


def _places(value, path):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key), inner
        yield from _places(inner, (*path, key))


def _sort_of(path):
    """The path without the first index in it, which counts the rows of a table."""
    row = next((depth for depth, key in enumerate(path) if isinstance(key, int)), len(path))
    return (*path[:row], None, *path[row + 1 :])
