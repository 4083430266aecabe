"""FileCheck patterns for what a model's map says of a configuration."""

import re
from itertools import groupby

from formal.facts import Trace
from formal.lang.instructions import COMPUTED
from formal.logic.terms import Config
from formal.pipelines.llvm_ir import ARITHMETIC
from formal.writer import Writer

ANYTHING = "{{.*}}"


def literal(text: str) -> str:
    """A pattern that matches only this text."""
    return re.sub(r"\{(?=\{)|\[(?=\[)", lambda bracket: f"{{{{\\{bracket[0]}}}}}", text)


def word(text: str) -> str:
    """A pattern for a whole opcode, which a longer one does not match."""
    return literal(text) + "{{( |;|$)}}"


def call_pattern(writer: Writer, config: Config, instruction: str, trace: Trace | None) -> str:
    """A call in LLVM IR, of an intrinsic or an inline instruction, with its arguments in order; or plain arithmetic."""
    if ARITHMETIC.fullmatch(instruction.partition(".")[0]):
        return f"= {instruction.replace('.', ' ')} {ANYTHING}"
    values = _arguments(writer, config, trace)
    # Pieces of an aggregate have names that the map cannot know.
    runs = [value for value, run in groupby(values) for _ in (list(run) if value else [value])]
    arguments = ", ".join(f"{{{{[^,]+}}}} {literal(value)}" if value else ANYTHING for value in runs)
    if instruction.startswith("llvm."):
        # Without a trace, the suffix of an overloaded intrinsic is not known.
        suffix = "" if trace else r"{{(\.p[0-9]+)*}}"
        return f"call {ANYTHING}@{literal(instruction)}{suffix}({arguments})"
    return f'call {ANYTHING}asm {ANYTHING}{literal(instruction)}{{{{[ ;].*}}}}"({arguments})'


def _arguments(writer: Writer, config: Config, trace: Trace | None) -> tuple[str, ...]:
    expected = writer.model.expected(config).operands
    if trace and trace.operands == expected:
        # The call is the map's. Inline assembly may number its arguments in another order than it uses them.
        return trace.arguments or ("",) * bool(expected)
    operands = {COMPUTED.data, *(operand.name for operand in writer.model.operands)}
    whole = set(trace.arguments if trace else ())
    values: list[str] = []
    for name in expected:
        own = [f"%{index}" for index, p in enumerate(writer.parameters(config)) if p.operand == name]
        values += [value if value in whole else "" for value in own or [""]] if name in operands else [name]
    return tuple(values)
