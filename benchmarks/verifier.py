"""A verifier probe, with writing it and reading the answer, beside `mlir-opt` on ready-made input."""

from collections.abc import Iterator
from itertools import chain, islice

from benchmarks.bench import Bench
from benchmarks.markdown import Goal, duration
from benchmarks.probing import largest_model
from benchmarks.timing import median_seconds
from formal.execute.mlir import Verify
from formal.execute.scheduler import Job, complete
from formal.generate.neighbours import Neighbours
from formal.ir.units import SEPARATOR, Batch
from formal.writer import Writer

LEAST_SHARE = 0.6
_QUIET = ("--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false", "-o", "/dev/null")


def measure(bench: Bench) -> Iterator[Goal]:
    with largest_model(bench) as (live, model, legal):
        near = Neighbours(model, model.space, {field.name: field.values for field in model.space.fields}).near
        probes = list(islice(chain.from_iterable(map(near, legal)), bench.sizes.probes))
        tools, frame, budget = live.tools, live.backends.pipeline(model.pipeline).frame, 2 * bench.sizes.budget
        verifier, units = Verify("mlir-opt"), list(map(Writer(model, frame).unit, probes))

        def verify() -> None:
            # A new writer each time, which has nothing cached.
            complete(tools, Job(tools).run(verifier, list(map(Writer(model, frame).unit, probes))))

        def alone(arguments: tuple[str, ...], text: str) -> float:
            return median_seconds(lambda: tools.run("mlir-opt", [*_QUIET, *arguments], text), budget) / len(probes)

        ours = median_seconds(verify, budget) / len(probes)
        limit = alone(verifier.flags(tools) or (), Batch(units).text)
        split = alone(("--split-input-file",), SEPARATOR.join(unit.file(index) for index, unit in enumerate(units)))
    yield Goal.speedup("a verifier probe", ours, "`mlir-opt --split-input-file`", split, least=15)
    yield Goal(
        "the same, against the limit",
        duration(ours),
        f"`mlir-opt` alone on the ready-made batch: {duration(limit)}",
        f"{limit / ours:.0%} of its speed",
        f"{LEAST_SHARE:.0%}",
        limit / ours >= LEAST_SHARE,
    )
