"""A real toolchain. It keeps nothing from one run to the next, so it cannot be stale."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from formal.backends import DIALECT_FILES, pipeline_named
from formal.backends.custom_assembly import spellings
from formal.backends.examples import check_examples
from formal.errors import UsageError, did_you_mean
from formal.execute.diagnostics import is_hang
from formal.execute.parsing import Parsed, parse
from formal.facts import Dialect, Entry, Example, Observations, Probe
from formal.generate.effort import Extent
from formal.generate.floors import with_trials
from formal.generate.guided import Search
from formal.generate.unguided import UnguidedSearch
from formal.lang.derivation import is_derived
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.records.source import Replay, Source
from formal.tablegen.definitions import read_dialect
from formal.toolchain.locate import Installation
from formal.toolchain.process import Runner
from formal.toolchain.tools import Toolchain
from formal.writer import Writer

# A tool that crashes on every other run by chance gets one in 50 of those crashes through.
_REPEATS = 8


class Live(Source):
    kind = "live"

    def __init__(self, installation: Installation, runner: Runner, progress: Callable[[int], None]) -> None:
        self.tools = Toolchain(installation, runner)
        self.version = self.tools.version
        self.place = str(installation.tool("mlir-opt"))
        # Python does one op's work at a time, and the others keep the tools busy meanwhile.
        self.jobs = runner.jobs + 3
        self._progress = progress

    def dialect(self, name: str) -> Dialect:
        if name not in DIALECT_FILES:
            raise UsageError(f"there is no dialect {name}.{did_you_mean(name, DIALECT_FILES)}")
        return self.tools.once(("dialect", name), lambda: read_dialect(self.tools, name, DIALECT_FILES[name]))

    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]]:
        opt = pipeline_named(dialect).verifier if dialect in self.own_dialects else "mlir-opt"
        return self.tools.once(
            ("examples", dialect), lambda: check_examples(self.tools, dialect, DIALECT_FILES[dialect], opt)
        )

    def table(self, pipeline: str) -> tuple[Entry, ...]:
        chosen = pipeline_named(pipeline)
        return self.tools.once(("table", chosen.table_name), lambda: chosen.table(self.tools))

    def probe(self, model: Model, config: Config) -> Probe:
        return self.tools.once(("search", model), lambda: Search(self.tools, model, Extent(), self._progress)).one(
            config
        )

    def spelled(self, model: Model, probes: Sequence[Probe]) -> Sequence[Probe]:
        pipeline = pipeline_named(model.pipeline)
        writer = Writer(model, pipeline.frame)
        steps = pipeline.steps(self.tools, writer, [probe.config for probe in probes if probe.trace])
        return [
            replace(probe, spelling=replace(spelling, steps=steps.get(probe.config, ())))
            for probe, spelling in zip(probes, spellings(self.tools, writer, probes), strict=True)
        ]

    def parse(self, text: str) -> Parsed:
        return parse(self.tools, text)

    def vouch(self) -> None:
        self.tools.vouch_again()

    def observe(self, model: Model, extent: Extent) -> tuple[Observations, Replay]:
        search = (UnguidedSearch if is_derived(model) else Search)(self.tools, model, extent, self._progress)
        return with_trials(self.tools, model, search.run()), partial(_replayed, search.alone)


def _replayed(alone: Callable[[Probe], Probe], probe: Probe, insist: bool) -> Probe:
    """One run without a crash does not clear a probe that had one: a wild pointer is now and then a valid one."""
    crashes, misses = _REPEATS if insist else 1, 2 if _crashes(probe) else 1
    while True:
        again = alone(probe)
        if not _crashes(again):
            misses -= 1
        else:
            crashes = 0 if again.failure and is_hang(again.failure) else crashes - 1
        if not (crashes and misses):
            return again


def _crashes(probe: Probe) -> bool:
    return probe.failure is not None and probe.failure.kind == "crash"
