"""For the pipeline, where there are no rules: accepted configurations that have each value and each pair of values."""

from itertools import combinations, product

from formal.generate.open_space import OpenSpace, guessed_fields, with_value
from formal.generate.search import Generator, Search
from formal.lang.derivation import CONSTANTS
from formal.logic.terms import Config, Value

# All that were accepted, or a choice; and those that look into a suspicion.
_ALL, _MOST_CHOSEN, _MOST_RETRIED = 32, 96, 16
_MOST_ROUNDS = 6


async def _run(search: Search) -> None:
    space = OpenSpace(search)
    accepted = space.having("accepted")
    if search.extent.exhaustive:
        await search.compile_whole(accepted)
        return
    await search.compile(accepted if len(accepted) <= _ALL else _chosen(search, space, accepted))
    if not any(trace.digest for trace in search.traces.values()):
        await search.compile(space.some([config for config in accepted if config not in search.traces], _MOST_CHOSEN))
    constant = list(filter(search.space.contains, _with_constants(search, space)))
    await search.verify(constant)
    await search.compile(constant)
    await _until_one_compiles(search, space)
    if any(config not in search.traces or search.traces[config].unfinished for config in accepted):
        search.evidence = "sampled"


async def _until_one_compiles(search: Search, space: OpenSpace) -> None:
    """Only a few configurations are tried on every target, and an intrinsic may take few of its types or values."""
    for _ in range(_MOST_ROUNDS):
        waiting = sorted((config for config, trace in search.traces.items() if trace.unfinished), key=space.simplicity)
        if not waiting or any(trace.compiled for trace in search.traces.values()):
            return
        await search.compile_again(waiting)


def _chosen(search: Search, space: OpenSpace, accepted: list[Config]) -> list[Config]:
    """The simplest with each value, then with each pair of values. An integer is taken at its ends only."""
    wanted: set[tuple[int, Value]] = set()
    for position, column in enumerate(zip(*accepted, strict=True)):
        numbers = sorted({value for value in column if type(value) is int})
        wanted |= {(position, value) for value in set(column) if value not in numbers[1:-1] or value in (column[0], 1)}
    guesses = guessed_fields(search.model)
    named = [i for i, field in enumerate(search.space.fields) if field.sort != "int" and i not in guesses]
    singles: dict[object, Config] = {}
    pairs: dict[object, Config] = {}
    for config in accepted:
        for entry in wanted.intersection(enumerate(config)):
            singles.setdefault(entry, config)
        for pair in combinations([(i, config[i]) for i in named], 2):
            pairs.setdefault(pair, config)
    around = filter(search.is_accepted, space.around(accepted[0]))
    linked = [config for config in around if any(config[i] != accepted[0][i] for i in guesses)]
    first = sorted(dict.fromkeys(singles.values()), key=space.simplicity)
    return list(dict.fromkeys([*first, *linked, *pairs.values()]))[:_MOST_CHOSEN]


def _with_constants(search: Search, space: OpenSpace) -> list[Config]:
    """What failed for want of a constant, with constants for its integers."""
    if any(space.constants.values()):
        return []
    wanting = [config for config, trace in search.traces.items() if trace.failure and "immarg" in trace.failure.message]
    # An operand that was once lowered as a run-time value is not the one.
    lowered = [config for config, trace in search.traces.items() if trace.digest]
    suspects = [i for i in space.constants if not any(search.space.contains(with_value(c, i, 1)) for c in lowered)]
    return [with_value(*retry) for retry in product(space.some(wanting, _MOST_RETRIED), suspects, CONSTANTS)]


GENERATOR = Generator(41, _run, lambda search: not search.model.is_specified)
