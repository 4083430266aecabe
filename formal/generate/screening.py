"""Chooses which of very many legal configurations to keep: those that the rest cannot stand for."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from formal.backends import pipeline_named
from formal.backends.mismatches import departures
from formal.execute.diagnostics import normalised
from formal.facts import Probe
from formal.generate.variety import varied
from formal.lang.model import Model
from formal.logic.describe import describe
from formal.logic.terms import Config, Field

_FIRST_ADDED = 100
_FAITHFUL = ("faithful",)


def telling(model: Model, kept: Sequence[Probe], screened: Sequence[Probe]) -> list[Config]:
    """Those of the screened that must be kept too, for each fault's description to be right of all of them."""
    outcomes = {probe.config: outcome for probe in (*kept, *screened) if (outcome := _outcome(model, probe))}
    by_outcome = defaultdict(set)
    for config, outcome in outcomes.items():
        by_outcome[outcome].add(config)
    chosen = [probe.config for probe in kept if probe.config in outcomes]
    spare, known = [probe.config for probe in screened if probe.config in outcomes], len(chosen)
    for outcome, inside in by_outcome.items():
        if outcome is not _FAITHFUL:
            chosen += mispredicted(model.space.fields, inside, chosen, spare)
    return chosen[known:]


def mispredicted(
    fields: Sequence[Field], inside: set[Config], kept: Sequence[Config], spare: Sequence[Config]
) -> list[Config]:
    """Enough of the spare configurations that what tells the kept ones `inside` from the others is right of all."""
    added: list[Config] = []
    while True:
        given = [*kept, *added]
        holds = describe(fields, [c for c in given if c in inside], [c for c in given if c not in inside]).holds
        if not (wrong := [config for config in spare if holds(config) != (config in inside)]):
            return added
        added += varied(fields, wrong)[0][: max(_FIRST_ADDED, len(added))]


def _outcome(model: Model, probe: Probe) -> Hashable:
    """Equal for probes that show one fault. None for one that says nothing of any fault."""
    trace = probe.trace
    if probe.verdict != "accepted":
        excused = probe.verdict == "rejected" and model.is_optional(probe.config)
        return None if excused else (probe.verdict, normalised(probe.message))
    if trace is None:
        return None
    if trace.failure:
        return trace.failure.kind, normalised(trace.failure.message)
    same = pipeline_named(model.pipeline).same_instruction
    if model.instruction and (wrong := tuple(d.gist for d in departures(model.expected(probe.config), trace, same))):
        return wrong
    return ("skipped", trace.skipped) if trace.skipped else _FAITHFUL
