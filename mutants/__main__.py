"""`python -m mutants`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from formal.errors import FormalError, UsageError
from formal.records.record import shipped_releases
from mutants.checkout import checkout
from mutants.runs import Run, cache_folder
from mutants.scores import rule_scores, toolchain_scores

T = TypeVar("T")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m mutants", description="Measure the mutation scores.")
    parser.add_argument("part", nargs="?", choices=("toolchains", "rules"), help="which to mutate (default: both)")
    parser.add_argument("--llvm", type=int, choices=shipped_releases(), default=max(shipped_releases()))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="how many ops to work on at once")
    parser.add_argument("--only", nargs="+", default=(), metavar="GLOB", help="run these ops or mutants afresh")
    parser.add_argument("--sample", type=int, metavar="N", help="only N ops, drawn from each dialect in turn")
    parser.add_argument("--build", type=Path, metavar="DIR", help="wrap this build of the release, not the stock one")
    parser.add_argument("--deep", action="store_true", help="put what check misses to check --deep")
    parser.add_argument("--beside", metavar="REV", help="put the same faulty toolchains to this revision of formal")
    options = parser.parse_args(arguments)
    if options.jobs < 1 or (options.sample is not None and options.sample < 1):
        parser.error("--jobs and --sample must be at least 1")
    cache = None if options.only or options.beside else cache_folder()
    try:
        with TemporaryDirectory() as folder:
            beside = checkout(options.beside, Path(folder)) if options.beside else None
            run = Run(
                options.llvm,
                options.seed,
                tuple(options.only),
                cache,
                options.sample,
                beside,
                options.build,
                options.deep,
            )
            return _measure(run, options.part, options.jobs)
    except FormalError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def _measure(run: Run, part: str | None, jobs: int) -> int:
    """A score is no verdict, so survivors do not fail the run. False alarms void it."""
    if not (keys := run.ops()):
        raise UsageError(f"no op of LLVM {run.release} matches {' '.join(run.only)}")
    trials = _each(run.toolchains, keys, jobs) if part != "rules" else []
    if trials:
        print(*toolchain_scores(trials), sep="\n", flush=True)
    if part != "toolchains" and not any(":" in glob for glob in run.only):
        print(*rule_scores([outcome for found in _each(run.rules, keys, jobs) for outcome in found]), sep="\n")
    return 2 * any(trial.false_alarms for trial in trials)


def _each(work: Callable[[str], T], keys: Sequence[str], jobs: int) -> list[T]:
    results = []
    with ProcessPoolExecutor(jobs) as pool:
        for number, (key, result) in enumerate(zip(keys, pool.map(work, keys), strict=True), 1):
            print(f"[{number}/{len(keys)}] {key}", file=sys.stderr)
            results.append(result)
    return results


if __name__ == "__main__":
    sys.exit(main())
