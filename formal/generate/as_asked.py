"""For the verifier: where it refuses what is legal, the counts that it asks for instead.

They may break several rules at once, so that no single mutation gets past it.
"""

import re
from collections.abc import Iterator

from formal.execute.diagnostics import normalised
from formal.generate.open_space import with_value
from formal.generate.search import Generator, Search
from formal.generate.variety import varied
from formal.logic.terms import Config

_STARTS, _STEPS = 32, 4


async def _run(search: Search) -> None:
    fields = search.space.fields
    refused = varied(fields, search.seen["rejected"].get(0, ()))[0][:_STARTS]
    # For each configuration, the diagnostics on the way to it.
    reached = {config: {normalised(search.message(config))} for config in refused}
    for _ in range(_STEPS):
        steps = {new: said for config, said in reached.items() for new in _recounted(search, config)}
        await search.verify(steps)
        answers = {c: normalised(search.message(c)) for c in steps if c in search.answers and not search.is_accepted(c)}
        further = [config for config, answer in answers.items() if answer not in steps[config]]
        reached = {config: {*steps[config], answers[config]} for config in varied(fields, further)[0][: 4 * _STARTS]}


def _recounted(search: Search, config: Config) -> Iterator[Config]:
    """With one count set to a number in the diagnostic, or halved or doubled."""
    numbers = [int(number) for number in re.findall(r"\b\d{1,3}(?!\d)", search.message(config))]
    for position, (name, count) in enumerate(zip(search.space.names, config, strict=True)):
        if name.endswith(".count") and isinstance(count, int):
            changed = (with_value(config, position, n) for n in (*numbers, count // 2, count * 2) if n != count)
            yield from filter(search.space.contains, changed)


GENERATOR = Generator(25, _run, lambda search: bool(search.model.rules))
