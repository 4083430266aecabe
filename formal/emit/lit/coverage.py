"""What a user's own tests cover of an op's rules and instructions."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from formal.emit.lit.cases import Case, Cases, diagnostic_of
from formal.files import read_bytes, read_text
from formal.ir.mlir_ops import GenericOp
from formal.lang.model import Model
from formal.lang.reader import Unmodelled, configuration
from formal.records.source import Source

_EXPECTED = re.compile(r"expected-error(?:-re)? *+(?:@([+-]\d{1,9}|above|below))? *\{\{(.{0,4000})\}\}")


@dataclass(frozen=True)
class Use:
    """An op in a test, the errors that the test expects of it, and the dotted names that its file checks for."""

    op: GenericOp
    errors: Sequence[str]
    checked: frozenset[str]


def uses_in(paths: Iterable[Path], ops: Sequence[str], source: Source) -> tuple[list[Use], list[str]]:
    """The uses of the ops, and a line for each place that could not be read. A test marked XFAIL covers nothing."""
    uses: list[Use] = []
    unread: list[str] = []
    for path in paths:
        # Tests of the parser hold bytes that are no text on purpose.
        content = read_bytes(path)
        if not any(op.encode() in content for op in ops) or re.search(rb"XFAIL: *\*", content):
            continue
        text = read_text(path)
        parsed, errors = source.parse(text), _expected_errors(text)
        comments = " ".join(re.findall(r"//.*", text))
        checked = frozenset(re.findall(r"\b\w++(?:[.:]+\w+)+|\bOp[A-Z]\w+", comments))
        uses += [Use(op, errors.get(op.line, ()), checked) for op in parsed.ops if op.name in ops]
        unread += [f"{path}:{error.line}: {error.text}" for error in parsed.errors if error.line not in errors]
    return uses, unread


def missing(model: Model, cases: Cases, uses: Iterable[Use], same: Callable[[str, str], bool]) -> Cases:
    """The cases of the rules and the instructions that no use tests."""
    rules: set[str] = set()
    instructions: set[str] = set()
    for use in (use for use in uses if use.op.name == model.definition.name):
        with suppress(Unmodelled):
            config = configuration(model, use.op)
            if use.errors:
                rules.update(_rules_tested(model, model.broken(config), use.errors, cases.negative))
            elif not model.broken(config):
                instruction = model.expected(config).instruction
                if model.lowers_to(config) in use.checked or any(same(instruction, name) for name in use.checked):
                    instructions.add(instruction)
    return Cases(
        [case for case in cases.negative if len(case.rules) == 1 and case.rules[0].name not in rules],
        [case for case in cases.positive if model.expected(case.probe.config).instruction not in {*instructions, ""}],
    )


def _rules_tested(model: Model, bits: int, errors: Sequence[str], cases: Sequence[Case]) -> Iterator[str]:
    """An op that breaks several rules tests only those whose diagnostic it expects."""
    expected = [diagnostic_of(error.removeprefix("op ")) for error in errors if error]
    for rule in (rules := model.rules_in(bits)):
        own = [diagnostic_of(case.probe.message) for case in cases if list(case.rules) == [rule]]
        if len(rules) == 1 or any(part in whole for part in expected for whole in own):
            yield rule.name


def _expected_errors(text: str) -> dict[int, list[str]]:
    """By the line that each is expected on."""
    marks = [_EXPECTED.search(line) for line in text.split("\n")]
    unmarked = [-1, *(index for index, mark in enumerate(marks) if mark is None), len(marks)]
    errors: dict[int, list[str]] = {}
    for index, mark in enumerate(marks):
        if mark is None:
            continue
        if mark[1] in ("above", "below"):
            target = unmarked[bisect(unmarked, index) - (mark[1] == "above")]
        else:
            target = index + int(mark[1] or 0)
        errors.setdefault(target + 1, []).append(mark[2])
    return errors
