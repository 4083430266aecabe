"""One op's search: runs the configurations that the generators choose, and keeps what each stage said of them.

A crash costs a process, so configurations run in waves, and those that are like earlier crashes are skipped.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from formal.backends.base import Depth, Pipeline
from formal.execute.diagnostics import normalised
from formal.execute.mlir import Verify
from formal.execute.scheduler import Job, gather
from formal.execute.stages import Result
from formal.facts import Evidence, Observations, Probe, Reply, Target, Trace, Trial, Verdict
from formal.generate.avoidance import Avoidance
from formal.generate.effort import Extent, effort_for
from formal.generate.flaky import Alike
from formal.generate.listings import Listings
from formal.generate.unchecked_rules import accepted_sets, crashing_sets
from formal.generate.variety import simplicity
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.writer import Writer

_VERDICTS: dict[str, Verdict] = {"passed": "accepted", "refused": "rejected", "crashed": "crashed"}
# Small waves let the search learn from crashes before it has run into many. LLVM IR can be large.
_FIRST_WAVE, _LARGEST_VERIFIED, _LARGEST_COMPILED = 512, 32_768, 1024


@dataclass(frozen=True)
class Generator:
    order: int
    run: Callable[["Search"], Awaitable[None]]
    applies: Callable[["Search"], bool] = lambda search: True


class Search:
    """`reference` holds what an earlier toolchain did with the op. Only what worked there may steer a generator."""

    def __init__(
        self,
        job: Job,
        model: Model,
        pipeline: Pipeline,
        extent: Extent,
        reference: Sequence[Probe] = (),
        progress: Callable[[int], None] = lambda count: None,
    ) -> None:
        self.job, self.model, self.pipeline, self.extent, self.reference = job, model, pipeline, extent, reference
        self.writer, self._verifier, self._progress = Writer(model, pipeline.frame), Verify(pipeline.verifier), progress
        self.space = model.space.within(model.where(extent.within)) if extent.within else model.space
        # Whether the verifier must be asked about one configuration at a time.
        self.is_slow = self._verifier.flags(job.tools) is None
        self.effort = effort_for(model, self.is_slow, pipeline.lowers_for_a_target and not extent.deep)
        self.listings = Listings(model, self.space, self.effort)
        self._partial: Evidence = "guided" if model.is_specified else "sampled"
        self.evidence: Evidence = self._partial
        # Whether a generator has run the whole space, and the legal configurations that are only run in bulk.
        self.is_covered, self.further = False, list[Config]()
        self.traces: dict[Config, Trace] = {}
        self.elsewhere: dict[Config, list[Trace]] = defaultdict(list)
        self.trials: dict[Config, tuple[Trial, ...]] = {}
        self.paths: dict[Config, list[Trace]] = {}
        self.round_trips: dict[Config, Reply] = {}
        # Rejected illegal configurations that a generator wants kept.
        self.witnesses: set[Config] = set()
        self._failures, self._worked_on = Avoidance(tolerated=6), dict[Target, None]()
        self.restart()

    def restart(self) -> None:
        """Forget what the verifier has said."""
        self.answers: dict[Config, Result] = {}
        # The configurations with each verdict, by the rules that they break.
        self.seen: dict[Verdict, dict[int, list[Config]]] = defaultdict(lambda: defaultdict(list))
        self._crashes, self._flaky, self._skipped = Avoidance(tolerated=12), dict[Alike, None](), set[Config]()

    def random(self, purpose: object) -> Random:
        return self.listings.random(purpose)

    def is_accepted(self, config: Config) -> bool:
        return config in self.answers and self.answers[config].outcome == "passed"

    def message(self, config: Config) -> str:
        return failure.message if (failure := self.answers[config].failure) else ""

    @property
    def unchecked_sets(self) -> list[tuple[Verdict, int]]:
        """Each verdict and set of broken rules that is a fault of its own."""
        sets: dict[Verdict, list[int]] = {
            "accepted": accepted_sets(self.seen["accepted"]),
            "crashed": crashing_sets(self.seen["crashed"]),
        }
        return [(verdict, bits) for verdict in sets for bits in sets[verdict]]

    async def verify(self, configs: Iterable[Config]) -> None:
        """Put those configurations to the verifier that it has not seen yet."""
        waiting = [config for config in dict.fromkeys(configs) if config not in self.answers]
        self._skipped.difference_update(waiting)
        await self._in_waves(waiting, self._verify_wave, self._crashes, _LARGEST_VERIFIED)

    async def missed_a_crash(self) -> bool:
        """Whether a configuration that crashes came through a batch, as an out-of-bounds read now and then does."""
        rejected = ((config, bits) for bits, configs in self.seen["rejected"].items() for config in configs)
        spared = [c for c, bits in rejected if self._crashes.predicts(c, bits)] if self._crashes.active else []
        results = await self.job.run(self._verifier, list(map(self.writer.unit, spared[:_FIRST_WAVE])))
        return any(result.outcome == "crashed" for result in results)

    async def compile(
        self, configs: Iterable[Config], depth: Depth | None = None, despite_crashes: bool = False
    ) -> None:
        """Send those that the verifier has accepted down the pipeline. Only a map is worth the slow stages."""
        waiting = [
            config for config in dict.fromkeys(configs) if config not in self.traces and self.is_accepted(config)
        ]
        chosen = depth or ("thorough" if self.model.is_specified else "plain")
        avoidance = Avoidance(0) if despite_crashes else self._failures
        self._skipped.difference_update(waiting)
        await self._in_waves(waiting, lambda wave: self._compile_wave(wave, chosen), avoidance, _LARGEST_COMPILED)

    async def compile_whole(self, configs: Sequence[Config]) -> None:
        """Compile accepted configurations until each has a verdict."""
        while waiting := [c for c in configs if c not in self.traces or self.traces[c].unfinished]:
            await self.compile_again(waiting)

    async def compile_again(self, configs: Sequence[Config]) -> None:
        """Forget which were left unfinished, and look for a target for a few more of these."""
        self.traces = {config: trace for config, trace in self.traces.items() if not trace.unfinished}
        await self.compile(configs, despite_crashes=True)

    async def compile_for(self, target: Target, configs: Sequence[Config]) -> None:
        """Compile accepted configurations for one more target."""
        configs = [c for c in configs if all(trace.target != target for trace in self.elsewhere.get(c, ()))]
        traces = await self.pipeline.compile(self.job, self.writer, configs, [target], "plain")
        for config, trace in zip(configs, traces, strict=True):
            self.elsewhere[config] += [trace] if trace else []

    def probe(self, config: Config) -> Probe:
        result = self.answers[config]
        if result.failure:
            return Probe(config, _VERDICTS[result.outcome], result.failure)
        elsewhere, trials = tuple(self.elsewhere.get(config, ())), self.trials.get(config, ())
        trace, paths = self.traces.get(config), tuple(self.paths.get(config, ()))
        return Probe(config, "accepted", None, trace, elsewhere, trials, self.round_trips.get(config), paths=paths)

    def observations(self) -> Observations:
        """Of the illegal configurations that were rejected, those are kept that show where a missing check ends."""
        whole = {0, *(bits for _, bits in self.unchecked_sets)}
        kept = {c for by_rules in self.seen.values() for bits in whole for c in by_rules.get(bits, ())}
        if self.pipeline.lowers_for_a_target and self.model.is_specified:
            # The lowering may yet refuse a configuration, so one that was only accepted shows nothing.
            kept = {config for config in kept if not self.is_accepted(config)}
        kept.update(self.witnesses, self.round_trips, self._refusals(), self.traces)
        return Observations(
            fields=self.model.space.names,
            evidence=self._partial if self._skipped else self.evidence,
            probed=len(self.answers),
            accepted=sum(map(len, self.seen["accepted"].values())),
            avoided=len(self._skipped),
            # In order, like configurations stand together, and a record compresses far better.
            probes=tuple(map(self.probe, sorted(kept & self.answers.keys(), key=repr))),
        )

    def _refusals(self) -> Iterable[Config]:
        """The simplest witness of each diagnostic for each rule, and one of each further diagnostic."""
        rejected, diagnostics = self.seen["rejected"], set[str]()
        for bits in sorted(rejected, key=lambda bits: (bits.bit_count(), bits)):
            by_diagnostic: dict[str, list[Config]] = defaultdict(list)
            for config in rejected[bits]:
                by_diagnostic[normalised(self.message(config))].append(config)
            for diagnostic, configs in by_diagnostic.items():
                if bits.bit_count() == 1 or diagnostic not in diagnostics:
                    yield min(configs[:_FIRST_WAVE], key=self._simplicity)
                diagnostics.add(diagnostic)

    @cached_property
    def _simplicity(self) -> Callable[[Config], tuple[int, ...]]:
        return simplicity(self.space.fields)

    async def _in_waves(
        self,
        waiting: list[Config],
        run: Callable[[list[Config]], Awaitable[list[Config]]],
        avoidance: Avoidance,
        most: int,
    ) -> None:
        """`run` returns what it did not get to. What is put off gets another look at the end, on more evidence."""
        broken, put_off = self.model.broken, list[Config]()
        size = min(_FIRST_WAVE if avoidance.has_failures else 8 * _FIRST_WAVE, most)
        while waiting:
            wave: list[Config] = []
            taken = 0
            while len(wave) < size and taken < len(waiting):
                chunk, taken = waiting[taken : taken + size], taken + size
                for config in chunk if avoidance.active else ():
                    (put_off if avoidance.avoids(config, broken(config)) else wave).append(config)
                wave += () if avoidance.active else chunk
            left_over = await run(wave) if wave else []
            waiting = left_over + waiting[taken:]
            size = _FIRST_WAVE if left_over else min(size * 8, most)
            if not waiting and wave:
                waiting, put_off = put_off, []
        self._skipped.update(put_off)

    async def _verify_wave(self, wave: list[Config]) -> list[Config]:
        asked = self._without_flaky(wave)
        results = await self.job.run(self._verifier, list(map(self.writer.unit, asked)))
        answers = {config: result for config, result in zip(asked, results, strict=True) if result.outcome != "not-run"}
        self._progress(len(answers))
        if flaky := [config for config, result in answers.items() if result.flaky and result.outcome == "refused"]:
            self._flaky |= dict.fromkeys(Alike.of(self.model, config) for config in flaky)
            self._forget_flaky()
            answers = {config: answers[config] for config in self._without_flaky(list(answers))}
        self.answers |= answers
        groups: dict[tuple[str, int], list[Config]] = defaultdict(list)
        for (config, result), bits in zip(answers.items(), map(self.model.broken, answers), strict=True):
            groups[result.outcome, bits].append(config)
        for (outcome, bits), configs in groups.items():
            self.seen[_VERDICTS[outcome]][bits] += configs
            self._crashes.survived([] if outcome == "crashed" else configs, bits)
        self._crashes.failed((c, bits) for (end, bits), configs in groups.items() if end == "crashed" for c in configs)
        return [config for config in asked if config not in answers and config not in self._skipped]

    def _without_flaky(self, configs: list[Config]) -> list[Config]:
        """The others count as skipped, whether or not they have run."""
        flaky = {config for alike in self._flaky for config in alike.among(configs)}
        self._skipped |= flaky
        return [config for config in configs if config not in flaky] if flaky else configs

    def _forget_flaky(self) -> None:
        for bits, configs in self.seen["rejected"].items():
            self.seen["rejected"][bits] = self._without_flaky(configs)
        self.answers = {config: result for config, result in self.answers.items() if config not in self._skipped}

    async def _compile_wave(self, wave: list[Config], depth: Depth) -> list[Config]:
        groups: dict[tuple[tuple[Target, ...], int], list[Config]] = defaultdict(list)
        for config, bits in zip(wave, map(self.model.broken, wave), strict=True):
            groups[self._targets_for(config, not bits), bits].append(config)
        await gather(self._compile_group(configs, targets, depth) for (targets, _), configs in groups.items())
        legal = [config for config in wave if config in self.traces and not self.model.broken(config)]
        fatal = {config for config in legal if Result("refused", failure=self.traces[config].failure).is_fatal}
        self._failures.survived([config for config in legal if config not in fatal], 0)
        self._failures.failed((config, 0) for config in legal if config in fatal)
        return [config for config in wave if config not in self.traces]

    async def _compile_group(self, configs: list[Config], stated: Sequence[Target], depth: Depth) -> None:
        targets = stated or [
            *(self._worked_on | dict.fromkeys(self.pipeline.capable_targets(self.job.tools, self.model.definition)))
        ]
        traces = await self.pipeline.compile(self.job, self.writer, configs, targets, depth)
        self.traces |= {config: trace for config, trace in zip(configs, traces, strict=True) if trace}
        self._worked_on |= {t.target: None for t in traces if t and t.target and t.compiled and not t.skipped}

    def _targets_for(self, config: Config, is_legal: bool) -> tuple[Target, ...]:
        """A legal configuration must work at its minimum target. An illegal one must not fail for want of one."""
        own = self.model.targets(config)[:1]
        if is_legal or (self.pipeline.lowers_for_a_target and own and own[0] in self._minimums):
            return own
        return self._minimums if self.pipeline.lowers_for_a_target else self._most_capable

    @cached_property
    def _minimums(self) -> tuple[Target, ...]:
        stated = set(map(self.model.minimum_target, self.listings.legal[0])) if self.model.is_specified else set()
        return tuple(sorted(target for target in stated if target))

    @cached_property
    def _most_capable(self) -> tuple[Target, ...]:
        return (self.pipeline.most_capable(self.job.tools, self._minimums),) if self._minimums else ()
