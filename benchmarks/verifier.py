"""A verifier probe, with writing it and reading the answer, beside `mlir-opt` on ready-made input."""

from collections.abc import Iterator
from itertools import chain, islice

from benchmarks.bench import Bench
from benchmarks.markdown import Goal, duration
from benchmarks.probing import largest_model
from benchmarks.timing import median_seconds
from formal.backends import pipeline_named
from formal.execute.verifier import Verifier
from formal.generate.neighbours import Neighbours
from formal.writer import Writer

LEAST_SHARE = 0.6
_QUIET = ("--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false", "-o", "/dev/null")


def measure(bench: Bench) -> Iterator[Goal]:
    with largest_model(bench) as (tools, model, legal):
        near = Neighbours(model, model.space, {field.name: field.values for field in model.space.fields}).near
        probes = list(islice(chain.from_iterable(map(near, legal)), bench.sizes.probes))
        frame, verifier, budget = pipeline_named(model.pipeline).frame, Verifier(tools), 2 * bench.sizes.budget
        writer = Writer(model, frame)

        def alone(arguments: tuple[str, ...], text: str) -> float:
            return median_seconds(lambda: tools.run("mlir-opt", [*_QUIET, *arguments], text), budget) / len(probes)

        # A new writer each time, which has nothing cached.
        ours = median_seconds(lambda: verifier.verify(Writer(model, frame), probes), budget) / len(probes)
        limit = alone(verifier.mode.arguments, writer.module(dict(enumerate(probes))).text)
        chunks = (writer.module({index: probe}).text for index, probe in enumerate(probes))
        split = alone(("--split-input-file",), "// -----\n".join(chunks))
    yield Goal.speedup("a verifier probe", ours, "`mlir-opt --split-input-file`", split, least=15)
    yield Goal(
        "the same, against the limit",
        duration(ours),
        f"`mlir-opt` alone on the ready-made batch: {duration(limit)}",
        f"{limit / ours:.0%} of its speed",
        f"{LEAST_SHARE:.0%}",
        limit / ours >= LEAST_SHARE,
    )
