"""Remake shipped records: `python -m scripts.records 21 22 22-assertions`."""

import sys

from formal import Selection, render
from formal.api._run import SILENCE
from formal.api.record import record_with
from formal.records.record import SHIPPED
from tests.components import assertions_build


def remake(name: str) -> None:
    """A build with assertions also runs all that its stock release compiled, so make that record first."""
    has_assertions = name.endswith("-assertions")
    llvm = Selection(llvm=str(assertions_build()) if has_assertions else name)
    report = record_with(SHIPPED / f"{name}.record", (), llvm, (), SILENCE, has_reference=has_assertions)
    print(render(report).splitlines()[-1])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        remake(name)
