"""The simplest configuration of each instruction, for the back end to try at and around its minimum target."""

from collections import defaultdict

from formal.facts import Probe, Target, Trace
from formal.generate.search import Generator, Search
from formal.generate.variety import simplicity, varied
from formal.logic.terms import Config

# Instructions for each target at which they were seen to work, unless a model maps them to intrinsics.
_MOST = 48


async def _run(search: Search) -> None:
    model, fields, simple = search.model, search.space.fields, simplicity(search.space.fields)
    alike: dict[Target | None, dict[object, list[Config]]] = defaultdict(lambda: defaultdict(list))
    for config, trace in search.traces.items():
        if trace.skipped or trace.unfinished or model.broken(config) or _is_another_instruction(search, config, trace):
            continue
        if trace.failure is None:
            alike[trace.target][trace.instruction, trace.assembly, not model.instruction and trace.digest].append(
                config
            )
        elif trace.failure.kind in ("cannot-select", "illegal-ptx"):
            alike[None][trace.target, trace.failure.message].append(config)
    chosen = []
    for groups in alike.values():
        first, *rest = sorted((min(configs, key=simple) for configs in groups.values()), key=simple)
        chosen += [first, *varied(fields, rest)[0][: None if model.tabled else _MOST - 1]]
    probes = list(map(search.probe, sorted(chosen, key=simple)))
    wanted = [
        Probe(probe.config, "accepted", None, search.traces[probe.config], (), probe.trials)
        for probe in search.reference
        if probe.trials and probe.config in search.traces
    ]
    search.trials = await search.pipeline.trials(search.job, search.writer, probes, wanted)


def _is_another_instruction(search: Search, config: Config, trace: Trace) -> bool:
    """The model's targets say nothing of it."""
    names = [form.instruction for form in search.model.lowerings(config)]
    return (
        search.pipeline.is_inline(trace)
        and bool(names)
        and not any(search.pipeline.fits(n, trace.instruction) for n in names)
    )


GENERATOR = Generator(80, _run, lambda search: search.pipeline.has_minimum_targets)
