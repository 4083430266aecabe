"""A configuration from MLIR to `ptxas` in a batch, beside a pipeline for each, as lit runs it."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.markdown import Goal
from benchmarks.probing import largest_model
from benchmarks.timing import median_seconds
from formal.backends import pipeline_named
from formal.execute.verifier import Verifier
from formal.writer import Writer


def measure(bench: Bench) -> Iterator[Goal]:
    sizes, directory = bench.sizes, bench.directory / "pipeline"
    with largest_model(bench) as (tools, model, legal):
        pipeline, target = pipeline_named(model.pipeline), model.floor(legal[0])
        writer = Writer(model, pipeline.frame)
        # The peer's shell stops at a failure, so both get configurations that the release accepts and assembles.
        configs = [config for config in legal if model.floor(config) == target]
        answers = Verifier(tools).verify(writer, configs[: 2 * sizes.followed])
        configs = [c for c, answer in zip(configs, answers, strict=False) if answer and answer[0] == "accepted"]
        traces = pipeline.follow(tools, writer, configs, target, False)
        configs = [c for c, trace in zip(configs, traces, strict=True) if trace and not trace.failure][: sizes.followed]
        ours = median_seconds(lambda: pipeline.follow(tools, writer, configs, target, False), 2 * sizes.budget)

        [trace] = pipeline.follow(tools, writer, configs[:1], target, True)
        assert trace is not None
        command = f"{trace.assembly_command} | ptxas -arch={target.partition('+')[0]} -c -o /dev/null -"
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
