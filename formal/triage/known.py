"""The findings of stock releases. They are shown, and do not fail a run. They never feed the search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

import formal.proofs
from formal.checks.theorem import Fault
from formal.errors import UsageError
from formal.facts import Kind
from formal.lang.model import Model
from formal.logic.evaluate import predicate
from formal.logic.terms import Config
from formal.logic.where import names_broken_rules

SHIPPED = Path(formal.proofs.__file__).parent / "known.json"


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    op: str
    kind: Kind
    where: str
    releases: tuple[int, ...] = ()
    upstream: int | None = None
    intrinsics: tuple[str, ...] = ()
    # If it has any, a fault with another symptom is new.
    symptoms: tuple[str, ...] = ()
    # For an entry of a baseline: why it is accepted, and `file:line` of its condition.
    reason: str = ""
    place: str = ""
    # A condition that was fitted to a sample. Unlike `where`, it decides nothing by itself.
    seen_on: str = ""


class KnownFile(msgspec.Struct, frozen=True):
    releases: tuple[int, ...]
    findings: tuple[Known, ...]


@cache
def shipped() -> KnownFile:
    return msgspec.json.decode(SHIPPED.read_bytes(), type=KnownFile)


@dataclass(frozen=True)
class KnownFindings:
    entries: Sequence[Known] = ()

    @staticmethod
    def of_release(release: int) -> "KnownFindings":
        """A release that is not shipped takes the findings of the nearest ones on each side."""
        stock = shipped()
        below = [max(numbers)] if (numbers := [n for n in stock.releases if n <= release]) else []
        above = [min(numbers)] if (numbers := [n for n in stock.releases if n >= release]) else []
        return KnownFindings([entry for entry in stock.findings if {*below, *above} & set(entry.releases)])

    def recogniser(self, model: Model) -> Callable[[str, Fault], Known | None]:
        """A function from a fault and its finding's id to the entry that covers it."""
        entries = [(entry, _inside(model, entry)) for entry in self.entries if entry.id.startswith(f"{model.key}/")]

        def recognise(finding_id: str, fault: Fault) -> Known | None:
            for entry, inside in entries:
                if fault.entry:
                    covered = fault.entry in entry.intrinsics
                elif fault.probe:
                    covered = _same_fault(entry, finding_id, fault) and inside(fault.probe.config)
                else:
                    covered = entry.id == finding_id
                if covered:
                    return entry
            return None

        return recognise


def _same_fault(entry: Known, finding_id: str, fault: Fault) -> bool:
    if entry.symptoms and fault.symptom and fault.symptom not in entry.symptoms:
        return False
    if entry.id == finding_id:
        return True
    # A fault at another target must not cover one at the op's own, nor the reverse.
    if fault.trial or "/target/" in entry.id:
        return False
    # A hole is one fault whatever happens after it, and each wrong output is a fault of its own.
    if names_broken_rules(entry.where) or entry.kind == "wrong-output":
        return False
    # Diagnostics get reworded. Wrong output is refused only if the assembler runs.
    unassembled = fault.kind == "wrong-output" and bool(fault.probe and fault.probe.trace and fault.probe.trace.skipped)
    return entry.kind == fault.kind or (unassembled and entry.kind in ("illegal-ptx", "illegal-spirv"))


def _inside(model: Model, entry: Known) -> Callable[[Config], bool]:
    try:
        term = model.where(entry.where, any_value=True)
    except UsageError as error:
        if entry.place:
            raise UsageError(f"{entry.place}: {error}") from error
        # The entry is about fields or rules that this model does not have.
        return lambda config: False
    holds, broken = predicate(model.space.fields, term), model.broken
    return holds if names_broken_rules(entry.where) else lambda config: holds(config) and not broken(config)
