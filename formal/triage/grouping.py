"""Groups one op's faults into findings, with the known part of each apart from the new."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from formal.checks import no_regression
from formal.checks.theorem import Fault
from formal.lang.model import Model
from formal.results.finding import SEVERITY, finding_id
from formal.triage.known import BaselineEntries, Comparison, Known
from formal.triage.ordinary import oddness


@dataclass(frozen=True)
class Group:
    """The faults that make one finding. `entry` is the baseline's, if that is what makes it known."""

    model: Model
    theorem: str
    faults: Sequence[Fault]
    known: bool = False
    entry: Known | None = None

    @property
    def id(self) -> str:
        return finding_id(self.model.key, self.faults[0].group)

    @cached_property
    def shown(self) -> Fault:
        """The most ordinary of the worst faults; one that was compiled, and whose output was kept, if there is one."""
        worst = min(SEVERITY[fault.kind] for fault in self.faults)
        candidates = [fault for fault in self.faults if SEVERITY[fault.kind] == worst]
        probed = [(fault.probe, fault) for fault in candidates if fault.probe]
        compiled = [pair for pair in probed if pair[0].trace]
        pairs = [pair for pair in compiled if pair[0].trace and pair[0].trace.line] or compiled or probed
        odd = oddness(self.model.space.fields)
        return min(pairs, key=lambda pair: odd(pair[0].config))[1] if pairs else candidates[0]


def grouped(
    model: Model,
    faults: Mapping[str, Sequence[Fault]],
    comparisons: Sequence[Comparison],
    baseline: Sequence[Known],
    trusts_reference: bool,
    is_exhaustive: bool,
    inherited: frozenset[str] = frozenset(),
) -> list[Group]:
    """The first comparison is with the reference. Any other can only make a fault known."""
    alike: dict[tuple[str, str], list[Fault]] = defaultdict(list)
    ids = cache(partial(finding_id, model.key))
    for theorem, fault in _without_duplicates(faults):
        alike[theorem, ids(fault.group)].append(fault)
    entries = BaselineEntries(baseline, model, {name for _, name in alike}, is_exhaustive)
    groups = []
    for (theorem, name), members in alike.items():
        is_inherited = name in inherited
        answers = [_known_in(comparison, theorem, members) for comparison in comparisons]
        parts: dict[bool, list[Fault]] = defaultdict(list)
        covering = None
        for position, fault in enumerate(members):
            in_reference = [answer[position] for answer in answers]
            entry = entries.covering(fault, has_spread=in_reference[:1] == [False])
            covering = covering or entry
            parts[bool(entry or (trusts_reference and (is_inherited or any(in_reference))))].append(fault)
        groups += [Group(model, theorem, part, known, covering if known else None) for known, part in parts.items()]
    return groups


def _known_in(comparison: Comparison, theorem: str, faults: Sequence[Fault]) -> list[bool | None]:
    """Where the record does not say, a fault is known if the record has it anywhere, with as bad an end."""
    is_listed = comparison.lists(faults[0])
    answers = [comparison.has(theorem, fault, is_listed) for fault in faults]
    if not (is_listed or any(answers)):
        return answers
    return [not comparison.is_worse(f) if said is None else said for f, said in zip(faults, answers, strict=True)]


def _without_duplicates(faults: Mapping[str, Sequence[Fault]]) -> Iterator[tuple[str, Fault]]:
    """Each fault that no other says better."""

    def place(fault: Fault) -> object:
        trace = fault.probe and fault.probe.trace
        return fault.probe and (fault.probe.config, fault.path, fault.target or (trace and trace.target))

    judged = [f for theorem, found in faults.items() if theorem != no_regression.NAME for f in found if f.probe]
    shown = [f for f in judged if not (f.failure and f.failure.stage == "print")]
    # A failure at a target that the model has wrong is no fault of LLVM's.
    mistaken = {place(fault) for fault in judged if fault.kind == "inconsistent-model"}
    # Wrong output that a later stage refuses is not silent, and that refusal already reports it.
    refused = {place(fault) for fault in shown if fault.kind != "wrong-output"}
    explained = {place(fault) for fault in shown if not fault.is_general}
    for theorem, found in faults.items():
        for fault in found:
            is_refused = fault.kind == "wrong-output" and not fault.failure and place(fault) in refused
            # Output that differs from the reference's is news, even if it is refused as the reference's was.
            hidden = place(fault) in explained and not is_refused if theorem == no_regression.NAME else is_refused
            hidden |= fault.is_general and place(fault) in explained
            if not hidden and (fault.kind == "inconsistent-model" or not mistaken or place(fault) not in mistaken):
                yield theorem, fault
