"""`mma` and `mma.sp` with block scaling: D = (A·scale_A)·(B·scale_B) + C."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import COUNTS, NARROW_FLOATS, PLAIN_REGISTERS, pairs
from formal.models.nvvm.mma_sparse import SPARSE, SparseMma
from formal.models.nvvm.targets import SM_120_FAMILY
from formal.models.nvvm.warp_mma import WideMma

# Kind: the types of A and B.
MULTIPLICANDS = {"mxf8f6f4": NARROW_FLOATS, "mxf4": ("e2m1",), "mxf4nvf4": ("e2m1",)}
MULTIPLIES = pairs(MULTIPLICANDS)
# (kind, type of the scale factors, size of the scale vector)
SCALINGS = [
    ("mxf8f6f4", "ue8m0", "x1"),
    ("mxf4", "ue8m0", "x2"),
    ("mxf4nvf4", "ue8m0", "x2"),
    ("mxf4nvf4", "ue8m0", "x4"),
    ("mxf4nvf4", "ue4m3", "x4"),
]
VECTOR_SIZES = {"x1": 1, "x2": 2, "x4": 4}

SCALING = PTX("Block Scaling")


class Filled(Several):
    """At least one register. With none, the ops' printer reads uninitialised memory and crashes only by chance."""

    def __init__(self) -> None:
        super().__init__(*PLAIN_REGISTERS, counts=COUNTS[1:], odd=("f16",))

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        scope.require(self.present)


class BlockScaled(WideMma):
    """What the dense and the sparse form share. The byte and thread selectors may be run-time values."""

    sample = 60

    scaleVecSize = EnumAttr()
    blockScaleFormat = EnumAttr()
    kind_ = EnumAttr()
    operandA = Operand(Filled())
    operandB = Operand(Filled())
    operandC = Operand(Filled())
    scaleAData = Operand(OneOf("i32"))
    byteIdA = Operand(OneOf("i16"))
    threadIdA = Operand(OneOf("i16"))
    scaleBData = Operand(OneOf("i32"))
    byteIdB = Operand(OneOf("i16"))
    threadIdB = Operand(OneOf("i16"))

    @cached_property
    def kind(self) -> Term:
        return self.kind_

    @cached_property
    def stored_as(self) -> Term:
        """mxf8f6f4 pads each element to a byte."""
        return choose(self.kind == "mxf8f6f4", "b8", "b4")

    @rule(SCALING)
    def a_type_suits_kind(self) -> Term:
        """A is e2m1; with mxf8f6f4, any float of at most 8 bits."""
        return implies(self.a_type.given, among((self.kind, self.a_type), MULTIPLIES))

    @rule(SCALING)
    def b_type_suits_kind(self) -> Term:
        """B is e2m1; with mxf8f6f4, any float of at most 8 bits."""
        return implies(self.b_type.given, among((self.kind, self.b_type), MULTIPLIES))

    @rule(SCALING)
    def scaling_suits_kind(self) -> Term:
        """The scale factors' type and the scale vector's size are a pair listed for the kind."""
        return among((self.kind, self.blockScaleFormat, self.scaleVecSize), SCALINGS)

    @rule(PTX("mma"))
    def shape_suits_kind(self) -> Term:
        """The shape is m16n8k32 with mxf8f6f4 and otherwise m16n8k64; k is twice that if A is sparse."""
        k = choose(self.kind == "mxf8f6f4", 32 * self.sparsity, 64 * self.sparsity)
        return (self.shape.m == 16) & (self.shape.n == 8) & (self.shape.k == k)

    @rule(PTX("mma"))
    def accumulators_are_f32(self) -> Term:
        """C and D are f32."""
        return (self.operandC.element == "f32") & (self.res.element == "f32")

    def instruction(self, intrinsic: str, opcode: Like, *sparsity: Types | Term) -> Instruction:
        form = dotted(self.shape_name, "row.col")
        types = (*self.types, self.blockScaleFormat)
        size = self.scaleVecSize.mapped({case: f"scale.{n}x" for case, n in VECTOR_SIZES.items()}, UNDEFINED)
        size_qualifier = self.scaleVecSize.mapped({case: f"scale_vec::{n}X" for case, n in VECTOR_SIZES.items()})
        kind_qualifier = self.kind.mapped({kind: f"kind::{kind}" for kind in MULTIPLICANDS})
        scales = (self.scaleAData, self.byteIdA, self.threadIdA, self.scaleBData, self.byteIdB, self.threadIdB)
        return Instruction(
            dotted(intrinsic, "block.scale", form, self.kind, size, *types),
            operands=(self.operandA, self.operandB, self.operandC, *sparsity, *scales),
            result=self.res,
            assembly=dotted(opcode, form, kind_qualifier, "block_scale", size_qualifier, *types),
        )

    @property
    def has_four_ue8m0(self) -> Term:
        return (self.blockScaleFormat == "ue8m0") & (self.scaleVecSize == "x4")


class MmaBlockScale(BlockScaled):
    """D = A·B + C with a scale factor for each block of A and B, computed by one warp."""

    name = "nvvm.mma.block_scale"
    family = r"llvm\.nvvm\.mma\.block\.scale\..*"

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("llvm.nvvm.mma", "mma.sync.aligned")

    @target
    def minimum_target(self) -> Term:
        return choose(self.has_four_ue8m0, sm("120f", ptx="9.1"), SM_120_FAMILY)


class MmaSpBlockScale(BlockScaled, SparseMma):
    """D = A·B + C with a sparse A and a scale factor for each block of A and B, computed by one warp."""

    name = "nvvm.mma.sp.block_scale"
    family = r"llvm\.nvvm\.mma\.sp\..*block\.scale\..*"

    @rule(SPARSE)
    def metadata_is_ordered(self) -> Term:
        """Block scaling comes only with ordered metadata."""
        return self.orderedMetadata

    @lowering
    def intrinsic(self) -> Instruction:
        sparsity = self.sparseMetadata, self.sparsitySelector.value
        return self.instruction("llvm.nvvm.mma.sp.ordered.metadata", self.opcode, *sparsity)

    @target
    def minimum_target(self) -> Term:
        """The two kinds of 4-bit floats are no feature of the family."""
        return first(
            (self.kind == "mxf8f6f4", SM_120_FAMILY),
            (self.has_four_ue8m0, either(sm("120a", ptx="9.1"), sm("121a", ptx="9.1"))),
            otherwise=either(sm("120a", ptx="8.7"), sm("121a", ptx="8.8")),
        )
