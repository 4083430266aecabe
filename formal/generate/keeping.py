"""Which of the probes that ran are kept: those that findings, lit tests and the audit are made from."""

from itertools import chain

from formal.execute.diagnostics import normalised
from formal.facts import Evidence, Observations
from formal.generate.boundaries import Boundaries
from formal.generate.holes import refusals_of
from formal.generate.prober import Prober
from formal.generate.screening import mispredicted, telling
from formal.generate.variety import plainness
from formal.lang.model import Model
from formal.logic.terms import Config


def observations(model: Model, prober: Prober, screened: list[Config], evidence: Evidence) -> Observations:
    spare = set(screened)
    kept = [config for config in prober.breaking(0) if config not in spare]
    if screened:
        kept += telling(model, list(map(prober.probe, kept)), list(map(prober.probe, screened)))
    unrelated = refusals_of(map(prober.probe, kept))
    for verdict, bits in prober.holes:
        inside = prober.seen[verdict][bits]
        answers = ((config, prober.answers[config]) for config in prober.breaking(bits))
        others = [config for config, (other, message) in answers if other != verdict and message not in unrelated]
        kept += [*inside, *mispredicted(model.space.fields, set(inside), inside, others)]
    kept += _refusals(model, prober)
    familiar = Boundaries(model, (config for config in kept if not model.broken(config)))
    kept += chain.from_iterable(negative_tests(model, prober, familiar, prober.seen["rejected"]).values())
    return Observations(
        fields=model.space.names,
        evidence=evidence,
        probed=len(prober.answers),
        accepted=sum(map(len, prober.seen["accepted"].values())),
        avoided=prober.left_out,
        # In order, like configurations stand together, and a record compresses far better.
        probes=tuple(map(prober.probe, sorted(set(kept), key=repr))),
    )


def negative_tests(
    model: Model, prober: Prober, boundaries: Boundaries, among: dict[int, list[Config]]
) -> dict[int, list[Config]]:
    """For each rule's bit, those of the configurations that are its negative tests."""
    answers, unrelated = prober.answers, refusals_of(map(prober.probe, prober.breaking(0)))
    chosen = {}
    for index, rule in enumerate(model.rules):
        tried = (c for c in among.get(1 << index, []) if c in answers)
        refused = [c for c in tried if answers[c][0] == "rejected" and answers[c][1] not in unrelated]
        chosen[1 << index] = list(boundaries.witnesses(rule, refused))
    return chosen


def _refusals(model: Model, prober: Prober) -> list[Config]:
    """The plainest refused witnesses of each rule, and one of each further diagnostic."""
    rejected = prober.seen["rejected"]
    kept: list[Config] = []
    diagnostics: set[str] = set()
    for bits in sorted(rejected, key=lambda bits: (bits.bit_count(), bits)):
        by_message: dict[str, list[Config]] = {}
        for config in rejected[bits]:
            by_message.setdefault(prober.answers[config][1], []).append(config)
        by_diagnostic: dict[str, list[Config]] = {}
        for message, configs in by_message.items():
            by_diagnostic.setdefault(normalised(message), []).extend(configs[:50])
        for diagnostic, configs in by_diagnostic.items():
            if bits.bit_count() == 1 or diagnostic not in diagnostics:
                kept.append(min(configs[:500], key=plainness(model.space.fields)))
            diagnostics.add(diagnostic)
    return kept
