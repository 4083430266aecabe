"""`wmma.load` and `wmma.store`."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import COUNTS, PLAIN_REGISTERS, Loaded, register_for, shape_name
from formal.models.nvvm.pointers import ANY_POINTER, GENERIC, GLOBAL, SHARED, STATE_SPACES
from formal.models.nvvm.wmma import FRAGMENTS, LAYOUT, SUB_BYTE, Wmma, fragment_registers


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
    def shape_target(self) -> Term:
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
        return self.ptr.type.one_of(GLOBAL, SHARED, GENERIC)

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
        """One register needs only one form. The op's is a bare f64, and a struct of any other."""
        return (self.res.count == 1) & (self.res.bare != (self.eltype == "f64"))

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
