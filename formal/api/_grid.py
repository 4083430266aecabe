"""An op's probes, laid out by its two main fields, with what each layer of the toolchain made of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, zip_longest
from operator import itemgetter
from typing import NamedTuple

from formal.api._judge import Judgement
from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Fault
from formal.facts import Probe, Trace, Value
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.logic.where import unquoted
from formal.results.grid import AGREES, DISAGREES, LACKS, LAX, MARKS, UNSEEN, Axis, Cell, Grid, Outcome

OTHER = "other"
_MOST_ROWS, _MOST_COLUMNS = 160, 16
_FEWEST_LISTED = 4
_BACK_END_KINDS = ("cannot-select", "illegal-ptx", "illegal-spirv")


class _Placing(NamedTuple):
    axis: Axis
    place: Callable[[Config], int]


def grid_of(judgement: Judgement, most_listed: int) -> Grid | None:
    """Every kept probe counts towards its cell's marks; about `most_listed` are spelled out, faults first."""
    seen = judgement.behaviour
    if seen is None or not seen.observations.probes:
        return None
    faults: dict[Config, list[tuple[str, Fault]]] = defaultdict(list)
    for finding, group in zip(judgement.findings, judgement.groups, strict=True):
        for fault in group.faults:
            if fault.probe:
                faults[fault.probe.config].append((finding.id, fault))
    rows, columns = _axes(seen)
    members: dict[tuple[int, int], list[tuple[Config, Outcome]]] = defaultdict(list)
    for bits, probes in sorted(seen.by_broken_rules.items()):
        broken = tuple(rule.name for rule in seen.model.rules_in(bits))
        for probe in probes:
            outcome = _outcome(seen, probe, broken, faults.get(probe.config, ()))
            members[rows.place(probe.config), columns.place(probe.config)].append((probe.config, outcome))

    values: list[dict[Value, int]] = [{} for _ in seen.model.space.fields]
    outcomes: dict[Outcome, int] = {}

    def numbered(config: Config, outcome: Outcome) -> tuple[int, ...]:
        indices = (known.setdefault(value, len(known)) for known, value in zip(values, config, strict=True))
        return *indices, outcomes.setdefault(outcome, len(outcomes))

    share = _share(sorted(map(len, members.values())), most_listed)
    cells = tuple(
        Cell(
            *place,
            marks=_overall({outcome.marks for _, outcome in inside}),
            count=len(inside),
            findings=tuple(sorted({name for _, outcome in inside for name in outcome.findings})),
            listed=tuple(numbered(*member) for member in _telling(inside, share)),
        )
        for place, inside in sorted(members.items())
    )
    return Grid(rows.axis, columns.axis, cells, seen.model.space.names, tuple(map(tuple, values)), tuple(outcomes))


def _outcome(seen: Behaviour, probe: Probe, broken: tuple[str, ...], faults: Sequence[tuple[str, Fault]]) -> Outcome:
    trace = probe.trace
    result = probe.message
    if trace:
        result = trace.failure.message if trace.failure else trace.instruction
    if broken:
        marks = LACKS + (AGREES if probe.verdict == "rejected" else LAX) + UNSEEN * 3
    else:
        marks = _marks_of_legal(seen, probe, [fault for _, fault in faults if not fault.is_general])
    return Outcome(marks, probe.verdict, broken, result, tuple(dict.fromkeys(name for name, _ in faults)))


def _marks_of_legal(seen: Behaviour, probe: Probe, faults: Sequence[Fault]) -> str:
    model, accepted = seen.model, probe.verdict == "accepted"
    specification = AGREES if model.is_specified else UNSEEN
    verifier = AGREES if accepted else DISAGREES if faults else LACKS
    if any(fault.lacks_target_check for fault in faults):
        verifier, faults = LAX, [fault for fault in faults if not fault.lacks_target_check]
    lowering, assembler = (
        _marks_downstream(seen, probe.config, probe.trace, faults)
        if probe.trace and probe.failure is seen.failure(probe)
        else (UNSEEN, UNSEEN)
    )
    table = UNSEEN
    if model.tabled and model.instruction:
        has_entry = seen.has_instruction(probe.config)
        table = AGREES if has_entry else DISAGREES if accepted and faults else LACKS
    return specification + verifier + lowering + table + assembler


def _marks_downstream(seen: Behaviour, config: Config, trace: Trace, faults: Sequence[Fault]) -> tuple[str, str]:
    """The marks of the lowering and of the assembler."""
    failure = trace.failure
    if failure and not (failure.kind in _BACK_END_KINDS or (failure.kind == "crash" and trace.instruction)):
        return DISAGREES, UNSEEN
    in_assembly = [f for f in faults if f.trial or (f.shown_by and f.shown_by[0] == trace.assembly_command)]
    wrong = any(fault.kind == "wrong-output" and fault not in in_assembly for fault in faults)
    if failure and seen.model.instruction and trace.instruction:
        # No finding names a wrong instruction that a later stage refuses, but the lowering is still at fault.
        wrong = not seen.pipeline.same_instruction(seen.expected(config).instruction, trace.instruction)
    assembler = DISAGREES if failure or in_assembly else UNSEEN if trace.skipped or trace.unfinished else AGREES
    return DISAGREES if wrong else AGREES, assembler


def _overall(marks: Iterable[str]) -> str:
    return "".join(max(layer, key=MARKS.index) for layer in zip(*marks, strict=True))


def _share(sizes: Sequence[int], budget: int) -> int:
    """How many configurations each cell may list, given the cells' sizes from the smallest up."""
    for position, size in enumerate(sizes):
        if size > (share := budget // (len(sizes) - position)):
            return max(share, _FEWEST_LISTED)
        budget -= size
    return sizes[-1]


def _telling(members: Sequence[tuple[Config, Outcome]], most: int) -> list[tuple[Config, Outcome]]:
    """One of each sort of outcome in turn, starting with the disagreements."""
    sorts: dict[object, list[tuple[Config, Outcome]]] = defaultdict(list)
    for member in members:
        outcome = member[1]
        sorts[outcome.marks, outcome.broken, outcome.findings].append(member)
    ordered = sorted(sorts.values(), key=lambda sort: _urgency(sort[0]))
    chosen = islice(filter(None, chain.from_iterable(zip_longest(*ordered))), most)
    return sorted(chosen, key=_urgency)


def _urgency(member: tuple[Config, Outcome]) -> tuple[bool, bool, tuple[str, ...]]:
    outcome = member[1]
    return DISAGREES not in outcome.marks, not outcome.findings, outcome.broken


def _axes(seen: Behaviour) -> tuple[_Placing, _Placing]:
    """Shape by type; for an op with no shape, the two fields that vary most among its legal configurations."""
    model, fields = seen.model, seen.model.space.fields
    everything = [probe.config for probe in seen.observations.probes]
    legal = [probe.config for probe in seen.legal] or everything
    variety = [len(set(column)) for column in zip(*legal, strict=True)]
    # Names before numbers, then attributes before types, which mostly follow from them.
    attributes = {i for attribute in model.attributes for i in model.positions[attribute.name]}
    ranked = sorted(
        (i for i in range(len(fields)) if variety[i] > 1),
        key=lambda i: (fields[i].sort == "int", i not in attributes or variety[i] < 3, -variety[i]),
    )
    shapes = [model.positions[a.name] for a in model.attributes if a.definition.kind in ("struct", "int-array")]
    shape = next(([i for i in positions if not fields[i].name.endswith(".length")] for positions in shapes), None)
    row = shape if shape and any(variety[i] > 1 for i in shape) else ranked[:1]
    column = [i for i in ranked if i not in row][:1]
    return (
        _placing(model, row, legal, everything, _MOST_ROWS),
        _placing(model, column, legal, everything, _MOST_COLUMNS),
    )


def _placing(
    model: Model, positions: Sequence[int], legal: Sequence[Config], everything: Sequence[Config], most: int
) -> _Placing:
    """Values that nothing legal has share one last label, as do those past `most`."""
    if not positions:
        return _Placing(Axis("", ("all",)), lambda config: 0)
    fields = [model.space.fields[i] for i in positions]
    # With the position repeated, one field gives a tuple too.
    key = itemgetter(*positions, positions[0])

    def order(values: Config) -> list[tuple[bool, int]]:
        return [
            (value is None, value if isinstance(value, int) else field.values.index(value))
            for field, value in zip(fields, values, strict=False)
        ]

    keys = sorted(set(map(key, legal)), key=order)[:most]
    index = {values: number for number, values in enumerate(keys)}
    labels = ["×".join(unquoted(value, "absent") for value in values[:-1]) for values in keys]
    labels += [OTHER] * any(key(config) not in index for config in everything)
    stem, parts = fields[0].name.rpartition(".")[0], [field.name.rpartition(".")[2] for field in fields]
    title = fields[0].name if len(fields) == 1 else f"{stem} {'×'.join(parts)}"
    return _Placing(Axis(title, tuple(labels)), lambda config: index.get(key(config), len(keys)))
