"""The dense warpgroup-level `wgmma.mma_async`, with A and B in shared memory."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import F16X2, WARPGROUP, kind_of, pairs, registers, shape_name

# Kind of multiplicand: k, and the types of the accumulator.
VARIANTS = {
    "f16": (16, ("f16", "f32")),
    "bf16": (16, ("f32",)),
    "tf32": (8, ("f32",)),
    "fp8": (32, ("f16", "f32")),
    "int8": (32, ("s32",)),
    "b1": (256, ("s32",)),
}
REGISTERS = {"s32": "i32", "f16": "i32"}
SIGNS = {"one": 1, "neg": -1}

WGMMA = PTX("wgmma.mma_async")
FRAGMENTS = PTX("Matrix Fragments for wgmma.mma_async")


def _accumulator() -> Struct:
    return Struct("f32", "i32", "f16", F16X2, "f64", "i64", counts=(0, 1, 2, 4, 8), odd=("i32", "f32"))


class WgmmaMmaAsync(Op):
    """D = A·B + D, computed asynchronously by a warpgroup."""

    name = "nvvm.wgmma.mma_async"

    shape = StructAttr(m=(64, 32, 128), n=(8, 16, 4, 12, 40, 256, 264), k=(8, 16, 32, 64, 256))
    typeA = EnumAttr()
    typeB = EnumAttr()
    typeD = EnumAttr()
    scaleD = EnumAttr()
    scaleA = EnumAttr()
    scaleB = EnumAttr()
    layoutA = EnumAttr()
    layoutB = EnumAttr()
    satfinite = EnumAttr()
    inouts = Operand(_accumulator())
    descriptorA = Operand(OneOf("i64"))
    descriptorB = Operand(OneOf("i64"))
    results = Result(_accumulator())

    @cached_property
    def kind(self) -> Term:
        return kind_of(self.typeA)

    @cached_property
    def is_integer(self) -> Term:
        return self.kind.one_of("int8", "b1")

    @cached_property
    def can_transpose(self) -> Term:
        return self.kind.one_of("f16", "bf16")

    @cached_property
    def saturates(self) -> Term:
        return self.satfinite == "satfinite"

    @cached_property
    def in_f16_pairs(self) -> Term:
        return (self.typeD == "f16") & (self.inouts.element == F16X2)

    @size
    def d_registers(self) -> Size:
        return registers(64, self.shape.n, self.typeD, WARPGROUP)

    @rule(WGMMA)
    def a_type_is_a_multiplicand(self) -> Term:
        """A is f16, bf16, tf32, e4m3, e5m2, s8, u8 or b1."""
        return self.kind.one_of(*VARIANTS)

    @rule(WGMMA)
    def b_type_pairs_with_a(self) -> Term:
        """B has the type of A, but for the signedness of integers and the format of 8-bit floats."""
        return kind_of(self.typeB) == self.kind

    @rule(WGMMA)
    def d_type_suits_multiplicands(self) -> Term:
        """D is s32 for integers and f32 for floats; f16 too for f16 and 8-bit floats."""
        listed = pairs({kind: types for kind, (_, types) in VARIANTS.items()})
        return implies(self.kind.one_of(*VARIANTS), among((self.kind, self.typeD), listed))

    @rule(WGMMA)
    def m_is_64(self) -> Term:
        """m is 64."""
        return self.shape.m == 64

    @rule(WGMMA)
    def n_is_a_multiple_of_8(self) -> Term:
        """n is a multiple of 8, from 8 to 256."""
        return self.shape.n.between(8, 256) & (self.shape.n % 8 == 0)

    @rule(WGMMA)
    def integer_n_skips_odd_multiples(self) -> Term:
        """For integers and b1, n past 32 goes in steps of 16.

        The syntax for s8 and u8 stops at 224, but the table of fragments goes on to 256, and so does ptxas.
        """
        return implies(self.is_integer & (self.shape.n > 32), self.shape.n % 16 != 8)

    @rule(WGMMA)
    def k_suits_type(self) -> Term:
        """k is 8 for tf32, 16 for 16-bit types, 32 for 8-bit types and 256 for b1."""
        k = self.kind.mapped({kind: k for kind, (k, _) in VARIANTS.items()}, default=16)
        return self.shape.k == k

    @rule(WGMMA)
    def satfinite_needs_8_bit_integers(self) -> Term:
        """satfinite applies only to s8 and u8."""
        return implies(self.saturates, self.kind == "int8")

    @rule(WGMMA)
    def only_16_bit_types_transpose(self) -> Term:
        """A is row-major and B column-major, unless they are f16 or bf16."""
        return implies(~self.can_transpose, (self.layoutA == "row") & (self.layoutB == "col"))

    @rule(WGMMA)
    def only_floats_negate(self) -> Term:
        """Integer and b1 multiplicands cannot be negated."""
        return implies(self.is_integer, (self.scaleA == "one") & (self.scaleB == "one"))

    @rule(FRAGMENTS)
    def d_register_count(self) -> Term:
        """Each thread holds its share of the 64×n elements of D."""
        return self.inouts.count == self.d_registers.count

    @rule(FRAGMENTS)
    def d_register_type(self) -> Term:
        """D is held in 32-bit registers: f32 for f32, i32 for s32, and an f16 pair or an i32 for two f16."""
        return implies(~self.in_f16_pairs, self.inouts.element == self.typeD.mapped(REGISTERS, default="f32"))

    @rule(FRAGMENTS)
    def d_registers_are_alike(self) -> Term:
        """All registers of D have one type."""
        return self.inouts.last.one_of(None)

    @rule(WGMMA)
    def result_is_the_accumulator(self) -> Term:
        """The instruction updates D in place, so the result has the type of the input."""
        return (
            (self.results.count == self.inouts.count)
            & (self.results.element == self.inouts.element)
            & (self.results.last == self.inouts.last)
        )

    @may_reject
    def typed_pairs(self) -> Term:
        """An op need offer only one way to hold two f16."""
        return self.in_f16_pairs

    @lowering
    def inline_ptx(self) -> Instruction:
        return Instruction(
            dotted(
                "wgmma.mma_async.sync.aligned",
                shape_name(self.shape.m, self.shape.n, self.shape.k),
                flag(self.saturates, "satfinite"),
                self.typeD,
                self.typeA,
                self.typeB,
                flag(self.kind == "b1", "and.popc"),
            ),
            operands=(
                self.inouts,
                self.descriptorA,
                self.descriptorB,
                self.scaleD.mapped({"zero": 0, "one": 1}),
                choose(~self.is_integer, self.scaleA.mapped(SIGNS)),
                choose(~self.is_integer, self.scaleB.mapped(SIGNS)),
                choose(self.can_transpose, choose(self.layoutA == "col", 1, 0)),
                choose(self.can_transpose, choose(self.layoutB == "row", 1, 0)),
            ),
        )

    @meaning
    def synonyms(self) -> dict[str, Like]:
        """Without satfinite, the accumulator wraps."""
        return {"satfinite": self.saturates}

    @target
    def minimum_target(self) -> Term:
        mixes_signs = (self.kind == "int8") & (self.typeA != self.typeB)
        return choose(mixes_signs, sm("90a", ptx="8.4"), sm("90a", ptx="8.0"))
