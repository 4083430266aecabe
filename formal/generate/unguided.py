"""The search of an op with no model. With no rules to go by, it follows the verifier's diagnostics."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, product
from math import prod
from random import Random

from msgspec.structs import replace

from formal.backends import pipeline_named
from formal.backends.base import has_verified
from formal.backends.llvm_pipeline import LlvmPipeline
from formal.backends.reprinting import is_reprinted, reprint
from formal.errors import ModelError, UsageError
from formal.execute.diagnostics import normalised
from formal.execute.verifier import Answer, Verifier
from formal.facts import Observations, Probe, Trace
from formal.generate.effort import MOST_EXHAUSTIVE, Extent
from formal.generate.twins import differ, never_lowered, twins
from formal.generate.variety import plainness, varied
from formal.lang.derivation import CONSTANTS, Choice, MaybeConstant
from formal.lang.model import Model
from formal.logic.terms import Config, Value
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

# Configurations for the verifier: a space that is run whole at once, random ones in the first wave, and one wave.
_TINY, _FIRST_DRAWS, _WAVE = 64, 16, 800
_MOST_WAVES, _MOST_WAVES_TO_FIND_ONE, _MOST_CRASHES = 3, 12, 4
# Configurations for the pipeline: all that were accepted, or a choice; and those that look into a suspicion.
_FOLLOW_ALL, _MOST_FOLLOWED, _MOST_RETRIED = 32, 96, 16
_EXHAUSTIVE_BATCH = 400


class UnguidedSearch:
    def __init__(self, tools: Toolchain, model: Model, extent: Extent, progress: Callable[[int], None]) -> None:
        self._tools, self._model, self._extent, self._progress = tools, model, extent, progress
        pipeline = pipeline_named(model.pipeline)
        if not isinstance(pipeline, LlvmPipeline):
            raise ModelError(f"the model of {model.name} needs a rule or a lowering to go down {model.pipeline}")
        self._pipeline = pipeline
        self._verifier = Verifier(tools, self._pipeline.verifier)
        self._writer = Writer(model, self._pipeline.frame)
        self._space = model.space.within(model.where(extent.within)) if extent.within else model.space
        self._fields = model.space.fields
        self._plain_values = plainness(self._fields)
        self._random = Random(model.name)
        self._answers: dict[Config, Answer] = {}
        self._traces: dict[Config, Trace] = {}
        self._constants = {model.positions[o.name][-1]: o for o in model.operands if isinstance(o, MaybeConstant)}
        self._guesses = [
            position
            for value in (*model.operands, *model.results)
            if isinstance(value.types, Choice) and value.types.guessed
            for position in model.positions[value.name][:1]
        ]
        # Constants are left to the pipeline, which is where they matter.
        self._values: list[Sequence[Value]] = [
            field.values
            if position not in self._constants
            else CONSTANTS[:1]
            if self._is_immediate(position)
            else [None]
            for position, field in enumerate(self._fields)
        ]

    def run(self) -> Observations:
        if self._extent.exhaustive:
            self._run_everything()
        else:
            self._explore()
            self._follow(self._chosen())
            if not self._lowered():
                self._follow(self._some([c for c in self._having("accepted") if c not in self._traces], _MOST_FOLLOWED))
            self._follow([*self._with_constants(), *self._flips()])
        self._look_on_other_targets()
        self._reprint()
        return self._observations()

    def alone(self, probe: Probe) -> Probe:
        config, before, trace = probe.config, probe.trace, None
        if before:
            [trace] = self._pipeline.follow(self._tools, self._writer, [config], before.target, False)
        if before and trace:
            # One target cannot show a failure that was not seen on all.
            trace = trace if before.failure or not trace.failure else replace(before, line=before.instruction)
            trace = replace(trace, digest=trace.digest and (before.digest or trace.digest))
            if before.reprint:
                trace = replace(trace, reprint=reprint(self._tools, self._verifier.tool, self._writer, [config])[0])
            if has_verified(trace):
                return Probe(config, "accepted", "", trace, alone=True)
        verdict, message = self._verifier.alone(self._writer, config)
        return Probe(config, verdict, message, trace if verdict == "accepted" else None, alone=True)

    def _is_immediate(self, position: int) -> bool:
        return self._constants[position].immediate

    def _plainness(self, config: Config) -> tuple[int, ...]:
        steps = [values.index(v) if v in values else 1 for v, values in zip(config, self._values, strict=True)]
        return sum(map(bool, steps)), *self._plain_values(config)

    def _some(self, configs: list[Config], most: int) -> list[Config]:
        return self._random.sample(configs, min(len(configs), most))

    def _lowered(self) -> list[Config]:
        return [config for config, trace in self._traces.items() if trace.digest]

    def _having(self, verdict: str) -> list[Config]:
        return sorted((c for c, answer in self._answers.items() if answer[0] == verdict), key=self._plainness)

    def _verify(self, configs: Iterable[Config], most: int | None = None) -> None:
        unseen = (c for c in dict.fromkeys(configs) if c not in self._answers and self._space.contains(c))
        if wave := list(islice(unseen, most)):
            answers = self._verifier.verify(self._writer, wave)
            self._answers |= {config: answer for config, answer in zip(wave, answers, strict=True) if answer}
            self._progress(len(wave) - answers.count(None))

    def _run_everything(self) -> None:
        if prod(len(field.values) for field in self._fields) > MOST_EXHAUSTIVE:
            raise UsageError(
                f"{self._model.name} has more than {MOST_EXHAUSTIVE:,} configurations, the limit of --exhaustive"
            )
        waiting = sorted(filter(self._space.contains, product(*(f.values for f in self._fields))), key=self._plainness)
        while waiting := [config for config in waiting if config not in self._answers]:
            self._verify(waiting, _WAVE)
        waiting = self._having("accepted")
        while waiting:
            self._follow(waiting[:_EXHAUSTIVE_BATCH])
            waiting = [c for c in waiting[1:] if c not in self._traces or not self._traces[c].target]

    def _explore(self) -> None:
        """Go on from each configuration that draws a new diagnostic, or is accepted with a new value."""
        size, plainest = prod(map(len, self._values)), tuple(values[0] for values in self._values)
        wave = _WAVE // 3 if self._verifier.mode.split else _WAVE
        first = product(*self._values) if size <= _TINY else [*self._around(plainest), *self._draws(_FIRST_DRAWS)]
        self._verify([plainest, *first, *self._at_run_time(plainest)])
        told: set[object] = set()
        expanded = {plainest}
        waves_left = _MOST_WAVES
        for _ in range(_MOST_WAVES_TO_FIND_ONE if size > _TINY else 0):
            verdicts = Counter(verdict for verdict, _ in self._answers.values())
            if verdicts.keys() == {"accepted"} or verdicts["crashed"] >= _MOST_CRASHES or not waves_left:
                break
            if size <= wave:
                self._verify(product(*self._values))
                break
            fresh = [config for config in self._novel(told) if config not in expanded]
            if verdicts["accepted"]:
                waves_left = waves_left - 1 if fresh else 0
            fresh = fresh or self._rarely_refused(expanded)
            expanded.update(fresh)
            near = islice(chain.from_iterable(map(self._around, fresh)), 2 * wave)
            self._verify([*near, *self._draws(wave // 4)], wave)

    def _novel(self, told: set[object]) -> Iterator[Config]:
        for config in (*self._having("accepted"), *self._having("rejected")):
            verdict, message = self._answers[config]
            news = set(enumerate(config)) if verdict == "accepted" else {normalised(message)}
            if not news <= told:
                told |= news
                yield config

    def _rarely_refused(self, expanded: set[Config]) -> list[Config]:
        """A rare diagnostic comes from late in the verifier, so what draws it is nearly right."""
        by_message: dict[str, list[Config]] = {}
        for config in self._having("rejected"):
            by_message.setdefault(normalised(self._answers[config][1]), []).append(config)
        groups = [[c for c in group if c not in expanded] for group in sorted(by_message.values(), key=len)]
        return [config for group in groups for config in self._some(group, 3)]

    def _around(self, config: Config) -> Iterator[Config]:
        """One field changed; or one type, wherever it stands."""
        for position, (old, values) in enumerate(zip(config, self._values, strict=True)):
            for new in values:
                yield _with(config, position, new)
                if isinstance(old, str) and config.count(old) > 1:
                    yield tuple(
                        new if v == old and new in vs else v for v, vs in zip(config, self._values, strict=True)
                    )

    def _draws(self, count: int) -> Iterator[Config]:
        """Half of them stay near the plainest configuration."""
        random = self._random
        for index in range(count):
            rate = 0.3 if index % 2 else 1
            yield tuple(random.choice(values) if random.random() < rate else values[0] for values in self._values)

    def _at_run_time(self, config: Config) -> Iterator[Config]:
        """The configuration with all its constants, and with each of them, as run-time values."""
        fixed = [position for position in self._constants if config[position] is not None]
        for freed in (fixed, *([position] for position in fixed)):
            yield tuple(None if position in freed else value for position, value in enumerate(config))

    def _chosen(self) -> list[Config]:
        """The plainest with each value, then with each pair of values. An integer is taken at its ends only."""
        accepted = self._having("accepted")
        if len(accepted) <= _FOLLOW_ALL:
            return accepted
        wanted: set[tuple[int, Value]] = set()
        for position, column in enumerate(zip(*accepted, strict=True)):
            numbers = sorted({value for value in column if type(value) is int})
            wanted |= {(position, value) for value in column if value not in numbers[1:-1] or value in (column[0], 1)}
        named = [position for position, field in enumerate(self._fields) if field.sort != "int"]
        singles: dict[object, Config] = {}
        pairs: dict[object, Config] = {}
        for config in accepted:
            for entry in wanted.intersection(enumerate(config)):
                singles.setdefault(entry, config)
            for pair in combinations([(i, config[i]) for i in named if i not in self._guesses], 2):
                pairs.setdefault(pair, config)
        first = sorted(set(singles.values()), key=self._plainness)
        linked = [
            c for c in self._around(accepted[0]) if self._guesses and self._answers.get(c, ("",))[0] == "accepted"
        ]
        linked = [c for c in linked if any(c[i] != accepted[0][i] for i in self._guesses)]
        return list(dict.fromkeys([*first, *linked, *pairs.values()]))[:_MOST_FOLLOWED]

    def _with_constants(self) -> list[Config]:
        """What failed for want of a constant, with constants for its integers."""
        wanting = [c for c, trace in self._traces.items() if trace.failure and "immarg" in trace.failure.message]
        if any(map(self._is_immediate, self._constants)):
            return []
        # An operand that was once lowered as a run-time value is not the one.
        lowered = self._lowered()
        suspects = [i for i in self._constants if not any(self._space.contains(_with(c, i, 1)) for c in lowered)]
        retries = product(self._some(wanting, _MOST_RETRIED), suspects, CONSTANTS)
        return [_with(config, position, constant) for config, position, constant in retries]

    def _flips(self) -> list[Config]:
        """For each attribute that has not yet been seen to matter, more configurations that differ only in it."""
        lowered, representatives = varied(self._fields, self._lowered())
        contexts = lowered[: max(representatives, _MOST_RETRIED)]
        flips = []
        for attribute in self._model.attributes:
            if not self._matters(attribute.name, self._traces):
                for config, i in product(contexts, self._model.positions[attribute.name]):
                    others = [value for value in self._values[i] if value != config[i]]
                    flips += [_with(config, i, value) for value in others[:3]]
        return flips

    def _matters(self, attribute: str, traces: dict[Config, Trace]) -> bool:
        return any(differ(*pair) for pair in twins(self._model, attribute, self._probes(traces)))

    def _look_on_other_targets(self) -> None:
        """Where the lowering depends on the target, an attribute is lost only if it is lost for each."""
        for target in self._pipeline.lowering_targets(self._tools, self._writer):
            lost = [a.name for a in self._model.attributes if not self._matters(a.name, self._traces)]
            probes = self._probes(self._traces)
            pairs = [pair for name in lost for pair in islice(twins(self._model, name, probes), _MOST_RETRIED)]
            if not pairs:
                return
            traces = self._traced(list(dict.fromkeys(probe.config for pair in pairs for probe in pair)), target)
            # A failure on one target is no finding.
            working = {config: trace for config, trace in traces.items() if not trace.failure}
            for name in lost:
                for pair in [p for p in twins(self._model, name, self._probes(working)) if differ(*p)][:1]:
                    self._traces |= {probe.config: working[probe.config] for probe in pair}

    def _traced(self, configs: list[Config], target: str) -> dict[Config, Trace]:
        traces = self._pipeline.follow(self._tools, self._writer, configs, target, False)
        return {config: trace for config, trace in zip(configs, traces, strict=True) if trace}

    def _follow(self, configs: list[Config]) -> None:
        self._verify(configs)
        waiting = [c for c in dict.fromkeys(configs) if self._answers.get(c, ("",))[0] == "accepted"]
        if waiting := [c for c in waiting if c not in self._traces or self._extent.exhaustive]:
            self._traces |= self._traced(waiting, "")

    def _reprint(self) -> None:
        configs = self._lowered()[: None if self._extent.exhaustive else _MOST_FOLLOWED]
        if configs and is_reprinted(self._model):
            failures = reprint(self._tools, self._verifier.tool, self._writer, configs)
            self._traces |= {
                c: replace(self._traces[c], reprint=f) for c, f in zip(configs, failures, strict=True) if f
            }

    def _probes(self, traces: dict[Config, Trace]) -> list[Probe]:
        return [Probe(config, "accepted", "", trace) for config, trace in traces.items()]

    def _fair(self) -> dict[Config, Trace]:
        """The traces, without the failures that our own choice of a constant, a type or a target may have caused."""
        passed = [config for config, trace in self._traces.items() if trace.target and not trace.failure]
        per_target = bool(self._pipeline.lowering_targets(self._tools, self._writer))
        fair = {}
        for config, trace in self._traces.items():
            chosen = [position for position in self._constants if config[position] is not None]
            chosen += self._guesses if trace.digest else []
            # If nothing works on any target, the right target may be one that was not tried.
            kind = trace.failure and trace.failure.kind
            needs_witness = chosen or (kind != "illegal-ptx" if trace.digest else per_target and kind == "not-lowered")
            if not trace.failure or not needs_witness or any(all(p[i] == config[i] for i in chosen) for p in passed):
                fair[config] = trace
            elif trace.digest:
                lowering = trace.command.partition(" | llc ")[0]
                fair[config] = replace(trace, command=lowering, assembly_command="", failure=None, target="")
        return fair

    def _observations(self) -> Observations:
        probes = self._probes(self._fair())
        decided = [probe for probe in probes if probe.trace and (probe.trace.target or probe.trace.reprint)]
        kept = {probe.config: probe for probe in (*[p for p in probes if p.trace and p.trace.digest][:1], *decided)}
        for attribute in self._model.attributes:
            pairs = list(twins(self._model, attribute.name, probes))
            if proof := next((pair for pair in pairs if differ(*pair)), None):
                kept |= {probe.config: probe for probe in proof}
            elif pairs:
                rest = [Probe(config, "accepted") for config in self._having("accepted")]
                kept = {probe.config: probe for probe in (*never_lowered(self._model, [*probes, *rest]), *probes)}
        crashed = self._having("crashed")
        # What the verifier refused in an orderly way tells where a crash ends.
        refused = self._having("rejected")[:_MOST_FOLLOWED] if crashed else []
        kept |= {config: Probe(config, *self._answers[config]) for config in (*crashed, *refused)}
        return Observations(
            fields=self._model.space.names,
            evidence="exhaustive" if self._is_whole() else "sampled",
            probed=len(self._answers),
            accepted=len(self._having("accepted")),
            avoided=0,
            probes=tuple(kept[config] for config in sorted(kept, key=repr)),
        )

    def _is_whole(self) -> bool:
        """Whether every configuration got a verdict, which an integer's range rules out."""
        if any(field.sort == "int" for field in self._fields) or prod(map(len, self._values)) > len(self._answers):
            return False
        return all(c in self._traces and self._traces[c].target for c in self._having("accepted"))


def _with(config: Config, position: int, value: Value) -> Config:
    return *config[:position], value, *config[position + 1 :]
