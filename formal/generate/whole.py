"""Every configuration, if the space is small or `--exhaustive` is given."""

from formal.errors import UsageError
from formal.generate.effort import MOST_EXHAUSTIVE
from formal.generate.listings import STEPS
from formal.generate.search import Generator, Search
from formal.generate.variety import varied
from formal.logic.terms import lift


async def _run(search: Search) -> None:
    listings, specified = search.listings, search.model.is_specified
    if search.extent.exhaustive:
        everything = (
            listings.of(lift(True), listings.probe_values, 1024) if specified else listings.of(lift(True), widest=0)
        )
        whole = everything.head(MOST_EXHAUSTIVE, 50 * MOST_EXHAUSTIVE)
        if whole is None:
            raise UsageError(
                f"{search.model.name} has more than {MOST_EXHAUSTIVE:,} configurations, the limit of"
                " --exhaustive. Cut its space down with --within."
            )
    else:
        everything = listings.of(lift(True))
        whole = None if everything.sampled else everything.head(search.effort.whole_space, STEPS)
    if whole is not None:
        await search.verify([*(listings.legal[0] if specified else ()), *varied(search.space.fields, whole)[0]])
        search.is_covered = True
        search.evidence = search.evidence if everything.sampled else "exhaustive"


GENERATOR = Generator(10, _run, lambda search: search.model.is_specified or search.extent.exhaustive)
