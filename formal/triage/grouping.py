"""Turns one op's counterexamples into findings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import blake2b
from itertools import product

from formal.backends import pipeline_named
from formal.checks.theorem import Behaviour, Fault
from formal.facts import Probe
from formal.generate.holes import refusals_of
from formal.generate.variety import plainness
from formal.lang.model import Model
from formal.logic.describe import shortest_text
from formal.logic.terms import Config
from formal.logic.where import BROKEN, spell
from formal.results.finding import SEVERITY, Finding, Reproducer
from formal.triage.known import Known, KnownFindings
from formal.triage.location import location_of
from formal.writer import Writer


@dataclass(frozen=True)
class Group:
    """The faults that make one finding."""

    model: Model
    theorem: str
    faults: Sequence[Fault]
    known: Known | None

    @cached_property
    def shown(self) -> Fault:
        """The plainest of the worst faults; one that has already run alone, if there is one."""
        worst = min(SEVERITY[fault.kind] for fault in self.faults)
        candidates = [fault for fault in self.faults if SEVERITY[fault.kind] == worst]
        probed = [(fault.probe, fault) for fault in candidates if fault.probe]
        alone = [pair for pair in probed if pair[0].alone]
        followed = [pair for pair in probed if pair[0].trace]
        pairs = alone or followed or probed
        plain = plainness(self.model.space.fields)
        return min(pairs, key=lambda pair: plain(pair[0].config))[1] if pairs else candidates[0]


def group_faults(model: Model, faults: Mapping[str, Sequence[Fault]], known: KnownFindings) -> list[Group]:
    """Group each theorem's faults, with the known part of a group apart from the new."""
    # Wrong output that a later stage refuses is not silent, and that refusal already reports it.
    refused = {
        f.probe.config for fs in faults.values() for f in fs if f.probe and f.kind != "wrong-output" and not f.trial
    }
    recognise = known.recogniser(model)
    groups: dict[tuple[str, str, bool], list[Fault]] = defaultdict(list)
    entries: dict[tuple[str, str, bool], Known] = {}
    for theorem, found in faults.items():
        for fault in found:
            if not (fault.kind == "wrong-output" and fault.probe and fault.probe.config in refused):
                entry = recognise(finding_id(model.key, fault.group), fault)
                key = theorem, fault.group, entry is not None
                groups[key].append(fault)
                if entry and (key not in entries or _weight(entry) > _weight(entries[key])):
                    entries[key] = entry
    return [Group(model, key[0], members, entries.get(key)) for key, members in groups.items()]


def _weight(entry: Known) -> tuple[bool, bool]:
    """A finding names a baseline's entry first, since an entry that none names is stale."""
    return bool(entry.place), bool(entry.upstream)


@cache
def finding_id(op: str, group: str) -> str:
    """A name that is safe in a URL or a file name. A long one is cut, and ends in a digest of the whole."""
    slug = re.sub(r"[^A-Za-z0-9_+/]+", "-", group).strip("-")
    kind, _, rest = slug.partition("/")
    rest = rest.replace("/", "-")
    if len(rest) > 60:
        rest = f"{rest[:52].rstrip('-')}-{blake2b(group.encode(), digest_size=3).hexdigest()}"
    return "/".join(filter(None, (op, kind, rest)))


def findings_of(groups: Sequence[Group], seen: Behaviour | None) -> Iterator[Finding]:
    for group in groups:
        model, fault = group.model, group.shown
        config = fault.probe.config if fault.probe else fault.config
        yield Finding(
            id=finding_id(model.key, fault.group),
            op=model.name,
            theorem=group.theorem,
            kind=fault.kind,
            known=group.known is not None,
            count=len(group.faults),
            where=_where(group, seen) if fault.probe and seen else _exactly(model, config),
            summary=fault.summary,
            reproducer=_reproducer(model, fault, fault.probe) if fault.probe else None,
            expected=fault.expected,
            got=fault.got,
            citation=fault.citation,
            config=None if config is None else model.space.named(config),
            intrinsics=tuple(fault.entry for fault in group.faults if fault.entry),
            symptoms=tuple(sorted({fault.symptom for fault in group.faults} - {""})),
            upstream=group.known.upstream if group.known else None,
            baseline=group.known.id if group.known and group.known.place else "",
            reason=group.known.reason if group.known else "",
            location=location_of(model.definition),
        )


def _where(group: Group, seen: Behaviour) -> str:
    """What tells the group's configurations from the other probes that break the same rules."""
    model = group.model
    probes = [fault.probe for fault in group.faults if fault.probe]
    inside = dict.fromkeys(probe.config for probe in probes)
    bits = model.broken(probes[0].config)
    others = [probe for probe in seen.by_broken_rules[bits] if probe.config not in inside]
    if bits:
        unrelated = refusals_of(seen.legal)
        others = [probe for probe in others if probe.message not in unrelated and not _excused(model, probe)]
    elif group.shown.trial:
        others = [probe for probe in others if probe.trials]
    elif probes[0].verdict == "rejected":
        others = [probe for probe in others if not _excused(model, probe)]
    elif probes[0].trace:
        # A probe that never went down the pipeline says nothing of what happens there.
        others = [probe for probe in others if probe.trace]
    outside = [probe.config for probe in others]
    if bits and probes[0].verdict == "crashed":
        inside, outside = _blurred(model, bits, inside, outside)
    given = [f"{BROKEN} == {'+'.join(rule.name for rule in model.rules_in(bits))}"] if bits else []
    return shortest_text(model.space.fields, list(inside), outside, given)


def _excused(model: Model, probe: Probe) -> bool:
    """A refusal of what a release is free to refuse says nothing of a fault's extent."""
    return probe.verdict == "rejected" and model.is_optional(probe.config)


def _blurred(
    model: Model, bits: int, inside: Iterable[Config], outside: Iterable[Config]
) -> tuple[dict[Config, None], list[Config]]:
    """The configurations with only the fields that the broken rules read.

    A crash is probed sparingly, so the other fields would only describe chance. Where the rules read one field, a
    value of it that gave no steady answer belongs to the crash: another build may well die of it.
    """
    read, fields = model.read_by(bits), model.space.fields

    def blur(config: Config) -> Config:
        return tuple(v if f.name in read else f.values[0] for f, v in zip(fields, config, strict=True))

    blurred = dict.fromkeys(map(blur, inside))
    survivors = dict.fromkeys(config for config in map(blur, outside) if config not in blurred)
    if len(read) == 1:
        each = product(*(field.values if field.name in read else field.values[:1] for field in fields))
        blurred |= dict.fromkeys(
            config for config in each if model.broken(config) & bits == bits and config not in survivors
        )
    return blurred, list(survivors)


def _exactly(model: Model, config: Config | None) -> str:
    if config is None:
        return "false"
    values = model.space.named(config).items()
    return " and ".join(f"{name} == {spell(value, model.space.names)}" for name, value in values) or "true"


def _reproducer(model: Model, fault: Fault, probe: Probe) -> Reproducer:
    pipeline = pipeline_named(model.pipeline)
    writer = Writer(model, pipeline.frame)
    trace = probe.trace
    if trace is None:
        output = probe.failure.output if probe.failure else probe.message and f"error: {probe.message}"
        return Reproducer(writer.function(probe.config), f"{pipeline.verifier} %s", output)
    shown = trace.failure.output if trace.failure else trace.line or trace.instruction
    mlir = fault.input_file or pipeline.input_file(writer, probe.config)
    return Reproducer(mlir, *(fault.shown_by or (trace.command, shown)))
