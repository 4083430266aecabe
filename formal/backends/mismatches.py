"""Where the output for a configuration is not as the model's map says."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from formal.facts import Trace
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
    found = []
    is_named_rightly = only_assembly or same(expected.instruction, trace.instruction)
    if not is_named_rightly:
        found.append(Mismatch("instruction", expected.instruction, trace.instruction))
    # An intrinsic that has drifted may have gained parameters at its end.
    operands = trace.operands and trace.operands[: len(expected.operands) if only_assembly else None]
    if trace.instruction and operands is not None and not expected.has_operands(operands):
        found.append(Mismatch("operands", ", ".join(expected.operands), ", ".join(operands)))
    wanted = is_named_rightly and trace.assembly_command and expected.assembly
    if wanted and not any(same(wanted, opcode) for opcode in trace.assembly):
        nearest = max(trace.assembly, key=lambda opcode: SequenceMatcher(None, wanted, opcode).ratio(), default="")
        found.append(Mismatch("assembly", wanted, nearest))
    return found


@lru_cache(maxsize=4096)
def _difference(one: str, other: str, separator: str) -> tuple[str, str]:
    expected, got = one.split(separator), other.split(separator)
    changes = [change for change in SequenceMatcher(None, expected, got).get_opcodes() if change[0] != "equal"]
    (_, start, _, got_start, _), (_, _, end, _, got_end) = changes[0], changes[-1]
    wanted, instead = expected[start:end], got[got_start:got_end]
    return separator.join(wanted) or "nothing", separator.join(instead[:8]) or "nothing"
