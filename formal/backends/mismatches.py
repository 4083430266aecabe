"""Where the output for a configuration is not as the model's map says."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from formal.facts import Trace
from formal.lang.model import Expected


class Departure(NamedTuple):
    part: Literal["instruction", "operands", "assembly"]
    expected: str
    got: str

    @property
    def difference(self) -> tuple[str, str]:
        """The stretch of what was expected that is not there, and what stands in its place."""
        return _difference(self.expected, self.got, ", " if self.part == "operands" else ".")

    @property
    def gist(self) -> str:
        """Equal for departures that differ only in numbers."""
        return re.sub(r"\d+", "N", " as ".join(self.difference))


def departures(expected: Expected, trace: Trace, same: Callable[[str, str], bool]) -> Iterator[Departure]:
    """Wrong operands count beside a wrong name, so that a known fault does not hide a second."""
    is_named_rightly = same(expected.instruction, trace.instruction)
    if not is_named_rightly:
        yield Departure("instruction", expected.instruction, trace.instruction)
    if trace.instruction and not expected.has_operands(trace.operands):
        yield Departure("operands", ", ".join(expected.operands), ", ".join(trace.operands))
    wanted = is_named_rightly and trace.assembly_command and expected.assembly
    if wanted and not any(same(wanted, opcode) for opcode in trace.assembly):
        nearest = max(trace.assembly, key=lambda opcode: SequenceMatcher(None, wanted, opcode).ratio(), default="")
        yield Departure("assembly", wanted, nearest)


@lru_cache(maxsize=4096)
def _difference(one: str, other: str, separator: str) -> tuple[str, str]:
    expected, got = one.split(separator), other.split(separator)
    changes = [change for change in SequenceMatcher(None, expected, got).get_opcodes() if change[0] != "equal"]
    (_, start, _, got_start, _), (_, _, end, _, got_end) = changes[0], changes[-1]
    wanted, instead = expected[start:end], got[got_start:got_end]
    return separator.join(wanted) or "nothing", separator.join(instead[:8]) or "nothing"
