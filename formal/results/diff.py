"""The result of `diff`."""

from msgspec import Struct

from formal.records.schema import RecordedFinding
from formal.results.report import Llvm


class Names(Struct, frozen=True):
    added: tuple[str, ...]
    gone: tuple[str, ...]


class Change(Struct, frozen=True):
    """Configurations of one op that the two toolchains treat differently.

    `count` is how many both were asked about; it is None where the change is known from a missing verifier check.
    """

    op: str
    where: str
    count: int | None
    before: str
    after: str


class Diff(Struct, frozen=True):
    before: Llvm
    after: Llvm
    ops: Names
    renamed: dict[str, str]
    # Of the ops that both have: `op: attribute`, and `op: attribute=case`.
    attributes: Names
    intrinsics: Names
    newly_accepted: tuple[Change, ...]
    newly_rejected: tuple[Change, ...]
    lowerings: tuple[Change, ...]
    fixed: tuple[RecordedFinding, ...]
    introduced: tuple[RecordedFinding, ...]
