"""`inline_ptx`, whose model is its rule of substitution, on instructions of each shape."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from formal.lang import *
from formal.models.nvvm.targets import ANY_GPU

# Each has the type of its registers. `{$rN}` is read, `{$wN}` written, and `{$rwN}` both.
INSTRUCTIONS = {
    "neg.s32 {$w0}, {$r0};": "i32",
    "membar.cta;": "i32",
    "st.shared.b32 [{$r0}], 7;": "i32",
    "neg.s32 {$w0}, 7;": "i32",
    "sub.s32 {$w0}, {$r1}, {$r0};": "i32",
    "sub.s32 {$rw0}, {$r0}, 1;": "i32",
    "sub.s32 {$w0}, {$rw0}, {$r0};": "i32",
    "ld.shared.v2.b32 {{$w0}, {$w1}}, [{$r0}];": "i32",
    "mov.u32 {$w0}, %tid.x;": "i32",
    "neg.s16 {$w0}, {$r0};": "i16",
    "neg.s64 {$w0}, {$r0};": "i64",
    "neg.f32 {$w0}, {$r0};": "f32",
    "neg.f64 {$w0}, {$r0};": "f64",
    "not.pred {$w0}, {$r0};": "i1",
}
TYPES = tuple(dict.fromkeys(INSTRUCTIONS.values()))
_PLACEHOLDER = re.compile(r"\{\$(rw|r|w)(\d)\}")


def _count(code: str, role: str) -> int:
    return len({number for own, number in _PLACEHOLDER.findall(code) if own == role})


def _numbered(code: str) -> str:
    """`$N` counts the results first, and then what is read."""
    return _PLACEHOLDER.sub(lambda found: f"${int(found[2]) + _count(code, 'w') * (found[1] == 'r')}", code)


def _words(code: str) -> Iterator[str]:
    """The opcode, and then each operand under the name that it has in the op."""
    names = {"w": "result", "r": "readOnlyArgs", "rw": "readWriteArgs"}
    in_order = (read := re.findall(r"\{\$r(\d)", code)) == sorted(read)
    for word in re.findall(r"\{\$\w+\}|[%\w.]+", code):
        if (found := _PLACEHOLDER.fullmatch(word)) is None:
            yield word
        elif found[1] == "r" and not in_order:
            yield f"{names['r']}[{found[2]}]"
        elif found[2] == "0":
            yield names[found[1]]


# Each text that the attribute may have, and the instruction that it stands for.
NAMED = {f'"{code}"': code for code in INSTRUCTIONS}
NUMBERED = {f'"{_numbered(code)}"': code for code in INSTRUCTIONS if not _count(code, "rw")}
TEXTS = NUMBERED | NAMED


class InlinePtx(Op):
    """PTX as text, with a register in place of each placeholder."""

    name = "nvvm.inline_ptx"

    ptxCode = TextAttr(*TEXTS)
    readOnlyArgs = Operand(Several(*TYPES, counts=(0, 1, 2)))
    readWriteArgs = Operand(Several(*TYPES, counts=(0, 1)))
    predicate = Guard()
    writeOnlyArgs = Result(Several(*TYPES, counts=(0, 1, 2)))

    @assumes
    def the_text_fits_the_operands(self) -> Term:
        """The text is one of a list, and has a placeholder for each operand. The names came with `readWriteArgs`."""
        conditions = [self.ptxCode.one_of(*NUMBERED) | self.readWriteArgs.defined]
        for role, values in ("r", self.readOnlyArgs), ("rw", self.readWriteArgs), ("w", self.writeOnlyArgs):
            conditions.append(values.count == self.ptxCode.mapped({t: _count(TEXTS[t], role) for t in TEXTS}, 0))
            type_ = self.ptxCode.mapped({text: INSTRUCTIONS[code] for text, code in TEXTS.items()})
            conditions.append(values.element == choose(values.present, type_, TYPES[0]))
        return all_of(conditions)

    @lowering
    def substituted(self) -> Instruction:
        columns = zip_longest(*map(_words, TEXTS.values()))
        opcode, *operands = (self.ptxCode.mapped(dict(zip(TEXTS, column, strict=True))) for column in columns)
        return Instruction(joined(opcode), tuple(operands))

    @meaning
    def both_notations_are_one(self) -> dict[str, Like]:
        return {"ptxCode": self.ptxCode.mapped(TEXTS)}

    @target
    def minimum_target(self) -> Like:
        return ANY_GPU
