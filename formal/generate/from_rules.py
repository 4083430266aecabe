"""For the verifier: what a model's rules allow, what breaks just one of them, and the mutations of both."""

from collections.abc import Iterable, Iterator
from itertools import chain

from formal.errors import UsageError
from formal.facts import Verdict
from formal.generate.effort import MOST_EXHAUSTIVE
from formal.generate.listings import STEPS
from formal.generate.neighbours import Neighbours
from formal.generate.search import Generator, Search
from formal.generate.variety import varied
from formal.logic.terms import Config, lift


async def _run(search: Search) -> None:
    if search.extent.deep and search.is_slow:
        raise UsageError(
            f"--deep would take hours on LLVM {search.job.tools.version}, whose verifier must be asked about one"
            " configuration at a time. It needs LLVM 20 or later."
        )
    await _explore(search)
    if await search.missed_a_crash():
        # Another configuration crashed in its place, so this is not the search that other runs make.
        search.restart()
        await _explore(search)


async def _explore(search: Search) -> None:
    model, effort, listings = search.model, search.effort, search.listings
    legal, representatives = listings.legal
    neighbours = Neighbours(model, search.space, listings.probe_values)
    witnesses = []
    for formula in map(model.breaking_only, model.rules):
        found = listings.of(formula, listings.probe_values).head(effort.all_witnesses, STEPS // 10)
        if found is None:
            found = listings.draws(formula, effort.witness_sample, listings.probe_values)
        witnesses += found or listings.solved(formula)
    # Witnesses come before mutations, so that a crash is put down to as few rules as possible.
    await search.verify([*legal, *_shuffled(search, witnesses)])
    accepted_first = sorted(legal[:representatives], key=lambda config: not search.is_accepted(config))
    offered = {*legal, *witnesses}
    wide = _unseen(map(neighbours.wide, [*accepted_first, *legal[representatives:]]), offered, effort.wide_neighbours)
    near = _unseen(map(neighbours.near, legal), offered, effort.near_neighbours)
    drawn = listings.of(lift(True)).draws(effort.random_sample, search.random("any"))
    offered.update(drawn)
    search.further = [config for config in listings.further_legal if config not in offered]
    await search.verify([*_shuffled(search, [*wide, *near, *drawn]), *search.further])
    if search.extent.deep:
        illegal = (filter(model.broken, neighbours.wide(c)) for c in dict.fromkeys([*legal, *listings.further_legal]))
        await search.verify(_shuffled(search, _unseen(illegal, offered, MOST_EXHAUSTIVE)))
    expanded: set[tuple[Verdict, int]] = set()
    while fresh := [entry for entry in search.unchecked_sets if entry not in expanded]:
        expanded.update(fresh)
        await search.verify(_shuffled(search, (c for entry in fresh for c in _around(search, neighbours, *entry))))


def _shuffled(search: Search, configs: Iterable[Config]) -> list[Config]:
    """Varied early waves show which configurations crash before many of them are run."""
    listed = list(configs)
    return list(dict.fromkeys([*search.random("order").sample(listed, min(len(listed), 2048)), *listed]))


def _around(search: Search, neighbours: Neighbours, verdict: Verdict, bits: int) -> Iterator[Config]:
    """Mutations that map the extent of a missing check, or break fewer of its rules."""
    members, _ = varied(search.space.fields, search.seen[verdict][bits])
    for config in chain.from_iterable(map(neighbours.wide, members[: search.effort.mutated_witnesses])):
        broken = search.model.broken(config)
        if verdict == "accepted" or (broken != bits and broken & bits == broken):
            yield config


def _unseen(groups: Iterable[Iterator[Config]], offered: set[Config], budget: int) -> list[Config]:
    """The first configurations that have not been offered. They count as offered from now on."""
    found: list[Config] = []
    for config in chain.from_iterable(groups):
        if len(found) == budget:
            break
        if config not in offered:
            offered.add(config)
            found.append(config)
    return found


GENERATOR = Generator(20, _run, lambda search: search.model.is_specified and not search.is_covered)
