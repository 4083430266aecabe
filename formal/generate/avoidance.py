"""Learns which configurations bring a tool down, since each of those costs a whole process."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from formal.logic.terms import Config, Value

_Setting = tuple[int, Value]
_Failure = tuple[Config, int]

# What predicts a value: so many failures in all, and so many for each survivor that has it. Less is needed if
# no legal configuration survives with the value, as those that do survive were mostly rejected on the way.
_ENOUGH_IF_UNSEEN, _ENOUGH_IF_SEEN = (3, 0.25), (6, 3.0)
# Failures that no single value explains, after which combinations of up to so many values are suspected.
_MOST_UNEXPLAINED, _LARGEST_COMBINATION = 12, 3
# Failures with no pattern to them, and failures of any sort, after which the rest are given up.
_GIVE_UP_UNEXPLAINED, _GIVE_UP = 40, 200


class _Predictor(NamedTuple):
    """Values of fields, judged among the configurations that break certain rules or, with None, among all.

    Once it predicts failures, it is skipped wherever at least those rules are broken.
    """

    among: int | None
    settings: tuple[_Setting, ...]

    def fits(self, config: Config, broken: int) -> bool:
        for position, value in self.settings:
            if config[position] != value:
                return False
        return (self.among or 0) & ~broken == 0


class Avoidance:
    """`tolerated` is how many legal configurations may fail before any legal one is skipped."""

    def __init__(self, tolerated: int) -> None:
        self._tolerated = tolerated
        self._failed: list[_Failure] = []
        self._survivors: dict[int | None, list[Config]] = defaultdict(list)
        self._tallies: dict[int | None, tuple[int, dict[int, Counter[Value]]]] = {}
        self._predictors: dict[_Predictor, list[_Setting]] = {}
        # True for the legal configurations, False for the illegal.
        self._given_up: set[bool] = set()
        self._spares_legal = True

    def survived(self, configs: list[Config], broken: int) -> None:
        self._survivors[broken] += configs
        self._survivors[None] += configs

    def failed(self, failures: Iterable[_Failure]) -> None:
        """Add failures, and choose anew the fewest values that explain them all."""
        self._failed += failures
        unexplained, self._predictors = self._failed, {}
        while predictor := self._likeliest(unexplained) or self._combination(unexplained):
            self._predictors[predictor] = self._shared_values(
                [c for c, broken in unexplained if predictor.fits(c, broken)]
            )
            unexplained = [failure for failure in unexplained if not predictor.fits(*failure)]
        unexplained_count, failed = (Counter(not broken for _, broken in some) for some in (unexplained, self._failed))
        self._given_up = {
            legal for legal in failed if unexplained_count[legal] >= _GIVE_UP_UNEXPLAINED or failed[legal] >= _GIVE_UP
        }
        self._spares_legal = failed[True] < self._tolerated

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    @property
    def active(self) -> bool:
        return bool(self._predictors or self._given_up)

    def avoids(self, config: Config, broken: int) -> bool:
        if not broken and self._spares_legal:
            return False
        for predictor, shared in self._predictors.items():
            if predictor.fits(config, broken) and (broken or all(config[i] == value for i, value in shared)):
                return True
        return (not broken) in self._given_up

    def predicts(self, config: Config, broken: int) -> bool:
        return any(predictor.fits(config, broken) for predictor in self._predictors)

    def _shared_values(self, failures: list[Config]) -> list[_Setting]:
        """The values that the failures share and no legal survivor has.

        Any of them may be the real cause, so a legal configuration that lacks one still deserves to run.
        """
        shared = [(i, column[0]) for i, column in enumerate(zip(*failures, strict=True)) if len(set(column)) == 1]
        return [(position, value) for position, value in shared if not self._tally(0)[position][value]]

    def _likeliest(self, failures: list[_Failure]) -> _Predictor | None:
        counts = Counter(
            (among, position, value)
            for config, broken in failures
            for position, value in enumerate(config)
            for among in (None, broken)
        )
        scores: dict[_Predictor, float] = {}
        for (among, position, value), count in counts.items():
            least, ratio = _ENOUGH_IF_SEEN if self._tally(0)[position][value] else _ENOUGH_IF_UNSEEN
            if count >= least and count >= ratio * (survivors := self._tally(among)[position][value]):
                # A value that is everywhere has survivors somewhere, if not yet under these rules.
                elsewhere = self._tally(0)[position][value]
                scores[_Predictor(among, ((position, value),))] = count / (1 + survivors + elsewhere)
        return max(scores, key=scores.__getitem__, default=None)

    def _combination(self, failures: list[_Failure]) -> _Predictor | None:
        """Adds the value that best tells the failures from the survivors, until hardly a survivor has them all."""
        if len(failures) < _MOST_UNEXPLAINED:
            return None
        least, ratio = _ENOUGH_IF_SEEN
        legal = [config for config, broken in failures if not broken]
        among = 0 if 2 * len(legal) > len(failures) else None
        failing, surviving = legal if among == 0 else [config for config, _ in failures], self._survivors[among]
        settings: list[_Setting] = []
        tally = self._tally(among)
        while len(settings) < _LARGEST_COMBINATION:
            counts = Counter(setting for config in failing for setting in enumerate(config) if setting not in settings)
            scores = {(i, v): n * n / (n + tally[i][v]) for (i, v), n in counts.items() if n >= least}
            if not scores:
                return None
            position, value = max(scores, key=scores.__getitem__)
            settings.append((position, value))
            failing, surviving = ([c for c in some if c[position] == value] for some in (failing, surviving))
            if len(failing) >= ratio * len(surviving):
                return _Predictor(among, tuple(settings))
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
