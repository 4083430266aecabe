"""A real toolchain. It keeps nothing from one run to the next, so it cannot be stale."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from formal.backends import OUTSIDE_TOOLS, SHIPPED_BACKENDS, Backends
from formal.execute.backtrace import backtrace
from formal.execute.custom_assembly import as_printed
from formal.execute.examples import check_examples
from formal.execute.parsing import Parsed, parse
from formal.execute.scheduler import Job, complete, gather
from formal.facts import Dialect, Entry, Example, Observations, Probe, Target
from formal.generate import observe
from formal.generate.effort import Extent
from formal.generate.given import observe_given
from formal.generate.search import Search
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.records.source import Source
from formal.tablegen.definitions import read_dialect
from formal.toolchain.locate import Installation
from formal.toolchain.process import Runner
from formal.toolchain.tools import Toolchain
from formal.writer import Writer


class Live(Source):
    kind = "live"

    def __init__(
        self,
        installation: Installation,
        runner: Runner,
        progress: Callable[[int], None],
        own: Backends,
    ) -> None:
        self.tools = Toolchain(installation, runner, OUTSIDE_TOOLS)
        self.version, self.has_assertions = self.tools.version, self.tools.has_assertions
        self.place = str(installation.tool("mlir-opt"))
        self.runner = runner
        self.backends, self.own_dialects = SHIPPED_BACKENDS | own, tuple(own.pipelines)
        self._progress = progress
        self.tree = next((root.parents[1] for root in installation.in_sources if root.parent.name == "mlir"), None)

    def dialect(self, name: str) -> Dialect:
        return self.tools.once(("dialect", name), lambda: read_dialect(self.tools, name, self.backends.files(name)))

    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]]:
        opt = self.backends.pipeline(dialect).verifier if dialect in self.own_dialects else "mlir-opt"
        files = self.backends.files(dialect)
        return self.tools.once(("examples", dialect), lambda: check_examples(self.tools, dialect, files, opt))

    def table(self, pipeline: str) -> tuple[Entry, ...]:
        chosen = self.backends.pipeline(pipeline)
        return self.tools.once(("table", chosen.table_name), lambda: chosen.table(self.tools))

    def chips(self, pipeline: str) -> Collection[str]:
        return self.backends.pipeline(pipeline).chips(self.tools)

    def first_version(self, pipeline: str, chip: str) -> int:
        return self.backends.pipeline(pipeline).first_version(self.tools, chip)

    def search(self, model: Model, extent: Extent, reference: Sequence[Probe] = ()) -> Search:
        return Search(Job(self.tools), model, self.backends.pipeline(model.pipeline), extent, reference, self._progress)

    def observe(self, models: Mapping[Model, Sequence[Probe]], extent: Extent) -> list[Observations | None]:
        async def observed(model: Model) -> Observations | None:
            return await observe(self.search(model, extent, models[model]))

        return complete(self.tools, gather(map(observed, models)))

    def probe(self, model: Model, config: Config) -> Probe | None:
        return self.probes({model: [config]})[model].get(config)

    def probes(
        self, configs: Mapping[Model, Sequence[Config]], targeted: Collection[Model] = ()
    ) -> dict[Model, dict[Config, Probe]]:
        """What the tools do with just these configurations. The `targeted` also go to the dialect's target check."""
        searches = (observe_given(self.search(m, Extent(exhaustive=True)), configs[m], m in targeted) for m in configs)
        return dict(zip(configs, complete(self.tools, gather(searches)), strict=True))

    def with_printed(self, probes: Mapping[Model, Sequence[Probe]]) -> list[Sequence[Probe]]:
        async def with_printed(model: Model) -> Sequence[Probe]:
            pipeline, job = self.backends.pipeline(model.pipeline), Job(self.tools)
            writer = Writer(model, pipeline.frame)
            compiled: dict[Target | None, list[Config]] = defaultdict(list)
            for probe in probes[model]:
                if probe.trace and not model.broken(probe.config):
                    compiled[probe.trace.target if pipeline.lowers_for_a_target else None].append(probe.config)
            found = await gather(pipeline.steps(job, writer, own, target) for target, own in compiled.items())
            steps = {config: own for each in found for config, own in each.items()}
            return [
                replace(probe, printed=replace(printed, steps=steps.get(probe.config, ())))
                for probe, printed in zip(probes[model], await as_printed(job, writer, probes[model]), strict=True)
            ]

        return complete(self.tools, gather(map(with_printed, probes)))

    def backtrace(self, finding: str, command: str, mlir: str) -> tuple[str, ...]:
        return backtrace(self.tools, command, mlir)

    def version_of(self, tool: str) -> str:
        return self.tools.outside_version(tool)

    def parse(self, text: str) -> Parsed:
        return parse(self.tools, text)

    def recheck_tools(self) -> None:
        self.tools.recheck_tools()
