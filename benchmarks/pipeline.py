"""A configuration from MLIR to `ptxas` in a batch, beside a pipeline for each, as lit runs it."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.markdown import Goal
from benchmarks.probing import largest_model
from benchmarks.timing import median_seconds
from formal.backends.base import Depth
from formal.execute.scheduler import complete
from formal.facts import Trace
from formal.generate.effort import Extent
from formal.logic.terms import Config


def measure(bench: Bench) -> Iterator[Goal]:
    sizes, directory = bench.sizes, bench.directory / "pipeline"
    with largest_model(bench) as (live, model, legal):
        tools, search, target = live.tools, live.search(model, Extent()), model.minimum_target(legal[0])
        writer = search.writer
        assert target is not None

        def traces(configs: list[Config], depth: Depth) -> list[Trace | None]:
            return complete(tools, search.pipeline.compile(search.job, writer, configs, [target], depth))

        # The peer's shell stops at a failure, so both get configurations that the release accepts and assembles.
        configs = [config for config in legal if model.minimum_target(config) == target][: 2 * sizes.compiled]
        complete(tools, search.verify(configs))
        configs = list(filter(search.is_accepted, configs))
        configs = [c for c, trace in zip(configs, traces(configs, "bulk"), strict=True) if trace and trace.compiled]
        configs = configs[: sizes.compiled]
        ours = median_seconds(lambda: traces(configs, "bulk"), 2 * sizes.budget)

        [trace] = traces(configs[:1], "thorough")
        assert trace is not None
        command = f"{trace.assembly_command} | ptxas -arch={target.chip} -c -o /dev/null -"
        directory.mkdir()
        for tool in ("mlir-opt", "mlir-translate", "llc", "ptxas"):
            (directory / tool).symlink_to(str(tools.find(tool)))
        for index, config in enumerate(configs[: sizes.one_by_one]):
            (directory / f"{index}.mlir").write_text(writer.function(config))
        script = "\n".join(command.replace("%s", f"{index}.mlir") for index in range(sizes.one_by_one))
        shell = ["bash", "-e", "-o", "pipefail", "-c", script]
        environment = {**os.environ, "PATH": f"{directory}:{os.environ['PATH']}"}
        lit = partial(subprocess.run, shell, cwd=directory, env=environment, check=True, capture_output=True)
        theirs = median_seconds(lit, sizes.budget)
    step, peer = "a configuration from MLIR to `ptxas`", "one pipeline each"
    yield Goal.speedup(step, ours / len(configs), peer, theirs / sizes.one_by_one, least=20)
