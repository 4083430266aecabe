"""Chooses which configurations run. Each module with a `GENERATOR` adds some, in its `order`."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from formal.facts import Observations
from formal.generate.search import Generator, Search

_MODULES = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
GENERATORS = sorted((m.GENERATOR for m in _MODULES if hasattr(m, "GENERATOR")), key=lambda generator: generator.order)


async def observe(search: Search, generators: Sequence[Generator] = GENERATORS) -> Observations:
    for generator in generators:
        if generator.applies(search):
            search.job.phase = generator.order
            await generator.run(search)
    return search.observations()
