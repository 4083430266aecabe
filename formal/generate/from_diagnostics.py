"""For the verifier, where there are no rules to go by: mutations of what draws a new diagnostic or is accepted."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from math import prod

from formal.execute.diagnostics import normalised
from formal.generate.open_space import OpenSpace
from formal.generate.search import Generator, Search
from formal.logic.terms import Config

# Configurations: a space that is run whole at once, random ones in the first round, and one round.
_TINY, _FIRST_DRAWS, _ROUND = 64, 16, 800
_MOST_ROUNDS, _MOST_ROUNDS_TO_FIND_ONE, _MOST_CRASHES = 3, 12, 4


async def _run(search: Search) -> None:
    space = OpenSpace(search)
    size, minimal = prod(map(len, space.values)), tuple(values[0] for values in space.values)
    most = _ROUND // 3 if search.is_slow else _ROUND

    async def verify(configs: Iterable[Config], limit: int | None = None) -> None:
        unseen = (c for c in dict.fromkeys(configs) if c not in search.answers and search.space.contains(c))
        await search.verify(list(islice(unseen, limit)))

    first = product(*space.values) if size <= _TINY else [*space.around(minimal), *space.draws(_FIRST_DRAWS)]
    await verify([minimal, *first, *space.at_run_time(minimal)])
    if search.extent.within and not search.answers:
        await verify(search.listings.draws(search.space.term, _FIRST_DRAWS))
    told: set[object] = set()
    expanded, rounds_left = {minimal}, _MOST_ROUNDS
    for _ in range(_MOST_ROUNDS_TO_FIND_ONE if size > _TINY else 0):
        accepted, crashed = (len(search.seen[verdict].get(0, ())) for verdict in ("accepted", "crashed"))
        if accepted == len(search.answers) or crashed >= _MOST_CRASHES or not rounds_left:
            break
        if size <= most:
            await verify(product(*space.values))
            break
        fresh = [config for config in _novel(search, space, told) if config not in expanded]
        if accepted:
            rounds_left = rounds_left - 1 if fresh else 0
        fresh = fresh or _rarely_refused(search, space, expanded)
        expanded.update(fresh)
        near = islice(chain.from_iterable(map(space.around, fresh)), 2 * most)
        await verify([*near, *space.draws(most // 4)], most)
    if size <= len(search.answers) and all(field.sort != "int" for field in search.space.fields):
        search.evidence = "exhaustive"


def _novel(search: Search, space: OpenSpace, told: set[object]) -> Iterator[Config]:
    for config in (*space.having("accepted"), *space.having("rejected")):
        news = set(enumerate(config)) if search.is_accepted(config) else {normalised(search.message(config))}
        if not news <= told:
            told |= news
            yield config


def _rarely_refused(search: Search, space: OpenSpace, expanded: set[Config]) -> list[Config]:
    """A rare diagnostic comes from late in the verifier, so what draws it is nearly right."""
    by_message: dict[str, list[Config]] = {}
    for config in space.having("rejected"):
        by_message.setdefault(normalised(search.message(config)), []).append(config)
    groups = [[c for c in group if c not in expanded] for group in sorted(by_message.values(), key=len)]
    return [config for group in groups for config in space.some(group, 3)]


GENERATOR = Generator(21, _run, lambda search: not search.model.is_specified and not search.is_covered)
