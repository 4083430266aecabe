"""Our batches beside the other ways to run the same configurations, on one core."""

import os
import subprocess
import time
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from formal.catalog import load_models
from formal.lang.binding import bind
from formal.logic.listing import Listing
from formal.pipelines import pipeline_named
from formal.search.neighbours import Neighbours
from formal.sources import Selection, open_source
from formal.tools.verifier import Verifier
from formal.writer import Writer

OP = "nvvm.wgmma.mma_async"
PROBES, FOLLOWED, ONE_BY_ONE = 8192, 400, 20
QUIET = ["--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false", "-o", "/dev/null"]


def seconds(work: Callable[[], object]) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    with open_source(Selection(llvm=os.environ.get("RELEASE", "22"), jobs=1)) as source:
        tools, model = source.tools, bind(load_models()[OP], source.dialect)
        pipeline = pipeline_named(model.pipeline)
        legal = [config for config in Listing(model.space, model.legal) if not model.is_optional(config)]
        Random(0).shuffle(legal)
        near = Neighbours(model, model.space, {field.name: field.values for field in model.space.fields}).near
        probes = list(islice(chain.from_iterable(map(near, legal)), PROBES))
        writer, verifier = Writer(model, pipeline.frame), Verifier(tools)

        ours = seconds(lambda: verifier.verify(Writer(model, pipeline.frame), probes))
        chunks = "// -----\n".join(writer.module({index: probe}).text for index, probe in enumerate(probes))
        split = seconds(lambda: tools.run("mlir-opt", ["--split-input-file", *QUIET], chunks))
        batch = writer.module(dict(enumerate(probes))).text
        limit = seconds(lambda: tools.run("mlir-opt", [*QUIET, *verifier.mode.arguments], batch))
        print(f"verifier, ours with writing and reading  {ours / PROBES * 1e6:8.0f} µs a probe")
        print(f"  --split-input-file, ready-made input   {split / PROBES * 1e6:8.0f} µs: {split / ours:.1f} times ours")
        print(
            f"  mlir-opt alone, ready-made batch       {limit / PROBES * 1e6:8.0f} µs: ours reaches {limit / ours:.0%}"
        )

        target = model.floor(legal[0])
        configs = [config for config in legal if model.floor(config) == target][:FOLLOWED]
        batched = seconds(lambda: pipeline.follow(tools, writer, configs, target, False)) / FOLLOWED
        [trace] = pipeline.follow(tools, writer, configs[:1], target, True)
        command = f"{trace.assembly_command} | ptxas -arch={target.partition('+')[0]} -c -o /dev/null -"
        with TemporaryDirectory() as directory:
            for tool in ("mlir-opt", "mlir-translate", "llc", "ptxas"):
                Path(directory, tool).symlink_to(tools.find(tool))
            for index, config in enumerate(configs[:ONE_BY_ONE]):
                Path(directory, f"{index}.mlir").write_text(writer.function(config))
            script = "; ".join(command.replace("%s", f"{index}.mlir") for index in range(ONE_BY_ONE))
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            shell = ["sh", "-c", f'PATH="$PWD:$PATH"; {script}']
            alone = seconds(lambda: subprocess.run(shell, cwd=directory, capture_output=True, check=False)) / ONE_BY_ONE
        print(f"MLIR to ptxas, ours                      {batched * 1e3:8.1f} ms a configuration")
        print(f"  one pipeline each                      {alone * 1e3:8.1f} ms: {alone / batched:.1f} times ours")


if __name__ == "__main__":
    main()
