"""What the dense, sparse and block-scaled `mma` share: their multiplicands, and the registers that hold them."""

from functools import cached_property
from typing import ClassVar

from formal.lang import *
from formal.models.nvvm.fragments import (
    ANY_REGISTER,
    COUNTS,
    F16X2,
    PLAIN_REGISTERS,
    WARP,
    kind_of,
    register_for,
    registers,
    shape_name,
)

# The PTX type that a register's own type tells.
MULTIPLICAND_IN = {F16X2: "f16", "f64": "f64"}
ACCUMULATOR_IN = {F16X2: "f16", "f32": "f32", "f64": "f64", "i32": "s32"}

FRAGMENTS = PTX("Matrix multiply-accumulate operation using mma instruction")


def _registers() -> Several:
    return Several(*ANY_REGISTER, odd=("i32", "f16"))


class WarpMma(Op):
    """D = A·B + C, with each matrix in registers."""

    # One in so many elements of A is stored.
    sparsity: ClassVar[int] = 1

    shape = StructAttr(m=(8, 16, 32), n=(8, 16), k=(4, 8, 16, 32, 64, 128, 256, 512))
    multiplicandAPtxType = EnumAttr()
    multiplicandBPtxType = EnumAttr()
    operandA = Operand(_registers())
    operandB = Operand(_registers())
    operandC = Operand(_registers())
    res = Result(Struct(*ANY_REGISTER, odd=("i32", "f16")))

    @cached_property
    def a_type(self) -> Term:
        given = self.multiplicandAPtxType
        return choose(given.given, given, self.operandA.element.mapped(MULTIPLICAND_IN))

    @cached_property
    def b_type(self) -> Term:
        given = self.multiplicandBPtxType
        return choose(given.given, given, self.operandB.element.mapped(MULTIPLICAND_IN))

    @cached_property
    def c_type(self) -> Term:
        return self.operandC.element.mapped(ACCUMULATOR_IN, UNDEFINED)

    @cached_property
    def d_type(self) -> Term:
        return self.res.element.mapped(ACCUMULATOR_IN, UNDEFINED)

    @cached_property
    def kind(self) -> Term:
        return kind_of(self.a_type)

    @cached_property
    def variant(self) -> tuple[Term, ...]:
        return self.kind, self.shape.m, self.shape.n, self.shape.k

    @cached_property
    def threads(self) -> Term:
        return lift(WARP)

    @cached_property
    def stored_as(self) -> Term:
        """A type as wide as the room that a multiplicand takes in a register."""
        return self.a_type

    @property
    def shape_name(self) -> Name:
        return shape_name(self.shape.m, self.shape.n, self.shape.k)

    @property
    def types(self) -> tuple[Term, ...]:
        """The types in the order in which an opcode names them."""
        return self.d_type, self.a_type, self.b_type, self.c_type

    @property
    def telling_types(self) -> tuple[Term, ...]:
        """An intrinsic's name has only the types that tell it from the others of its shape."""
        d, a, b, c = self.types
        names_all = self.kind.one_of("fp8", "f8f6f4")
        names_accumulators = names_all | (self.kind == "f16")
        return (
            choose(names_accumulators, d),
            choose(self.kind != "f16", a),
            choose(names_all | (a != b), b),
            choose(names_accumulators, c),
        )

    def saturates_by(self, overflow: Term) -> Term:
        """The ops' descriptions make satfinite the default for integers."""
        return (overflow == "satfinite") | (~overflow.given & self.kind.one_of("int8", "int4"))

    @size
    def a_registers(self) -> Size:
        return registers(self.shape.m, self.shape.k, self.stored_as, self.threads, self.sparsity)

    @size
    def b_registers(self) -> Size:
        # A and B have elements of one width, so a wrong B type breaks one rule only.
        return registers(self.shape.k, self.shape.n, self.stored_as, self.threads)

    @size
    def c_registers(self) -> Size:
        return registers(self.shape.m, self.shape.n, self.c_type, self.threads)

    @size
    def d_registers(self) -> Size:
        return registers(self.shape.m, self.shape.n, self.d_type, self.threads)

    @rule(PTX("mma"))
    def a_type_is_known(self) -> Term:
        """The PTX type of A is given, unless its registers show that it is f16 or f64."""
        return self.a_type.given

    @rule(PTX("mma"))
    def b_type_is_known(self) -> Term:
        """The PTX type of B is given, unless its registers show that it is f16 or f64."""
        return self.b_type.given

    @rule(FRAGMENTS)
    def a_register_type(self) -> Term:
        """A is held in f16 pairs, in f64 values, or else packed in i32."""
        return self.operandA.all_are(register_for(self.a_type))

    @rule(FRAGMENTS)
    def b_register_type(self) -> Term:
        """B is held in registers of the type that A's elements call for."""
        return self.operandB.all_are(register_for(self.a_type))

    @rule(FRAGMENTS)
    def accumulator_registers_are_alike(self) -> Term:
        """All registers of C have one type, and so have all of D."""
        return self.operandC.last.one_of(None) & self.res.last.one_of(None)

    @rule(FRAGMENTS)
    def a_register_count(self) -> Term:
        """Each thread holds its share of the m×k elements of A."""
        return self.operandA.count == self.a_registers.count

    @rule(FRAGMENTS)
    def b_register_count(self) -> Term:
        """Each thread holds its share of the k×n elements of B."""
        return self.operandB.count == self.b_registers.count

    @rule(FRAGMENTS)
    def c_register_count(self) -> Term:
        """Each thread holds its share of the m×n elements of C."""
        return self.operandC.count == self.c_registers.count

    @rule(FRAGMENTS)
    def d_register_count(self) -> Term:
        """Each thread holds its share of the m×n elements of D."""
        return self.res.count == self.d_registers.count

    @meaning
    def inferred_types(self) -> dict[str, Like]:
        """An inferred type means what the given one does."""
        return {
            "multiplicandAPtxType": self.a_type,
            "multiplicandBPtxType": self.b_type,
            "operandC.element": self.c_type,
            "res.element": self.d_type,
        }


class WideMma(WarpMma):
    """The forms of `mma` that have only m16n8 shapes, probed with fewer strange registers than the dense one."""

    shape = StructAttr(m=(16, 8), n=(8, 16), k=(8, 16, 32, 64, 128, 256))
    operandA = Operand(Several(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))
    operandB = Operand(Several(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))
    operandC = Operand(Several(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))
    res = Result(Struct(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))
