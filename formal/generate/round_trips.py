"""Legal configurations that were lowered, to be printed in custom assembly and parsed again."""

from formal.execute.custom_assembly import round_trips
from formal.generate.search import Generator, Search
from formal.lang.model import Model

_MOST = 96


def has_custom_assembly(model: Model) -> bool:
    """An op with no syntax of its own, or nothing to choose, gives a printer nothing to get wrong."""
    return model.definition.custom_syntax and bool(model.space.fields)


async def _run(search: Search) -> None:
    lowered = [config for config, trace in search.traces.items() if trace.digest and not search.model.broken(config)]
    chosen = lowered if search.extent.exhaustive else lowered[:_MOST]
    search.round_trips = await round_trips(search.job, search.pipeline.verifier, search.writer, chosen)


GENERATOR = Generator(70, _run, lambda search: has_custom_assembly(search.model))
