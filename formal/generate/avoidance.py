"""Learns which configurations bring a tool down, since each of those costs a whole process."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from formal.logic.terms import Config, Value

_Setting = tuple[int, Value]
_Failure = tuple[Config, int]

# What predicts a value: so many failures in all, and so many for each survivor that has it. Less is needed if
# no legal configuration survives with the value, as those that do survive were mostly rejected on the way.
_CONVICTS_STRANGE, _CONVICTS_FAMILIAR = (3, 0.25), (6, 3.0)
# Failures that no single value explains, after which combinations of up to so many values are suspected.
_PUZZLING, _LARGEST_COMBINATION = 12, 3
# Failures with no pattern to them, and failures of any sort, after which the rest are given up.
_HOPELESS, _MOST_FAILURES = 40, 200


class _Suspect(NamedTuple):
    """Values of fields, judged among the configurations that break certain rules or, with None, among all.

    Once convicted, it is avoided wherever at least those rules are broken.
    """

    among: int | None
    settings: tuple[_Setting, ...]

    def fits(self, config: Config, broken: int) -> bool:
        for position, value in self.settings:
            if config[position] != value:
                return False
        return (self.among or 0) & ~broken == 0


class Avoidance:
    """`patience` is how many legal configurations may fail before any legal one is left out."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._failed: list[_Failure] = []
        self._survivors: dict[int | None, list[Config]] = defaultdict(list)
        self._tallies: dict[int | None, tuple[int, dict[int, Counter[Value]]]] = {}
        self._convicted: dict[_Suspect, list[_Setting]] = {}
        # True for the legal configurations, False for the illegal.
        self._given_up: set[bool] = set()
        self._spares_legal = True

    def survived(self, configs: list[Config], broken: int) -> None:
        self._survivors[broken] += configs
        self._survivors[None] += configs

    def failed(self, failures: Iterable[_Failure]) -> None:
        """Add failures, and blame the fewest values that explain them all. Earlier blame is reconsidered."""
        self._failed += failures
        unexplained, self._convicted = self._failed, {}
        while suspect := self._likeliest(unexplained) or self._combination(unexplained):
            self._convicted[suspect] = self._accomplices([c for c, broken in unexplained if suspect.fits(c, broken)])
            unexplained = [failure for failure in unexplained if not suspect.fits(*failure)]
        puzzles, failed = (Counter(not broken for _, broken in some) for some in (unexplained, self._failed))
        self._given_up = {legal for legal in failed if puzzles[legal] >= _HOPELESS or failed[legal] >= _MOST_FAILURES}
        self._spares_legal = failed[True] < self._patience

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    @property
    def active(self) -> bool:
        return bool(self._convicted or self._given_up)

    def avoids(self, config: Config, broken: int) -> bool:
        if not broken and self._spares_legal:
            return False
        for suspect, accomplices in self._convicted.items():
            if suspect.fits(config, broken) and (broken or all(config[i] == value for i, value in accomplices)):
                return True
        return (not broken) in self._given_up

    def predicts(self, config: Config, broken: int) -> bool:
        return any(suspect.fits(config, broken) for suspect in self._convicted)

    def _accomplices(self, failures: list[Config]) -> list[_Setting]:
        """The values that the failures share and no legal survivor has.

        Any of them may be the real cause, so a legal configuration that lacks one still deserves to run.
        """
        shared = [(i, column[0]) for i, column in enumerate(zip(*failures, strict=True)) if len(set(column)) == 1]
        return [(position, value) for position, value in shared if not self._tally(0)[position][value]]

    def _likeliest(self, failures: list[_Failure]) -> _Suspect | None:
        counts = Counter(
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
                guilt[_Suspect(among, ((position, value),))] = count / (1 + survivors + elsewhere)
        return max(guilt, key=guilt.__getitem__, default=None)

    def _combination(self, failures: list[_Failure]) -> _Suspect | None:
        """Adds the value that best tells the failures from the survivors, until hardly a survivor has them all."""
        if len(failures) < _PUZZLING:
            return None
        least, ratio = _CONVICTS_FAMILIAR
        legal = [config for config, broken in failures if not broken]
        among = 0 if 2 * len(legal) > len(failures) else None
        failing, surviving = legal if among == 0 else [config for config, _ in failures], self._survivors[among]
        settings: list[_Setting] = []
        tally = self._tally(among)
        while len(settings) < _LARGEST_COMBINATION:
            counts = Counter(setting for config in failing for setting in enumerate(config) if setting not in settings)
            guilt = {(i, v): n * n / (n + tally[i][v]) for (i, v), n in counts.items() if n >= least}
            if not guilt:
                return None
            position, value = max(guilt, key=guilt.__getitem__)
            settings.append((position, value))
            failing, surviving = ([c for c in some if c[position] == value] for some in (failing, surviving))
            if len(failing) >= ratio * len(surviving):
                return _Suspect(among, tuple(settings))
            tally = _count(defaultdict(Counter), surviving)
        return None

    def _tally(self, among: int | None) -> dict[int, Counter[Value]]:
        """How many survivors have each value of each field."""
        counted, tally = self._tallies.get(among) or (0, defaultdict(Counter))
        survivors = self._survivors[among]
        if among not in self._tallies or counted < len(survivors):
            self._tallies[among] = len(survivors), _count(tally, survivors[counted:])
        return tally


def _count(tally: dict[int, Counter[Value]], configs: Sequence[Config]) -> dict[int, Counter[Value]]:
    for position, column in enumerate(zip(*configs, strict=True)):
        tally[position].update(column)
    return tally
