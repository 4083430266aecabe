"""`ldmatrix` and `stmatrix`: whole matrices between shared memory and a warp's registers."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import F16X2, Loaded
from formal.models.nvvm.pointers import ANY_POINTER, GENERIC, SHARED, STATE_SPACES
from formal.models.nvvm.targets import BLACKWELL, blackwell_families

_PADDED = ("b8x16.b6x16_p32", "b8x16.b4x16_p64")
# (m, n, element type)
LOADS = [(8, 8, "b16"), (16, 16, "b8"), (8, 16, "s8.s4"), *((m, 16, element) for m in (8, 16) for element in _PADDED)]
STORES = [(8, 8, "b16"), (16, 8, "b8")]


class MatrixMove(Op):
    """What the two share. An op that has no shape or element type moves 8×8 elements of 16 bits."""

    layout = EnumAttr()
    shape = StructAttr(m=(8, 16), n=(8, 16))
    eltType = EnumAttr()
    ptr = Operand(OneOf(*ANY_POINTER))

    @cached_property
    def variant(self) -> tuple[Term, Term, Term]:
        if not self.shape.defined:
            return lift(8), lift(8), lift("b16")
        return self.shape.m, self.shape.n, self.eltType

    @property
    def transposes(self) -> Term:
        return self.layout == "col"

    @rule(PTX("ldmatrix and stmatrix"))
    def memory_is_shared(self) -> Term:
        """The address is a shared or a generic one."""
        return self.ptr.type.one_of(SHARED, GENERIC)

    @may_reject
    def generic_addresses(self) -> Term:
        """A generic address must point into shared memory, so the op may as well demand a shared one."""
        return self.ptr.type == GENERIC

    def opcode(self, start: str, matrices: Term, space: Like = None) -> Name:
        m, n, element = self.variant
        form = joined("m", m, "n", n), joined("x", matrices), flag(self.transposes, "trans")
        return dotted(start, "sync.aligned", *form, space, element)

    @property
    def space(self) -> Term:
        return self.ptr.type.mapped(STATE_SPACES)


class LdMatrix(MatrixMove):
    """Load one, two or four matrices from shared memory."""

    name = "nvvm.ldmatrix"
    family = r"llvm\.nvvm\.ldmatrix\..*"

    num = IntAttr(1, 2, 3, 4, 8)
    res = Result(Loaded("i32", "f32", F16X2, counts=(0, 1, 2, 4, 8), odd=("f32",)))

    @size
    def registers(self) -> Size:
        m, n, _ = self.variant
        return derive(lambda num, each: num * each, num=self.num, each=choose((m == 16) & (n == 16), 2, 1))

    @rule(PTX("ldmatrix"))
    def shape_suits_type(self) -> Term:
        """m8n8 holds b16, m16n16 holds b8, m8n16 holds s4, and the last two hold padded 6-bit or 4-bit data."""
        return among(self.variant, LOADS)

    @rule(PTX("ldmatrix"))
    def matrix_count(self) -> Term:
        """One, two or four matrices are loaded, and at most two of 16×16."""
        return self.num.one_of(1, 2, 4) & implies(self.variant[0] == 16, self.num != 4)

    @rule(PTX("ldmatrix"))
    def layout_suits_shape(self) -> Term:
        """m16n16 is always transposed, and m8n16 never."""
        m, n, _ = self.variant
        return implies(n == 16, self.transposes == (m == 16))

    @rule(PTX("ldmatrix"))
    def register_type(self) -> Term:
        """The matrices arrive in i32 registers."""
        return self.res.all_are("i32")

    @rule(PTX("ldmatrix"))
    def register_count(self) -> Term:
        """Each matrix takes one register, and one of 16×16 takes two."""
        return self.res.count == self.registers.count

    @may_reject
    def struct_of_one_register(self) -> Term:
        """One register needs only one form, and the op's is the bare one."""
        return (self.res.count == 1) & ~self.res.bare

    @lowering
    def intrinsic(self) -> Instruction:
        return Instruction(
            self.opcode("llvm.nvvm.ldmatrix", self.num),
            operands=(self.ptr,),
            result=self.res,
            assembly=self.opcode("ldmatrix", self.num, self.space),
        )

    @target
    def minimum_target(self) -> Term:
        element = self.variant[2]
        return first(
            (element == "b16", sm(75, ptx="6.5")),
            (element == "s8.s4", either(sm("90a", ptx="9.4"), blackwell_families("9.4"))),
            otherwise=BLACKWELL,
        )


class StMatrix(MatrixMove):
    """Store one, two or four matrices to shared memory."""

    name = "nvvm.stmatrix"
    family = r"llvm\.nvvm\.stmatrix\..*"

    sources = Operand(Several("i32", "f32"))

    @rule(PTX("stmatrix"))
    def shape_suits_type(self) -> Term:
        """m8n8 holds b16, and m16n8 holds b8."""
        return among(self.variant, STORES)

    @rule(PTX("stmatrix"))
    def matrix_count(self) -> Term:
        """One, two or four matrices are stored, each from one register."""
        return self.sources.count.one_of(1, 2, 4)

    @rule(PTX("stmatrix"))
    def layout_suits_shape(self) -> Term:
        """m16n8 is always transposed."""
        return implies(self.variant[0] == 16, self.transposes)

    @rule(PTX("stmatrix"))
    def register_type(self) -> Term:
        """The matrices come from i32 registers."""
        return self.sources.all_are("i32")

    @lowering
    def intrinsic(self) -> Instruction:
        """The intrinsics came with the shapes. Without them the op is inline PTX."""
        operands = self.ptr, self.sources
        assembly = self.opcode("stmatrix", self.sources.count, self.space)
        if not self.shape.defined:
            return Instruction(assembly, operands)
        return Instruction(self.opcode("llvm.nvvm.stmatrix", self.sources.count), operands, assembly=assembly)

    @target
    def minimum_target(self) -> Term:
        return choose(self.variant[2] == "b16", sm(90, ptx="7.8"), BLACKWELL)
