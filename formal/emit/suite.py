"""What `gen-tests` did, for the terminal."""

from collections.abc import Iterator

from formal.emit.text import counted, describe_llvm, printable
from formal.results.suite import OpTests, Suite


def suite_as_text(suite: Suite, out: str, check: bool, only_missing: bool) -> str:
    lines = [describe_llvm(suite.llvm), *(line for op in suite.ops for line in _op(op, only_missing))]
    lines += [f"not read: {place}" for place in suite.unread]
    if check:
        lines += [*(f"out of date: {name}" for name in suite.stale), *(f"obsolete: {name}" for name in suite.obsolete)]
        outcome = f"{len(suite.stale) + len(suite.obsolete):,} out of date"
    else:
        outcome = f"{len(suite.stale):,} written, {len(suite.obsolete):,} removed"
    skipped = f"; skipped: {'; '.join(suite.skipped)}" if suite.skipped else ""
    lines.append(f"{counted(len(suite.files), 'file')} in {out}, {outcome}, for {describe_llvm(suite.llvm)}{skipped}")
    return printable("\n".join(lines)) + "\n"


def _op(op: OpTests, only_missing: bool) -> Iterator[str]:
    yield f"{op.model}  {op.negative:,} negative, {op.positive:,} positive, {op.counterexamples:,} expected to fail"
    if only_missing:
        yield from (f"  untested rule         {name}" for name in op.rules)
        yield from (f"  untested instruction  {name}" for name in op.instructions)
    if op.unenforced:
        yield f"  no negative test, as nothing is refused for it alone: {', '.join(op.unenforced)}"
    yield from (f"  no test can assert {finding}" for finding in op.untestable)
