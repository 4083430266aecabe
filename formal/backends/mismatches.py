"""Where the output for a configuration is not as the model's map says."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from formal.facts import Trace
from formal.lang.instructions import UNUSED, spellings
from formal.lang.model import Expected


class Mismatch(NamedTuple):
    part: Literal["instruction", "operands", "assembly"]
    expected: str
    got: str

    @property
    def difference(self) -> tuple[str, str]:
        """The stretch of what was expected that is not there, and what stands in its place."""
        return _difference(
            self.expected, self.got, ", " if self.part == "operands" or ", " in self.expected + self.got else "."
        )

    @property
    def in_words(self) -> str:
        wanted, instead = self.difference
        if instead == "nothing":
            return f"{wanted} is missing"
        return f"{instead} is extra" if wanted == "nothing" else f"{instead} in place of {wanted}"

    @property
    def gist(self) -> str:
        """Equal for mismatches that differ only in numbers."""
        return re.sub(r"\d+", "N", " as ".join(self.difference))


def mismatches(
    expected: Expected, trace: Trace, same: Callable[[str, str], bool], only_assembly: bool
) -> list[Mismatch]:
    """Wrong operands count beside a wrong name, so that a known fault does not hide a second."""
    found: list[Mismatch] = []
    if not trace.instruction and trace.operands is None:
        return found
    is_named_rightly = only_assembly or same(expected.instruction, trace.instruction)
    if not is_named_rightly:
        found.append(
            Mismatch("instruction", _nearest_spelling(expected.instruction, trace.instruction), trace.instruction)
        )
    # An intrinsic that has drifted may have gained parameters at its end.
    operands = trace.operands and trace.operands[: len(expected.operands) if only_assembly else None]
    if trace.instruction and operands is not None and not expected.has_operands(operands):
        found.append(Mismatch("operands", ", ".join(_filled(expected.operands, operands)), ", ".join(operands)))
    opcodes = expected.assembly.split("; ") if is_named_rightly and trace.assembly_command else ()
    for wanted in opcodes:
        if wanted and not any(same(wanted, opcode) for opcode in trace.assembly):
            nearest = max(trace.assembly, key=partial(_likeness, wanted), default="")
            found.append(Mismatch("assembly", _nearest_spelling(wanted, nearest), nearest))
    return found


def _filled(expected: Sequence[str], got: Sequence[str]) -> list[str]:
    """With what is there in each place that may hold anything."""
    return [got[i] if own == UNUSED.data and i < len(got) else own for i, own in enumerate(expected)]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


@lru_cache(maxsize=4096)
def _nearest_spelling(name: str, got: str) -> str:
    """With the optional parts that are there, so that only what is wrong differs."""
    return min(spellings(name), key=lambda each: len({*each.split(".")} ^ {*got.split(".")}))


@lru_cache(maxsize=4096)
def _difference(one: str, other: str, separator: str) -> tuple[str, str]:
    expected, got = one.split(separator), other.split(separator)
    missing = [word for word in expected if word not in got]
    if separator == "." and missing and len(expected) - len(missing) == len(got):
        # The other qualifiers may stand in any order.
        return separator.join(missing), "nothing"
    changes = [change for change in SequenceMatcher(None, expected, got).get_opcodes() if change[0] != "equal"]
    (_, start, _, got_start, _), (_, _, end, _, got_end) = changes[0], changes[-1]
    wanted, instead = expected[start:end], got[got_start:got_end]
    return separator.join(wanted) or "nothing", separator.join(instead[:8]) or "nothing"
