"""`wmma.load`, `wmma.store` and `wmma.mma`: matrices whose spread over a warp's registers is opaque."""

from collections.abc import Iterator
from functools import cached_property

from formal.lang import (
    PTX,
    UNDEFINED,
    EnumAttr,
    Instruction,
    IntAttr,
    Like,
    Name,
    OneOf,
    Op,
    Operand,
    Reader,
    Result,
    Scope,
    Several,
    Size,
    Struct,
    Term,
    Types,
    all_of,
    among,
    choose,
    dotted,
    flag,
    implies,
    lift,
    lookup,
    lowering,
    may_reject,
    rule,
    size,
    sm,
    target,
)
from formal.models.nvvm.fragments import (
    ANY_POINTER,
    COUNTS,
    LOCAL,
    PLAIN_REGISTERS,
    STATE_SPACES,
    Loaded,
    register_for,
    registers,
    shape_name,
)

_K16 = ((16, 16, 16), (8, 32, 16), (32, 8, 16))
# (type of A and B, m, n, k): the least target, oldest first.
SHAPES = {
    ("f16", 16, 16, 16): sm(70, ptx="6.0"),
    **{("f16", *shape): sm(70, ptx="6.1") for shape in _K16[1:]},
    **{(ptx_type, *shape): sm(72, ptx="6.3") for ptx_type in ("s8", "u8") for shape in _K16},
    ("s4", 8, 8, 32): sm(75, ptx="6.3"),
    ("u4", 8, 8, 32): sm(75, ptx="6.3"),
    ("b1", 8, 8, 128): sm(75, ptx="6.3"),
    **{("bf16", *shape): sm(80, ptx="7.0") for shape in _K16},
    ("tf32", 16, 16, 8): sm(80, ptx="7.0"),
    ("f64", 8, 8, 4): sm(80, ptx="7.0"),
}
SUB_BYTE = ("s4", "u4", "b1")
# Type of A and B: the types of C and D.
ACCUMULATORS = {
    "f16": ("f16", "f32"),
    "bf16": ("f32",),
    "tf32": ("f32",),
    "f64": ("f64",),
    **dict.fromkeys(("s8", "u8", *SUB_BYTE), ("s32",)),
}
ACCUMULATES_IN = [(ptx_type, accumulator) for ptx_type in ACCUMULATORS for accumulator in ACCUMULATORS[ptx_type]]
# (matrix, type, m, n, k): the least target. An accumulator has that of the oldest multiplication into it.
FRAGMENTS = {
    (matrix, element, m, n, k): floor
    for (ptx_type, m, n, k), floor in reversed(SHAPES.items())
    for matrix, elements in (("a", [ptx_type]), ("b", [ptx_type]), ("c", ACCUMULATORS[ptx_type]))
    for element in elements
}

LAYOUT = PTX("Matrix Fragments for WMMA")


def fragment_registers(matrix: Like, ptx_type: Term, m: Term, n: Term, k: Term) -> Size:
    """A thread's share of the matrix, but that an f16 A or B is as large as 32×16 elements whatever the shape."""
    matrix = lift(matrix)
    padded = (ptx_type == "f16") & (matrix != "c")
    rows, columns = choose(matrix == "b", k, m), choose(matrix == "a", k, n)
    return registers(choose(padded, 32, rows), choose(padded, 16, columns), ptx_type)


class Wmma(Op):
    m = IntAttr(16, 8, 32)
    n = IntAttr(16, 8, 32)
    k = IntAttr(16, 4, 8, 32, 128)

    @property
    def shape(self) -> tuple[Term, Term, Term]:
        return self.m, self.n, self.k

    @property
    def floor(self) -> Term:
        raise NotImplementedError

    def opcode(self, start: str | Name, *qualifiers: Like) -> Name:
        """`.aligned` is implicit before PTX 6.3."""
        aligned = ~self.floor.one_of(sm(70, ptx="6.0"), sm(70, ptx="6.1"))
        return dotted(start, "sync", flag(aligned, "aligned"), shape_name(*self.shape), *qualifiers)

    @target
    def least_target(self) -> Term:
        return self.floor


class WmmaAccess(Wmma):
    """What a load and a store share."""

    layout = EnumAttr()
    eltype = EnumAttr()
    ptr = Operand(OneOf(*ANY_POINTER))
    stride = Operand(OneOf("i32"))

    @property
    def matrix(self) -> Term:
        return lift("c")

    @cached_property
    def floor(self) -> Term:
        return lookup((self.matrix, self.eltype, *self.shape), FRAGMENTS, UNDEFINED)

    @size
    def fragment(self) -> Size:
        return fragment_registers(self.matrix, self.eltype, *self.shape)

    @rule(LAYOUT)
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the matrix and its type."""
        return among((self.matrix, self.eltype, *self.shape), FRAGMENTS)

    @rule(PTX("wmma.load and wmma.store"))
    def memory_is_global_or_shared(self) -> Term:
        """The address is a global, a shared or a generic one."""
        return self.ptr.type != LOCAL

    def access(self, verb: str, matrix: Like, operands: tuple[Types, ...], result: Types | None = None) -> Instruction:
        return Instruction(
            dotted("llvm.nvvm.wmma", shape_name(*self.shape), verb, matrix, self.layout, "stride", self.eltype),
            operands,
            result,
            self.opcode(dotted("wmma", verb, matrix), self.layout, self.ptr.type.mapped(STATE_SPACES), self.eltype),
        )


class WmmaLoad(WmmaAccess):
    """Load a warp's fragments of A, B or C."""

    name = "nvvm.wmma.load"
    family = r"llvm\.nvvm\.wmma\.\w+\.load\..*"

    frag = EnumAttr()
    res = Result(Loaded(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))

    @property
    def matrix(self) -> Term:
        return self.frag

    @rule(PTX("wmma.load"))
    def sub_byte_is_row_col(self) -> Term:
        """With elements of less than a byte, A is row-major and B column-major."""
        return implies(self.eltype.one_of(*SUB_BYTE), self.layout == choose(self.frag == "a", "row", "col"))

    @rule(LAYOUT)
    def register_type(self) -> Term:
        """A fragment is held in f16 pairs, in f32 or f64 values, or else packed in i32."""
        return self.res.all_are(register_for(self.eltype))

    @rule(LAYOUT)
    def register_count(self) -> Term:
        """Each thread holds its share of the matrix; of an f16 A or B, always eight registers."""
        return self.res.count == self.fragment.count

    @may_reject
    def other_form_of_one_register(self) -> Term:
        """One register needs only one spelling. The op's is a struct, but for f64 it may be either."""
        return (self.res.count == 1) & (self.res.bare | (self.eltype == "f64"))

    @lowering
    def intrinsic(self) -> Instruction:
        return self.access("load", self.frag, (self.ptr, self.stride), self.res)


class WmmaStore(WmmaAccess):
    """Store a warp's fragments of D."""

    name = "nvvm.wmma.store"
    family = r"llvm\.nvvm\.wmma\.\w+\.store\..*"

    args = Operand(Several(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))

    @rule(LAYOUT)
    def register_type(self) -> Term:
        """D is held in f16 pairs, or in f32, f64 or i32 values."""
        return self.args.all_are(register_for(self.eltype))

    @rule(LAYOUT)
    def register_count(self) -> Term:
        """Each thread holds its share of the m×n elements of D."""
        return self.args.count == self.fragment.count

    @lowering
    def intrinsic(self) -> Instruction:
        return self.access("store", "d", (self.ptr, self.args, self.stride))


class TwoRuns(Types):
    """`count` values of type `element`, and then `rest.count` of the other type `rest.element`."""

    def bind(self, scope: Scope) -> None:
        self.count = scope.integer("count", (4, 1, 8, 12, 16, 20), 1, 64)
        self.element = scope.choice("element", PLAIN_REGISTERS)
        self.rest_count = scope.integer("rest.count", (0, 4, 8), 0, 64)
        self.rest_element = scope.choice("rest.element", (None, *PLAIN_REGISTERS))
        scope.require((self.rest_element.given == (self.rest_count >= 1)) & (self.rest_element != self.element))

    def spell(self, read: Reader) -> tuple[str, ...]:
        types: tuple[str, ...] = (read(self.element),) * read(self.count)
        return (*types, *[read(self.rest_element)] * read(self.rest_count))

    @property
    def parts(self) -> dict[str, Term]:
        return {
            "count": self.count,
            "element": self.element,
            "rest.count": self.rest_count,
            "rest.element": self.rest_element,
        }

    def prefixes(self, types: tuple[str, ...]) -> Iterator[tuple[int, Term]]:
        """Only all of `types`: these values are an instruction's last."""
        if types:
            count, rest = types.count(types[0]), types[-1] if types[-1] != types[0] else None
            head = (self.count == count) & (self.element == types[0])
            fits = types == (types[0],) * count + (rest,) * (len(types) - count)
            yield len(types), head & (self.rest_count == len(types) - count) & (self.rest_element == rest) & fits


def operand_runs(a_type: Term, c_type: Term, m: Term, n: Term, k: Term) -> dict[str, Term]:
    """The registers of A, B and C in a row, as the parts of `TwoRuns`."""
    a, b, c = (fragment_registers(matrix, c_type if matrix == "c" else a_type, m, n, k).count for matrix in "abc")
    alike = register_for(a_type) == register_for(c_type)
    return {
        "count": choose(alike, a + b + c, a + b),
        "element": register_for(a_type),
        "rest.count": choose(alike, 0, c),
        "rest.element": choose(~alike, register_for(c_type)),
    }


class WmmaMma(Wmma):
    """D = A·B + C on fragments that `wmma.load` gave. `eltypeA` is the type of A and B, `eltypeB` of C and D."""

    name = "nvvm.wmma.mma"
    family = r"llvm\.nvvm\.wmma\.\w+\.mma\..*"

    layoutA = EnumAttr()
    layoutB = EnumAttr()
    eltypeA = EnumAttr()
    eltypeB = EnumAttr()
    args = Operand(TwoRuns())
    res = Result(Struct(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))

    @cached_property
    def floor(self) -> Term:
        return lookup((self.eltypeA, *self.shape), SHAPES, UNDEFINED)

    @size
    def a_registers(self) -> Size:
        return fragment_registers("a", self.eltypeA, *self.shape)

    @size
    def b_registers(self) -> Size:
        return fragment_registers("b", self.eltypeA, *self.shape)

    @size
    def c_registers(self) -> Size:
        return fragment_registers("c", self.eltypeB, *self.shape)

    @rule(PTX("wmma.mma"))
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the multiplicands' type."""
        return among((self.eltypeA, *self.shape), SHAPES)

    @rule(PTX("wmma.mma"))
    def c_type_suits_multiplicands(self) -> Term:
        """C is s32 for integers, f64 for f64, and f32 for other floats; f16 too for f16."""
        return among((self.eltypeA, self.eltypeB), ACCUMULATES_IN)

    @rule(PTX("wmma.mma"))
    def b1_has_an_operation(self) -> Term:
        """A single-bit multiplication names its operation, which this op has no attribute for."""
        return self.eltypeA != "b1"

    @rule(PTX("wmma.mma"))
    def sub_byte_is_row_col(self) -> Term:
        """With elements of less than a byte, A is row-major and B column-major."""
        return implies(self.eltypeA.one_of(*SUB_BYTE), (self.layoutA == "row") & (self.layoutB == "col"))

    @rule(LAYOUT)
    def operands_are_fragments(self) -> Term:
        """The operands are the registers of A, B and C, in that order."""
        runs = operand_runs(self.eltypeA, self.eltypeB, *self.shape)
        return all_of(field == runs[part] for part, field in self.args.parts.items())

    @rule(LAYOUT)
    def result_is_a_fragment(self) -> Term:
        """D is held in registers like those of C."""
        return self.res.all_are(register_for(self.eltypeB)) & (self.res.count == self.c_registers.count)

    @lowering
    def intrinsic(self) -> Instruction:
        layouts, c = (self.layoutA, self.layoutB), self.eltypeB
        # f16 multiplicands go unnamed, and an intrinsic names the accumulators only then.
        a, named_c = choose(self.eltypeA != "f16", self.eltypeA), choose(self.eltypeA == "f16", c)
        return Instruction(
            dotted("llvm.nvvm.wmma", shape_name(*self.shape), "mma", *layouts, named_c, a, named_c),
            operands=(self.args,),
            result=self.res,
            assembly=self.opcode("wmma.mma", *layouts, c, a, a, c),
        )
