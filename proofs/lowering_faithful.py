"""What the real toolchain emits is what the map says: instruction, modifiers, immediates, operand order."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from formal.facts import Probe, Trace
from formal.proofs.theorem import Behaviour, Fault, Theorem


def counterexamples(seen: Behaviour) -> Iterator[Fault]:
    same = lru_cache(maxsize=None)(seen.pipeline.same_instruction)
    for probe in seen.legal:
        trace = probe.trace
        if trace is None or (trace.failure and not trace.instruction):
            continue
        expected = seen.model.expected(probe.config)
        if not same(expected.instruction, trace.instruction):
            yield _fault(probe, trace, expected.instruction, trace.instruction or "nothing", ".")
        elif expected.operands != trace.operands:
            yield _fault(probe, trace, ", ".join(expected.operands), ", ".join(trace.operands), ", ")
        elif (
            expected.assembly and trace.assembly_command and not any(same(expected.assembly, a) for a in trace.assembly)
        ):
            nearest = max(trace.assembly, key=lambda text: _likeness(expected.assembly, text), default="")
            yield _fault(probe, trace, expected.assembly, nearest or "nothing", ".", (trace.assembly_command, nearest))


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _fault(
    probe: Probe,
    trace: Trace,
    expected: str,
    got: str,
    separator: str,
    shown_by: tuple[str, str] | None = None,
) -> Fault:
    wanted, instead = _difference(tuple(expected.split(separator)), tuple(got.split(separator)), separator)
    if separator != ".":
        summary, group = f"the operands are wrong: {instead} in place of {wanted}", "operands"
    else:
        summary, group = f"{wanted} is lowered as {instead}", re.sub(r"\d+", "N", f"{wanted} as {instead}")
    return Fault("wrong-output", f"wrong-output/{group}", summary, probe, expected, got, shown_by=shown_by)


@lru_cache(maxsize=4096)
def _difference(expected: Sequence[str], got: Sequence[str], separator: str) -> tuple[str, str]:
    changes = [change for change in SequenceMatcher(None, expected, got).get_opcodes() if change[0] != "equal"]
    (_, start, _, got_start, _), (_, _, end, _, got_end) = changes[0], changes[-1]
    wanted, instead = expected[start:end], got[got_start:got_end]
    return separator.join(wanted) or "nothing", separator.join(instead[:8]) or "nothing"


THEOREM = Theorem("lowering-faithful", counterexamples, lambda model: model.instruction is not None)
