"""A finding: one thing to fix."""

import re
from functools import cache
from hashlib import blake2b
from typing import get_args

from msgspec import Struct

from formal.facts import Kind, StageName, Value, model_of

# Worst first.
SEVERITY: dict[Kind, int] = {kind: rank for rank, kind in enumerate(get_args(Kind))}
MEANINGS: dict[Kind, str] = {
    "wrong-output": "the wrong instruction comes out, or an attribute is silently lost",
    "crash": "a tool dies or hangs",
    "invalid-ir": "the verifier accepts it, and the lowering makes IR that does not verify",
    "not-lowered": "the verifier accepts it, and the lowering refuses it",
    "cannot-select": "the verifier accepts it, and llc has no instruction for it",
    "illegal-ptx": "the verifier accepts it, and ptxas refuses the result",
    "illegal-spirv": "the verifier accepts it, and spirv-val refuses the result",
    "accepted-illegal": "a rule forbids it, and no tool objects",
    "legal-rejected": "the verifier refuses a legal configuration that the release could lower",
    "unreachable-intrinsic": "no configuration of the op reaches a table entry",
    "inconsistent-model": "a proved theorem about the model is refuted",
}


@cache
def finding_id(op: str, group: str) -> str:
    """A name that is safe in a URL or a file name. A long one is cut, and ends in a digest of the whole."""
    slug = re.sub(r"[^A-Za-z0-9_+/]+", "-", group).strip("-")
    kind, _, rest = slug.partition("/")
    rest = rest.replace("/", "-")
    if len(rest) > 60:
        rest = f"{rest[:52].rstrip('-')}-{blake2b(group.encode(), digest_size=3).hexdigest()}"
    return "/".join(filter(None, (op, kind, rest)))


class Reproducer(Struct, frozen=True):
    """`command` is a shell pipeline with `%s` for a file that holds `mlir`; `output` is part of what it prints."""

    mlir: str
    command: str
    output: str


class Finding(Struct, frozen=True):
    id: str
    op: str
    theorem: str
    kind: Kind
    known: bool
    # How many configurations were seen to show it, or how many table entries it is about.
    count: int
    where: str
    summary: str
    reproducer: Reproducer | None
    expected: str = ""
    got: str = ""
    citation: str = ""
    # The configuration in the reproducer, or Z3's counterexample.
    config: dict[str, Value] | None = None
    intrinsics: tuple[str, ...] = ()
    # The different ways in which its configurations show it.
    symptoms: tuple[str, ...] = ()
    # The number of llvm-project's report, if it is known to have one.
    upstream: int | None = None
    # The id of the baseline's entry that makes it known, and that entry's reason.
    baseline: str = ""
    reason: str = ""
    # The op's definition in llvm-project: `path`, or `path:line` in releases whose TableGen reports lines.
    location: str = ""
    # `where` was fitted to a sample, so it says where the fault was seen and not where it is.
    seen_on: bool = False
    # The rules that its configurations break, and the stage that fails on them.
    rules: tuple[str, ...] = ()
    stage: StageName | None = None
    # For a fault on another target than the op's own: that target, and the minimum target that it falls short of.
    target: str = ""
    minimum_target: str = ""
    # All that is wrong is that nothing refuses a target without the instruction.
    lacks_target_check: bool = False

    @property
    def model(self) -> str:
        return model_of(self.id)

    @property
    def known_where(self) -> str:
        """Where a baseline accepts it. Of a condition that is fitted to a sample, only the broken rules count."""
        return self.where if not self.seen_on else f"broken == {'+'.join(self.rules)}" if self.rules else "true"

    @property
    def order(self) -> tuple[bool, int, str, str, bool]:
        return self.lacks_target_check, SEVERITY[self.kind], self.op, self.id, self.known
