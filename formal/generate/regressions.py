"""All that the reference compiled, for the targets that it was compiled for."""

from collections import defaultdict

from formal.execute.scheduler import gather
from formal.facts import Target
from formal.generate.search import Generator, Search
from formal.logic.terms import Config


async def _run(search: Search) -> None:
    worked = {
        probe.config: trace
        for probe in search.reference
        if (trace := probe.furthest) and trace.compiled and search.space.contains(probe.config)
    }
    await search.verify(worked)
    await search.compile([config for config, trace in worked.items() if trace.digest])
    await search.compile(worked, "bulk")
    moved: dict[Target, list[Config]] = defaultdict(list)
    for config, before in worked.items():
        now = search.traces.get(config)
        if (
            now
            and before.target
            and (now.target != before.target or now.unfinished)
            and not search.model.broken(config)
        ):
            moved[before.target].append(config)
    await gather(search.compile_for(target, configs) for target, configs in moved.items())


GENERATOR = Generator(60, _run, lambda search: bool(search.reference))
