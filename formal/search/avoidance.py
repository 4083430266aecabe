"""Learns which configurations bring a tool down, since each of those costs a whole process."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from formal.logic.terms import Config, Value

# A value of one field, judged among the configurations that break certain rules or, with None, among all.
# Once convicted, it is avoided wherever at least those rules are broken.
_Suspect = tuple[int | None, int, Value]

# What convicts a value: so many failures in all, and so many for each survivor that has it. Less is needed if
# no legal configuration survives with the value, as those that do survive were mostly rejected on the way.
_CONVICTS_STRANGE, _CONVICTS_FAMILIAR = (3, 0.25), (6, 3.0)
# Failures with no pattern to them, after which a set of broken rules is given up.
_HOPELESS = 40


class Avoidance:
    """`patience` is how many legal configurations may fail before any legal one is left out."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._failed: list[tuple[Config, int]] = []
        self._survivors: dict[int | None, list[Config]] = defaultdict(list)
        self._tallies: dict[int | None, tuple[int, dict[int, Counter[Value]]]] = {}
        self._convicted: dict[_Suspect, list[tuple[int, Value]]] = {}
        self._hopeless: set[int] = set()
        self._spares_legal = True

    def survived(self, configs: list[Config], broken: int) -> None:
        self._survivors[broken] += configs
        self._survivors[None] += configs

    def failed(self, failures: Iterable[tuple[Config, int]]) -> None:
        """Add failures, and blame the fewest values that explain them all. Earlier blame is reconsidered."""
        self._failed += failures
        unexplained, self._convicted = self._failed, {}
        while suspect := self._likeliest(unexplained):
            self._convicted[suspect] = self._accomplices([c for c, broken in unexplained if _fits(suspect, c, broken)])
            unexplained = [(config, broken) for config, broken in unexplained if not _fits(suspect, config, broken)]
        tally = Counter(broken for _, broken in unexplained)
        self._hopeless = {broken for broken, count in tally.items() if broken and count >= _HOPELESS}
        self._spares_legal = sum(not broken for _, broken in self._failed) < self._patience

    @property
    def active(self) -> bool:
        return bool(self._convicted or self._hopeless)

    def avoids(self, config: Config, broken: int) -> bool:
        if not broken and self._spares_legal:
            return False
        for suspect, accomplices in self._convicted.items():
            if _fits(suspect, config, broken) and (broken or all(config[i] == value for i, value in accomplices)):
                return True
        return broken in self._hopeless

    def _accomplices(self, failures: list[Config]) -> list[tuple[int, Value]]:
        """The values that the failures share and no legal survivor has.

        Any of them may be the real cause, so a legal configuration that lacks one still deserves to run.
        """
        shared = [(i, column[0]) for i, column in enumerate(zip(*failures, strict=True)) if len(set(column)) == 1]
        return [(position, value) for position, value in shared if not self._tally(0)[position][value]]

    def _likeliest(self, failures: list[tuple[Config, int]]) -> _Suspect | None:
        counts: Counter[_Suspect] = Counter(
            (among, position, value)
            for config, broken in failures
            for position, value in enumerate(config)
            for among in (None, broken)
        )
        guilt: dict[_Suspect, float] = {}
        for (among, position, value), count in counts.items():
            least, ratio = _CONVICTS_FAMILIAR if self._tally(0)[position][value] else _CONVICTS_STRANGE
            if count >= least and count >= ratio * (survivors := self._tally(among)[position][value]):
                # A value that is everywhere has survivors somewhere, if not yet under these rules.
                elsewhere = self._tally(0)[position][value]
                guilt[among, position, value] = count / (1 + survivors + elsewhere)
        return max(guilt, key=guilt.__getitem__, default=None)

    def _tally(self, among: int | None) -> dict[int, Counter[Value]]:
        """How many survivors have each value of each field."""
        counted, tally = self._tallies.get(among) or (0, defaultdict(Counter))
        survivors = self._survivors[among]
        if among not in self._tallies or counted < len(survivors):
            for position, column in enumerate(zip(*survivors[counted:], strict=True)):
                tally[position].update(column)
            self._tallies[among] = len(survivors), tally
        return tally


def _fits(suspect: _Suspect, config: Config, broken: int) -> bool:
    among, position, value = suspect
    return config[position] == value and (among or 0) & ~broken == 0
