"""The dense warp-level `mma`."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import WARP, kind_of, pairs
from formal.models.nvvm.warp_mma import WarpMma

# (kind of multiplicand, m, n, k): the minimum target.
SHAPES = {
    ("f16", 8, 8, 4): sm(70, ptx="6.4"),
    ("f16", 16, 8, 8): sm(75, ptx="6.5"),
    ("f16", 16, 8, 16): sm(80, ptx="7.0"),
    ("bf16", 16, 8, 8): sm(80, ptx="7.0"),
    ("bf16", 16, 8, 16): sm(80, ptx="7.0"),
    ("tf32", 16, 8, 4): sm(80, ptx="7.0"),
    ("tf32", 16, 8, 8): sm(80, ptx="7.0"),
    ("f64", 8, 8, 4): sm(80, ptx="7.0"),
    ("f64", 16, 8, 4): sm(90, ptx="7.8"),
    ("f64", 16, 8, 8): sm(90, ptx="7.8"),
    ("f64", 16, 8, 16): sm(90, ptx="7.8"),
    ("fp8", 16, 8, 16): sm(89, ptx="8.7"),
    ("fp8", 16, 8, 32): sm(89, ptx="8.4"),
    ("int8", 8, 8, 16): sm(75, ptx="6.5"),
    ("int8", 16, 8, 16): sm(80, ptx="7.0"),
    ("int8", 16, 8, 32): sm(80, ptx="7.0"),
    ("int4", 8, 8, 32): sm(75, ptx="6.5"),
    ("int4", 16, 8, 32): sm(80, ptx="7.0"),
    ("int4", 16, 8, 64): sm(80, ptx="7.0"),
    ("b1", 8, 8, 128): sm(75, ptx="7.0"),
    ("b1", 16, 8, 128): sm(80, ptx="7.0"),
    ("b1", 16, 8, 256): sm(80, ptx="7.0"),
}
# Kind of multiplicand: the PTX types of C and D.
ACCUMULATORS = {
    "f16": ("f16", "f32"),
    "fp8": ("f16", "f32"),
    "bf16": ("f32",),
    "tf32": ("f32",),
    "f64": ("f64",),
    "int8": ("s32",),
    "int4": ("s32",),
    "b1": ("s32",),
}
ACCUMULATES_IN = pairs(ACCUMULATORS)

BIT_OPERATIONS = {"xor_popc": "xor.popc", "and_popc": "and.popc"}


class MmaSync(WarpMma):
    """D = A·B + C, computed by one warp."""

    name = "nvvm.mma.sync"
    family = r"llvm\.nvvm\.mma\.(?!sp\.|block\.scale\.).*"

    layoutA = EnumAttr(omit=True)
    layoutB = EnumAttr(omit=True)
    b1Op = EnumAttr()
    intOverflowBehavior = EnumAttr()

    @cached_property
    def has_multiplicand(self) -> Term:
        return self.kind.one_of(*ACCUMULATORS)

    @cached_property
    def by_quad_pairs(self) -> Term:
        """f16 m8n8k4 computes four products at once, each on eight threads."""
        return among(self.variant, [("f16", 8, 8, 4)])

    @cached_property
    def threads(self) -> Term:
        return choose(self.by_quad_pairs, WARP // 4, WARP)

    @cached_property
    def saturates(self) -> Term:
        return self.saturates_by(self.intOverflowBehavior)

    @cached_property
    def bit_operation(self) -> Term:
        """The op's description makes xor_popc the default for b1."""
        return choose(~self.b1Op.given & (self.kind == "b1"), "xor_popc", self.b1Op).mapped(BIT_OPERATIONS)

    @rule(PTX("mma"))
    def a_type_is_a_multiplicand(self) -> Term:
        """A is f16, bf16, tf32, f64, e4m3, e5m2, an 8-bit or 4-bit integer, or b1."""
        return implies(self.a_type.given, self.has_multiplicand)

    @rule(PTX("mma"))
    def b_type_pairs_with_a(self) -> Term:
        """B has the type of A, but for the signedness of integers and the format of 8-bit floats."""
        return implies(self.a_type.given & self.b_type.given, kind_of(self.b_type) == self.kind)

    @rule(PTX("mma"))
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the multiplicands' type."""
        return implies(self.has_multiplicand, among(self.variant, SHAPES))

    @rule(PTX("mma"))
    def layouts_are_given(self) -> Term:
        """A and B each have a layout."""
        return self.layoutA.given & self.layoutB.given

    @rule(PTX("mma"))
    def layouts_are_row_col(self) -> Term:
        """A is row-major and B column-major, except in f16 m8n8k4."""
        return implies(~self.by_quad_pairs, (self.layoutA != "col") & (self.layoutB != "row"))

    @rule(PTX("mma"))
    def c_type_suits_multiplicands(self) -> Term:
        """C is s32 for integers, f64 for f64, and f32 for other floats; f16 too for f16 and 8-bit floats."""
        return implies(self.has_multiplicand, among((self.kind, self.c_type), ACCUMULATES_IN))

    @rule(PTX("mma"))
    def d_type_is_c_type(self) -> Term:
        """D has the type of C, except that f16 m8n8k4 can widen f16 to f32."""
        widens = self.by_quad_pairs & (self.c_type == "f16") & (self.d_type == "f32")
        return implies(~widens, self.res.element == self.operandC.element)

    @rule(PTX("mma"))
    def b1_has_an_operation(self) -> Term:
        """A single-bit multiplication is by xor_popc, the default, or by and_popc."""
        return implies(self.kind == "b1", self.bit_operation.given)

    @rule(PTX("mma"))
    def b1op_needs_b1(self) -> Term:
        """xor_popc and and_popc apply only to b1 multiplicands."""
        return implies(self.b1Op.one_of(*BIT_OPERATIONS), self.kind == "b1")

    @rule(PTX("mma"))
    def satfinite_needs_integers(self) -> Term:
        """satfinite applies only to 8-bit and 4-bit integers."""
        return implies(self.saturates, self.kind.one_of("int8", "int4"))

    @lowering
    def intrinsic(self) -> Instruction:
        operation = self.bit_operation
        form = dotted(
            self.shape_name,
            self.layoutA,
            self.layoutB,
            flag(self.saturates, "satfinite"),
        )
        return Instruction(
            dotted("llvm.nvvm.mma", operation, form, *self.telling_types),
            operands=(self.operandA, self.operandB, self.operandC),
            result=self.res,
            assembly=dotted("mma.sync.aligned", form, *self.types, operation),
        )

    @meaning
    def synonyms(self) -> dict[str, Like]:
        """No attribute means what the default does."""
        return {
            "b1Op": self.bit_operation,
            "intOverflowBehavior": self.saturates,
        }

    @target
    def minimum_target(self) -> Term:
        return first(
            (self.b1Op == "and_popc", sm(80, ptx="7.1")),
            ((self.kind == "fp8") & (self.c_type == "f16"), sm(89, ptx="8.7")),
            otherwise=lookup(self.variant, SHAPES, UNDEFINED),
        )
