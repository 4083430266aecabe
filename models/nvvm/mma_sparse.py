"""The sparse warp-level `mma.sp`, in which half of A is zeros that are not stored."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import NARROW_FLOATS, kind_of, pairs
from formal.models.nvvm.targets import SM_120_FAMILY
from formal.models.nvvm.warp_mma import FRAGMENTS, WideMma

# (kind of multiplicand, m, n, k): how many values the sparsity selector can take.
SHAPES = {
    ("f16", 16, 8, 16): 4,
    ("f16", 16, 8, 32): 2,
    ("bf16", 16, 8, 16): 4,
    ("bf16", 16, 8, 32): 2,
    ("tf32", 16, 8, 8): 4,
    ("tf32", 16, 8, 16): 2,
    ("fp8", 16, 8, 64): 1,
    ("f8f6f4", 16, 8, 64): 1,
    ("int8", 16, 8, 32): 2,
    ("int8", 16, 8, 64): 1,
    ("int4", 16, 8, 64): 2,
    ("int4", 16, 8, 128): 1,
}
# Kind of multiplicand: the PTX types of C and D.
ACCUMULATORS = {
    "f16": ("f16", "f32"),
    "f8f6f4": ("f16", "f32"),
    "bf16": ("f32",),
    "tf32": ("f32",),
    "fp8": ("f32",),
    "int8": ("s32",),
    "int4": ("s32",),
}
ACCUMULATES_IN = pairs(ACCUMULATORS)

SPARSE = PTX("mma.sp")
STORAGE = PTX("Sparse matrix storage")
# In place of the dense instruction's sections.
SPARSE_CITATIONS = {
    PTX("mma"): SPARSE,
    FRAGMENTS: PTX("Matrix fragments for multiply-accumulate operation with sparse matrix A"),
}


def selects_threads(selector: Term, variant: tuple[Term, ...]) -> Term:
    """The selector picks the one, two or all of four threads that hold the metadata."""
    return selector.between(0, 3) & (selector < lookup(variant, SHAPES, 1))


def minimum_sparse_target(kind: Term) -> Term:
    return choose(kind == "fp8", sm(89, ptx="8.4"), sm(80, ptx="7.1"))


class SparseMma(WideMma):
    """What `mma.sp` has with and without block scaling."""

    sparsity = 2
    citations = SPARSE_CITATIONS

    orderedMetadata = BoolAttr()
    sparseMetadata = Operand(OneOf("i32"))
    sparsitySelector = Operand(OneOf("i32"), constants=(0, 1, 2, 3, 4, -1))

    @rule(SPARSE)
    def selector_is_constant(self) -> Term:
        """The sparsity selector is an integer constant."""
        return self.sparsitySelector.value.given

    @rule(STORAGE)
    def selector_suits_shape(self) -> Term:
        """The selector is 0 to 3, 0 or 1, or 0, as one, two or all of four threads hold the metadata."""
        selector = self.sparsitySelector.value
        return implies(selector.given, selects_threads(selector, self.variant))

    @property
    def opcode(self) -> Term:
        return choose(self.orderedMetadata, "mma.sp::ordered_metadata.sync.aligned", "mma.sp.sync.aligned")


class MmaSpSync(SparseMma):
    """D = A·B + C with a sparse A, computed by one warp."""

    name = "nvvm.mma.sp.sync"
    family = r"llvm\.nvvm\.mma\.sp\.(?!.*block\.scale\.).*"

    intOverflowBehavior = EnumAttr()
    kind_ = EnumAttr()

    def _kind_of(self, ptx_type: Term) -> Term:
        return choose((self.kind_ == "f8f6f4") & ptx_type.one_of(*NARROW_FLOATS), "f8f6f4", kind_of(ptx_type))

    @cached_property
    def kind(self) -> Term:
        return self._kind_of(self.a_type)

    @cached_property
    def stored_as(self) -> Term:
        return choose(self.a_type.one_of(*NARROW_FLOATS), "b8", self.a_type)

    @cached_property
    def has_multiplicand(self) -> Term:
        return self.kind.one_of(*ACCUMULATORS)

    @cached_property
    def saturates(self) -> Term:
        return self.saturates_by(self.intOverflowBehavior)

    @rule(SPARSE)
    def a_type_is_a_multiplicand(self) -> Term:
        """A is f16, bf16, tf32, e4m3, e5m2, or an 8-bit or 4-bit integer; with f8f6f4, also e3m2, e2m3 or e2m1."""
        return implies(self.a_type.given, self.has_multiplicand)

    @rule(SPARSE)
    def b_type_pairs_with_a(self) -> Term:
        """B has the type of A, but for the signedness of integers and the format of narrow floats."""
        return implies(self.a_type.given & self.b_type.given, self._kind_of(self.b_type) == self.kind)

    @rule(SPARSE)
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the multiplicands' type."""
        listed = among(self.variant[1:], [variant[1:] for variant in SHAPES])
        return listed & implies(self.has_multiplicand, among(self.variant, SHAPES))

    @rule(SPARSE)
    def c_type_suits_multiplicands(self) -> Term:
        """C is s32 for integers and f32 for floats; f16 too for f16 and with f8f6f4.

        With ordered metadata on sm_120a, ptxas also takes f16 for e4m3 and e5m2 with no kind,
        which the ISA's syntax does not list.
        """
        return implies(self.has_multiplicand, among((self.kind, self.c_type), ACCUMULATES_IN))

    @rule(SPARSE)
    def d_type_is_c_type(self) -> Term:
        """D has the type of C."""
        return self.res.element == self.operandC.element

    @rule(SPARSE)
    def satfinite_needs_integers(self) -> Term:
        """satfinite applies only to integers."""
        return implies(self.saturates, self.kind.one_of("int8", "int4"))

    @rule(SPARSE)
    def kind_needs_narrow_floats(self) -> Term:
        """The kind f8f6f4 applies only to floats of at most 8 bits."""
        return implies(self.kind_.given, self.kind == "f8f6f4")

    @rule(SPARSE)
    def kind_needs_ordered_metadata(self) -> Term:
        """The kind f8f6f4 comes only with ordered metadata."""
        return implies(self.kind == "f8f6f4", self.orderedMetadata)

    @lowering
    def intrinsic(self) -> Instruction:
        form = dotted(self.shape_name, "row.col", flag(self.saturates, "satfinite"))
        ordered = flag(self.orderedMetadata, "ordered.metadata")
        return Instruction(
            dotted("llvm.nvvm.mma.sp", ordered, form, flag(self.kind_.given, "kind.f8f6f4"), *self.telling_types),
            operands=(self.operandA, self.operandB, self.operandC, self.sparseMetadata, self.sparsitySelector.value),
            result=self.res,
            assembly=dotted(self.opcode, form, flag(self.kind_.given, "kind::f8f6f4"), *self.types),
        )

    @meaning
    def synonyms(self) -> dict[str, Like]:
        """No attribute means what the default does."""
        return {"intOverflowBehavior": self.saturates}

    @target
    def minimum_target(self) -> Term:
        return first(
            (self.kind_.given, SM_120_FAMILY),
            (self.orderedMetadata & (self.kind == "fp8"), sm(89, ptx="8.5")),
            (self.orderedMetadata, sm(80, ptx="8.5")),
            otherwise=minimum_sparse_target(self.kind),
        )
