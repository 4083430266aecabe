"""The result of `gen-tests`."""

from msgspec import Struct

from formal.results.report import Llvm


class OpTests(Struct, frozen=True):
    """With `missing_from`, the `rules` and `instructions` are those that the user's tests leave untested."""

    model: str
    negative: int
    positive: int
    counterexamples: int
    rules: tuple[str, ...]
    instructions: tuple[str, ...]
    # Rules that no configuration was seen to be refused for alone, and so have no negative test.
    unenforced: tuple[str, ...]
    # The ids of the findings that no input can show.
    untestable: tuple[str, ...]


class Suite(Struct, frozen=True):
    llvm: Llvm
    ops: tuple[OpTests, ...]
    # Names are relative to the folder.
    files: tuple[str, ...]
    stale: tuple[str, ...]
    obsolete: tuple[str, ...]
    # The places in the user's tests that could not be read.
    unread: tuple[str, ...]
    # Why stages did not run.
    skipped: tuple[str, ...]
