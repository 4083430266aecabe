"""Runs configurations in waves of batches, and keeps what was seen of each.

Waves and batches have fixed sizes, so the result does not depend on the number of jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from formal.backends import pipeline_named
from formal.backends.base import has_verified
from formal.execute.verifier import Answer, Verifier
from formal.facts import Probe, Trace
from formal.generate.avoidance import Avoidance
from formal.generate.erratic import Kin
from formal.generate.holes import accepting_holes, crashing_holes
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

T = TypeVar("T")
# Configurations by their answer and by the rules that they break.
_Groups = dict[tuple[Answer | None, int], list[Config]]

_FIRST_WAVE = 512
_LARGEST_WAVE = 65_536
# Below this size, a second process costs more than it saves.
_SHARED_WAVE = 4096
_VERIFIER_BATCH = 8192
_FEW_ERRATIC = 6
# Failures that a batch reports all at once, and so cost nothing to find.
_CHEAP = ("illegal-ptx", "illegal-spirv")


class Prober:
    def __init__(self, tools: Toolchain, model: Model, progress: Callable[[int], None]) -> None:
        self._tools, self._model, self._progress = tools, model, progress
        self.pipeline = pipeline_named(model.pipeline)
        self.verifier = Verifier(tools, self.pipeline.verifier)
        self._writer = Writer(model, self.pipeline.frame)
        self._crashes = Avoidance(patience=12)
        self._failures = Avoidance(patience=6)
        self._erratic: dict[Kin, None] = {}
        self._messages: dict[Answer, Answer] = {}
        self.answers: dict[Config, Answer] = {}
        # The configurations with each verdict, by the rules that they break.
        self.seen: dict[str, dict[int, list[Config]]] = defaultdict(lambda: defaultdict(list))
        self.traces: dict[Config, Trace] = {}
        self._avoided: set[Config] = set()
        # The erratic ones, whether they ran or not.
        self._forgotten: set[Config] = set()

    @property
    def left_out(self) -> int:
        return len(self._avoided | self._forgotten)

    @property
    def holes(self) -> list[tuple[str, int]]:
        """Each verdict and set of broken rules that is a fault of its own."""
        return [
            *(("accepted", bits) for bits in accepting_holes(self.seen["accepted"])),
            *(("crashed", bits) for bits in crashing_holes(self.seen["crashed"])),
        ]

    def breaking(self, bits: int) -> list[Config]:
        """The configurations with a verdict that break just these rules."""
        return [config for verdict in sorted(self.seen) for config in self.seen[verdict].get(bits, [])]

    def probe(self, config: Config) -> Probe:
        return Probe(config, *self.answers[config], self.traces.get(config))

    def verify(self, configs: Iterable[Config]) -> None:
        """Put those configurations to the verifier that it has not seen yet."""
        waiting = [config for config in dict.fromkeys(configs) if config not in self.answers]
        self._avoided.difference_update(waiting)
        self._in_waves(waiting, self._verify_wave, self._crashes)

    def had_luck(self) -> bool:
        """Whether a configuration that crashes came through a batch, as a wild read now and then does."""
        rejected = ((config, bits) for bits, configs in self.seen["rejected"].items() for config in configs)
        spared = [c for c, bits in rejected if self._crashes.convicts(c, bits)] if self._crashes.active else []
        answers = self.verifier.verify(self._writer, spared[:_FIRST_WAVE])
        return any(answer and answer[0] == "crashed" for answer in answers)

    def follow(self, configs: Sequence[Config], target_of: Callable[[Config], str], thorough: bool) -> None:
        """Send accepted configurations down the pipeline."""
        waiting = [config for config in configs if config not in self.traces]
        self._in_waves(waiting, lambda wave: self._follow_wave(wave, target_of, thorough), self._failures)

    def follow_anyway(self, configs: list[Config], target_of: Callable[[Config], str]) -> None:
        """Send a few configurations down the pipeline, however likely they are to fail."""
        while configs:
            configs = self._follow_wave(configs, target_of, thorough=True)

    def alone(self, config: Config, target: str | None, was_accepted: bool = False) -> Probe:
        """Run one configuration as its reproducer does; down the pipeline too if there is a target."""

        @cache
        def trace() -> Trace | None:
            return (
                None if target is None else self.pipeline.follow(self._tools, self._writer, [config], target, True)[0]
            )

        if was_accepted and has_verified(trace()):
            return Probe(config, "accepted", "", trace(), alone=True)
        verdict, message = self.verifier.alone(self._writer, config)
        return Probe(config, verdict, message, trace() if verdict == "accepted" else None, alone=True)

    def _in_waves(
        self, waiting: list[Config], run: Callable[[list[Config]], list[Config]], avoidance: Avoidance
    ) -> None:
        """`run` returns what it left over. What is put off gets another look at the end, on more evidence."""
        broken = self._model.broken
        put_off: list[Config] = []
        # Small waves let the search learn from crashes before it has run into many.
        size = _FIRST_WAVE if avoidance.has_failures else 8 * _FIRST_WAVE
        while waiting:
            wave: list[Config] = []
            taken = 0
            while len(wave) < size and taken < len(waiting):
                chunk = waiting[taken : taken + size]
                taken += size
                if avoidance.active:
                    for config in chunk:
                        (put_off if avoidance.avoids(config, broken(config)) else wave).append(config)
                else:
                    wave += chunk
            left_over = run(wave) if wave else []
            waiting = left_over + waiting[taken:]
            size = _FIRST_WAVE if left_over else min(size * 8, _LARGEST_WAVE)
            if not waiting and wave:
                waiting, put_off = put_off, []
        self._avoided.update(put_off)

    def _verify_wave(self, wave: list[Config]) -> list[Config]:
        is_shared = len(wave) > (_FIRST_WAVE // 2 if self.verifier.mode.split else _SHARED_WAVE)
        batches = _batches(wave, min(_VERIFIER_BATCH, len(wave) // 2 + 1) if is_shared else len(wave))
        results = self._tools.runner.map(self._verify_batch, batches)
        culprits = [config for _, found in results for config in found]
        for kin in (Kin.of(self._model, config) for config in culprits):
            if kin not in self._erratic:
                self._erratic[kin] = None
                self._forget(kin.among(self.answers))
        erratic = {config for kin in self._erratic for config in kin.among(wave)}
        # Past a few kinds, time matters more than that the search repeats itself.
        crashed = [(c, self._model.broken(c)) for c in culprits] if len(self._erratic) > _FEW_ERRATIC else []
        for groups, _ in results:
            for (answer, bits), configs in groups.items():
                if erratic and (answer is None or answer[0] == "rejected"):
                    self._forgotten.update(erratic.intersection(configs))
                    configs = [config for config in configs if config not in erratic]
                if answer is None or not configs:
                    continue
                self.answers.update(dict.fromkeys(configs, self._messages.setdefault(answer, answer)))
                self.seen[answer[0]][bits] += configs
                if answer[0] == "crashed":
                    crashed += [(config, bits) for config in configs]
                else:
                    self._crashes.survived(configs, bits)
        self._crashes.failed(crashed)
        return [config for config in wave if config not in self.answers and config not in self._forgotten]

    def _verify_batch(self, batch: Sequence[Config]) -> tuple[_Groups, list[Config]]:
        """The answers, and the configurations that turned out to be erratic."""
        found: list[Config] = []

        def erratic(config: Config) -> Callable[[Config], bool]:
            found.append(config)
            return Kin.of(self._model, config).has

        left_out = {config for kin in self._erratic for config in kin.among(batch)}
        asked = [config for config in batch if config not in left_out] if left_out else batch
        answers = self.verifier.verify(self._writer, asked, erratic)
        self._progress(len(asked) - answers.count(None))
        groups: _Groups = defaultdict(list, {(None, 0): list(left_out)})
        for key, config in zip(zip(answers, map(self._model.broken, asked), strict=True), asked, strict=True):
            groups[key].append(config)
        return groups, found

    def _forget(self, configs: list[Config]) -> None:
        for config in configs:
            if self.answers[config][0] == "rejected":
                del self.answers[config]
                self.seen["rejected"][self._model.broken(config)].remove(config)
                self._forgotten.add(config)

    def _follow_wave(self, wave: list[Config], target_of: Callable[[Config], str], thorough: bool) -> list[Config]:
        groups = defaultdict(list)
        for config in wave:
            groups[target_of(config), self._model.broken(config)].append(config)
        most = self.pipeline.batch_size
        jobs = [(target, batch) for (target, _), group in groups.items() for batch in _batches(group, most)]
        results = self._tools.runner.map(
            lambda job: self.pipeline.follow(self._tools, self._writer, job[1], job[0], thorough), jobs
        )
        for (_, batch), traces in zip(jobs, results, strict=True):
            self.traces.update((config, trace) for config, trace in zip(batch, traces, strict=True) if trace)
        legal = [config for config in wave if config in self.traces and not self._model.broken(config)]
        costly = {c for c in legal if (failure := self.traces[c].failure) and failure.kind not in _CHEAP}
        self._failures.survived([config for config in legal if config not in costly], 0)
        self._failures.failed((config, 0) for config in legal if config in costly)
        return [config for config in wave if config not in self.traces]


def _batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as fit, of about one size."""
    count = -(-len(items) // most)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]
