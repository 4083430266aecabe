"""Listing the legal configurations in this process, beside OR-tools CP-SAT on the same constraints.

CP-SAT gets two advantages: it starts from formal's narrowed domains, and it only counts its solutions.
"""

from collections.abc import Iterator

from benchmarks.bench import Bench, Subject
from benchmarks.cp_sat import Translation, count_solutions
from benchmarks.markdown import Goal
from benchmarks.timing import median_seconds
from formal.api._one_op import one_model
from formal.logic.bounding import complete_listing
from formal.records.record import shipped_record


def measure(bench: Bench) -> Iterator[Goal]:
    for subject in (bench.sizes.large, bench.sizes.tenfold):
        yield _compared(bench, subject)


def _compared(bench: Bench, subject: Subject) -> Goal:
    model = one_model(subject.ops[0], shipped_record(bench.release), subject.models)
    translated, counts = Translation(model.space, model.legal).model, set()
    budget = bench.sizes.budget
    ours = median_seconds(lambda: counts.add(sum(1 for _ in complete_listing(model.space, model.legal))), budget)
    theirs = median_seconds(lambda: counts.add(count_solutions(translated)), budget)
    if len(counts) > 1:
        raise SystemExit(f"formal and CP-SAT list different numbers of configurations of {model.name}: {counts}")
    return Goal.speedup(f"listing {counts.pop():,} legal configurations", ours, "OR-tools CP-SAT", theirs, least=2)
