"""The search of one op's space: whole if it is small, else guided by the rules and by what is accepted."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from random import Random

from formal.errors import UsageError
from formal.facts import Observations, Probe
from formal.generate.boundaries import Boundaries
from formal.generate.effort import MOST_EXHAUSTIVE, Extent, effort_for
from formal.generate.holes import accepting_holes
from formal.generate.keeping import negative_tests, observations
from formal.generate.neighbours import Neighbours
from formal.generate.prober import Prober
from formal.generate.variety import plainness, varied
from formal.lang.model import Model
from formal.logic.describe import describe
from formal.logic.listing import Listing
from formal.logic.solver import Solver
from formal.logic.terms import Config, Term, Value, all_of, lift
from formal.toolchain.tools import Toolchain

_STEPS = 1_000_000
# An integer with more values than this is tried only at its boundaries.
_WIDEST = 64
_SIMPLIFYING_STEPS = 4
# So few legal configurations all go down the pipeline, even if most of them crash it.
_FEW = 24


class Search:
    def __init__(self, tools: Toolchain, model: Model, extent: Extent, progress: Callable[[int], None]) -> None:
        self._tools, self._model, self._extent, self._progress = tools, model, extent, progress
        self._prober = Prober(tools, model, progress)
        if extent.deep and self._prober.verifier.mode.split:
            raise UsageError(
                f"--deep would take hours on LLVM {tools.version}, whose verifier must be asked about one"
                " configuration at a time. It needs LLVM 20 or later."
            )
        self._effort = effort_for(model, self._prober.verifier.mode.split)
        self._space = model.space.within(model.where(extent.within)) if extent.within else model.space
        self._fields = model.space.fields

    def run(self) -> Observations:
        everything = self._listing(lift(True), widest=_WIDEST)
        if self._extent.exhaustive:
            everything = self._listing(lift(True), self._probe_values, widest=1024)
            whole = everything.head(MOST_EXHAUSTIVE, 50 * MOST_EXHAUSTIVE)
            if whole is None:
                raise UsageError(
                    f"{self._model.name} has more than {MOST_EXHAUSTIVE:,} configurations, the limit of"
                    " --exhaustive. Cut its space down with --within."
                )
        else:
            whole = None if everything.sampled else everything.head(self._effort.whole_space, _STEPS)
        if whole is None:
            screened = self._explore(everything)
            if self._prober.had_luck():
                # Another configuration crashed in its place, so this is not the search that other runs make.
                self._prober = Prober(self._tools, self._model, self._progress)
                screened = self._explore(everything)
        else:
            screened = []
            self._prober.verify([*self._legal[0], *varied(self._fields, whole)[0]])
        self._follow(screened)
        complete = whole is not None and not everything.sampled and not self._prober.left_out
        return observations(self._model, self._prober, screened, "exhaustive" if complete else "guided")

    def alone(self, probe: Probe) -> Probe:
        target = self._target(probe.config) if probe.trace or not self._model.broken(probe.config) else None
        return self._prober.alone(probe.config, target, was_accepted=probe.verdict == "accepted")

    def one(self, config: Config) -> Probe:
        """Run one configuration as far down the pipeline as it gets."""
        return self._prober.alone(config, self._target(config))

    def _random(self, purpose: object) -> Random:
        """Each choice has its own numbers, so that a change in one leaves the others as they are."""
        return Random(f"{self._model.name} {purpose}")

    def _listing(
        self, formula: Term, extra: dict[str, tuple[Value, ...]] | None = None, widest: int = _WIDEST
    ) -> Listing:
        return Listing(self._space, formula, widest, extra)

    def _draws(self, formula: Term, count: int, extra: dict[str, tuple[Value, ...]] | None = None) -> list[Config]:
        """Varied solutions, mostly of those that no release may refuse: a refusal of the others shows nothing."""
        optional, random = self._model.may_reject, self._random(count)
        binding = [] if optional.op == "const" else self._listing(formula & ~optional, extra).draws(count, random)
        binding = binding[: count * 3 // 4]
        return list(dict.fromkeys([*binding, *self._listing(formula, extra).draws(count - len(binding), random)]))

    @cached_property
    def _legal(self) -> tuple[list[Config], int]:
        """The legal configurations to run, and how many at the front represent all."""
        found = self._listing(self._model.legal).head(self._effort.legal, _STEPS)
        if found is None:
            drawn, _ = varied(self._fields, self._draws(self._model.legal, 4 * self._effort.legal_sample))
            found = drawn[: self._effort.legal_sample]
        return varied(self._fields, found or self._solved(self._model.legal))

    @cached_property
    def _probe_values(self) -> dict[str, tuple[Value, ...]]:
        """Each field's probe values, and the least and the greatest that are legal."""
        values = {field.name: field.values for field in self._fields}
        for field, column in zip(self._fields, zip(*self._legal[0], strict=True), strict=False):
            if field.sort == "int" and (numbers := [value for value in column if isinstance(value, int)]):
                values[field.name] = tuple(dict.fromkeys([*field.values, min(numbers), max(numbers)]))
        return values

    def _solved(self, formula: Term) -> list[Config]:
        """Z3's example, for a formula whose solutions lie away from the probe values."""
        found = Solver().find(all_of([formula, self._space.term]), self._fields)
        return [] if found is None else [found]

    def _explore(self, everything: Listing) -> list[Config]:
        """Put configurations to the verifier. Returns the legal ones that are only screened."""
        effort, (legal, representatives) = self._effort, self._legal
        neighbours = Neighbours(self._model, self._space, self._probe_values)
        witnesses = []
        for rule in self._model.rules:
            formula = self._model.breaking_only(rule)
            found = self._listing(formula, self._probe_values).head(effort.all_witnesses, _STEPS // 10)
            if found is None:
                found = self._draws(formula, effort.witness_sample, self._probe_values)
            witnesses += found or self._solved(formula)
        if self._prober.verifier.mode.split:
            # Its waves run as two batches at once, in which witnesses would die of what crashes legal ones too.
            self._prober.verify(legal)
        # Witnesses come before neighbours, so that a crash is put down to as few rules as possible.
        self._prober.verify([*legal, *self._shuffled(witnesses)])
        accepted_first = sorted(legal[:representatives], key=lambda config: not self._is_accepted(config))
        offered = {*legal, *witnesses}
        wide = _unseen(
            map(neighbours.wide, [*accepted_first, *legal[representatives:]]), offered, effort.wide_neighbours
        )
        near = _unseen(map(neighbours.near, legal), offered, effort.near_neighbours)
        drawn = everything.draws(effort.random_sample, self._random("any"))
        offered.update(drawn)
        left_over = self._left_over()
        screened = [config for config in left_over if config not in offered]
        self._prober.verify([*self._shuffled([*wide, *near, *drawn]), *screened])
        if self._extent.deep:
            starts = dict.fromkeys([*legal, *left_over])
            illegal = (filter(self._model.broken, neighbours.wide(config)) for config in starts)
            self._prober.verify(self._shuffled(_unseen(illegal, offered, MOST_EXHAUSTIVE)))
        self._simplify_witnesses(neighbours)
        expanded: set[tuple[str, int]] = set()
        while fresh := [hole for hole in self._prober.holes if hole not in expanded]:
            expanded.update(fresh)
            self._prober.verify(self._shuffled(c for hole in fresh for c in self._around(neighbours, *hole)))
        return [config for config in screened if config in self._prober.answers]

    def _simplify_witnesses(self, neighbours: Neighbours) -> None:
        """Step from each negative test to plainer ones, so that it shows little besides its fault."""
        boundaries = Boundaries(self._model, self._legal[0])
        oddness, broken = boundaries.oddness, self._model.broken
        best: dict[int, list[Config]] = self._prober.seen["rejected"]
        for _ in range(_SIMPLIFYING_STEPS):
            best = negative_tests(self._model, self._prober, boundaries, best)
            for bits, configs in best.items():
                configs += [
                    n for c in configs for n in neighbours.wide(c) if broken(n) == bits and oddness(n) < oddness(c)
                ]
            self._prober.verify(chain.from_iterable(best.values()))

    def _shuffled(self, configs: Iterable[Config]) -> list[Config]:
        """Varied early waves show which configurations crash before many of them are run."""
        shuffled = list(configs)
        front = self._random("order").sample(shuffled, min(len(shuffled), 2048))
        return list(dict.fromkeys([*front, *shuffled]))

    def _around(self, neighbours: Neighbours, verdict: str, bits: int) -> Iterator[Config]:
        """Neighbours that map a hole's extent, or break fewer of its rules."""
        members, _ = varied(self._fields, self._prober.seen[verdict][bits])
        for config in chain.from_iterable(map(neighbours.wide, members[: self._effort.hole_members])):
            broken = self._model.broken(config)
            if verdict == "accepted" or (broken != bits and broken & bits == broken):
                yield config

    def _is_accepted(self, config: Config) -> bool:
        return self._prober.answers.get(config, ("",))[0] == "accepted"

    @cached_property
    def _best_target(self) -> str:
        floors = sorted(set(map(self._model.floor, self._legal[0])))
        return self._prober.pipeline.most_capable(self._tools, floors) if floors else ""

    def _target(self, config: Config) -> str:
        """A legal configuration must work at its floor. An illegal one must not fail for want of a target."""
        return self._best_target if self._model.broken(config) else self._model.floor(config)

    def _follow(self, screened: list[Config]) -> None:
        prober, spare = self._prober, set(screened)
        kept = [config for config in prober.seen["accepted"].get(0, []) if config not in spare]
        accepted, representatives = varied(self._fields, kept)
        if len(accepted) <= _FEW:
            prober.follow_anyway(accepted, self._target)
        prober.follow(accepted[:representatives], self._target, thorough=True)
        # Synonyms side by side share a batch, in which they are selected and assembled once.
        rest = [*accepted[representatives:], *filter(self._is_accepted, screened)]
        rest.sort(key=lambda config: repr(self._model.expected(config)))
        # Only a thorough run reads the output back, and a fault that shows there must be looked for in all.
        misread = any(trace.failure and trace.failure.kind == "wrong-output" for trace in prober.traces.values())
        prober.follow(rest, self._target, thorough=misread)

        # A witness that also has a fault of legal configurations would show that fault, not its hole's.
        traced = [config for config in accepted if config in prober.traces]
        failing = describe(
            self._fields,
            [config for config in traced if prober.traces[config].failure],
            [config for config in traced if not prober.traces[config].failure],
        )
        witnesses = []
        for bits in accepting_holes(prober.seen["accepted"]) if self._legal[0] else ():
            members = prober.seen["accepted"][bits]
            clean = [config for config in members if not failing.holds(config)] or members
            plainest = min(clean, key=plainness(self._fields))
            witnesses += [plainest, *varied(self._fields, clean)[0][: self._effort.witnesses_followed - 1]]
        prober.follow_anyway(list(dict.fromkeys(witnesses)), self._target)

    def _left_over(self) -> list[Config]:
        """The legal configurations, or a larger sample than the one that the search starts from."""
        effort, listing = self._effort, self._listing(self._model.legal)
        found = listing.head(effort.screened_infinite if listing.sampled else effort.screened_finite, 10 * _STEPS)
        return self._draws(self._model.legal, effort.screened_sample) if found is None else found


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
