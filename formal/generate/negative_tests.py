"""For each way to break a rule, a rejected configuration that shows little besides that."""

from functools import cache
from itertools import chain

from formal.generate.boundaries import Boundaries
from formal.generate.neighbours import Neighbours
from formal.generate.search import Generator, Search
from formal.logic.terms import Config

_SIMPLIFYING_STEPS = 4


async def _run(search: Search) -> None:
    model, listings = search.model, search.listings
    boundaries, neighbours = (
        Boundaries(model, listings.legal[0]),
        Neighbours(model, search.space, listings.probe_values),
    )
    # What the verifier also says of legal configurations is the answer to something else.
    unrelated = set(map(search.message, search.seen["rejected"].get(0, ())))

    def best(among: dict[int, list[Config]]) -> dict[int, list[Config]]:
        chosen = {}
        for index, rule in enumerate(model.rules):
            tried = [
                c for c in among.get(1 << index, ()) if c in search.answers and search.answers[c].outcome == "refused"
            ]
            chosen[1 << index] = list(
                boundaries.witnesses(rule, [c for c in tried if search.message(c) not in unrelated])
            )
        return chosen

    @cache
    def simpler(config: Config, bits: int) -> list[Config]:
        limit = boundaries.complexity(config)
        return [c for c in neighbours.wide(config) if model.broken(c) == bits and boundaries.complexity(c) < limit]

    tests = best(search.seen["rejected"])
    for _ in range(_SIMPLIFYING_STEPS):
        for bits, configs in tests.items():
            configs += [other for config in configs for other in simpler(config, bits)]
        await search.verify(chain.from_iterable(tests.values()))
        tests = best(tests)
    search.witnesses.update(chain.from_iterable(tests.values()))


GENERATOR = Generator(30, _run, lambda search: bool(search.model.rules))
