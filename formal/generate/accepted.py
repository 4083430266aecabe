"""For the pipeline: every legal configuration that the verifier accepts, and a few for each missing check."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from formal.generate.search import Generator, Search
from formal.generate.unchecked_rules import accepted_sets
from formal.generate.variety import simplicity, varied
from formal.lang.model import Model
from formal.logic.describe import describe
from formal.logic.terms import Config

# So few legal configurations are all compiled, even if most of them crash a tool.
_FEW = 24
_PROVED_SAMPLES = 6


async def _run(search: Search) -> None:
    model, fields, traces, further = search.model, search.space.fields, search.traces, set(search.further)
    legal, representatives = varied(fields, [c for c in search.seen["accepted"].get(0, ()) if c not in further])
    if search.effort.by_instruction:
        # Of the legal ones that mutation came upon, only those with a new value are worth a compilation.
        sample = [config for config in search.listings.legal[0] if search.is_accepted(config)]
        has = {entry for config in sample for entry in enumerate(config)}
        novel = {entry: config for config in legal for entry in enumerate(config) if entry not in has}
        legal, representatives = varied(fields, list(dict.fromkeys([*sample, *novel.values()])))
    if len(legal) <= _FEW:
        await search.compile(legal, despite_crashes=True)
    await search.compile(legal[:representatives])
    rest = [*legal[representatives:], *filter(search.is_accepted, search.further)]
    if model.sample and search.pipeline.proves_operands(model):
        # Each is proved, and its code is kept.
        del rest[_PROVED_SAMPLES * model.sample :]
    # Synonyms side by side share a wave, in which they are selected and assembled once.
    rest.sort(key=model.expected)
    # Only a thorough run reads the output back, and a fault that shows there must be looked for in all.
    misread = any(trace.failure and trace.failure.stage == "read-back" for trace in traces.values())
    await search.compile(rest, "thorough" if misread or search.effort.by_instruction else "bulk")
    # A witness that also has a fault of legal configurations would show that fault, and not the missing check.
    failing, working = (
        [c for c in legal if c in traces and bool(traces[c].failure) == fails] for fails in (True, False)
    )
    has_other_fault = describe(fields, failing, working if failing else []).holds
    # Where the lowering is a second verifier, it takes more tries to find what gets past both.
    witnesses, most = [], search.effort.compiled_witnesses * (4 if search.pipeline.lowers_for_a_target else 1)
    # A model under which nothing is legal is at fault itself. `--within` may leave only what is illegal.
    for bits in accepted_sets(search.seen["accepted"]) if search.listings.legal[0] or search.extent.within else ():
        members = search.seen["accepted"][bits]
        clean = [config for config in members if not has_other_fault(config)] or members
        chosen = [min(clean, key=simplicity(fields)), *varied(fields, clean)[0][: most - 1]]
        witnesses += [*chosen, *_with_other_counts(model, bits, clean, chosen)]
    # Many witnesses are refused, which slows down all that share their batch.
    search.job.phase += search.effort.by_instruction
    await search.compile(witnesses, despite_crashes=True)
    if search.pipeline.lowers_for_a_target:
        _forget_survivors(search, witnesses)


def _forget_survivors(search: Search, witnesses: Sequence[Config]) -> None:
    """Where most that break a rule crash the lowering, its behaviour is undefined, and the rest differ by run."""
    crashed, survivors = Counter[int](), defaultdict[int, list[Config]](list)
    for config in filter(search.traces.__contains__, dict.fromkeys(witnesses)):
        failure, bits = search.traces[config].failure, search.model.broken(config)
        if failure is None or failure.stage != "lower":
            survivors[bits].append(config)
        elif failure.kind == "crash" and not failure.assertion:
            crashed[bits] += 1
    for config in (c for bits, configs in survivors.items() if crashed[bits] >= 3 * len(configs) for c in configs):
        del search.traces[config]


def _with_other_counts(model: Model, bits: int, members: Sequence[Config], chosen: Sequence[Config]) -> list[Config]:
    """A lowering indexes what is left unchecked, so it may crash on one count, such as none, and not on another."""
    found: list[Config] = []
    for position, name in enumerate(model.space.names):
        if name.endswith(".count") and name in model.read_by(bits):
            tried = {config[position] for config in chosen}
            found += {c[position]: c for c in reversed(members) if c[position] in {0, 1} - tried}.values()
    return found


GENERATOR = Generator(40, _run, lambda search: search.model.is_specified)
