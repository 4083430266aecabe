"""Loads and stores of cooperative matrices."""

from formal.lang import *
from formal.models.spirv.citations import CORE, KHR
from formal.models.spirv.elements import is_integer
from formal.models.spirv.matrix import KHR_MATRIX, Matrix
from formal.models.spirv.pointer import Pointer
from formal.models.spirv.rules import MatrixOp

SCALAR_BYTES = {"f32": 4, "f16": 2, "f64": 8, "i8": 1, "i32": 4, "vector<4xi32>": 4, "vector<4xf16>": 2}
SCALARS_AND_VECTORS = tuple(SCALAR_BYTES)
AGGREGATES = ("!spirv.array<4 x f32>", "!spirv.struct<(f32)>")
PHYSICAL = "PhysicalStorageBuffer"
SHARED = ("Workgroup", "StorageBuffer", "Uniform", "CrossWorkgroup", "Image", PHYSICAL)
READ_ONLY = ("Input", "PushConstant", "UniformConstant")
# All that a compute shader has. The others belong to kernels, to ray tracing and to mesh shaders.
STORAGE_CLASSES = (*SHARED, "Function", "Private", "Output", *READ_ONLY)
LAYOUTS = {"RowMajor": 0, "ColumnMajor": 1}
# The memory operands that MLIR can write whole, in the order of their bits.
MEMORY_OPERANDS = ("Volatile", "Aligned", "Nontemporal", "NonPrivatePointer")

MEMORY = CORE("Memory Operands")
LOAD = KHR("OpCooperativeMatrixLoadKHR")
MATRIX_MEMORY = KHR("Memory Operands")


class Access(MatrixOp):
    """What the loads and stores of both extensions share."""

    sample = 48

    memory_operand = FlagsAttr(earlier_names=("memory_access",))
    alignment = IntAttr(4, 16, 3)
    pointer = Operand(Pointer(*SCALARS_AND_VECTORS, *AGGREGATES, storage=STORAGE_CLASSES))
    stride = Operand(OneOf("i32", "si32", "i8", "i64", "i1"), constants=(1, 0))

    @property
    def memory_operands(self) -> tuple[Term, ...]:
        """The bits of the mask, and then the operands that they call for."""
        return *(flag(self.memory_operand.has(case), case) for case in MEMORY_OPERANDS), self.alignment

    @rule(LOAD)
    def pointee_is_scalar_or_vector(self) -> Term:
        """The pointer is to a scalar or a vector, which need not be the matrix's component type."""
        return self.pointer.pointee.one_of(*SCALARS_AND_VECTORS)

    @rule(LOAD)
    def stride_is_an_integer(self) -> Term:
        """The stride is a scalar integer."""
        return is_integer(self.stride.type)

    @rule(MEMORY)
    def aligned_has_an_alignment(self) -> Term:
        """Aligned is followed by the alignment."""
        return implies(self.memory_operand.has("Aligned"), self.alignment.given)

    @rule(MEMORY)
    def alignment_follows_a_mask(self) -> Term:
        """The memory operands begin with the mask, so an alignment cannot stand alone."""
        return implies(self.alignment.given, self.memory_operand.given)

    @rule(MEMORY)
    def alignment_needs_aligned(self) -> Term:
        """Only a mask that has Aligned is followed by an alignment."""
        return implies(self.alignment.given & self.memory_operand.given, self.memory_operand.has("Aligned"))

    @rule(MEMORY)
    def alignment_is_a_power_of_two(self) -> Term:
        """An alignment is a power of two."""
        # As a table, it leaves the search to the small alignments, which are those that could pass for a mask.
        return self.alignment.mapped(dict.fromkeys((None, *(2**exponent for exponent in range(31))), True), False)

    @rule(Citation("SPV_INTEL_memory_access_aliasing", "Memory Operands"))
    def aliasing_has_a_list(self) -> Term:
        """AliasScopeINTELMask and NoAliasINTELMask are each followed by a list of scopes, which the op cannot hold."""
        return ~self.memory_operand.has("AliasScopeINTELMask") & ~self.memory_operand.has("NoAliasINTELMask")

    @rule(Citation("SPV_KHR_physical_storage_buffer", "Validation Rules"))
    def physical_access_is_aligned(self) -> Term:
        """An access through a physical pointer states its alignment."""
        return implies(self.pointer.storage == PHYSICAL, self.memory_operand.has("Aligned"))

    @rule(Citation("Vulkan", "VUID-StandaloneSpirv-PhysicalStorageBuffer64-06314"))
    def physical_alignment_covers_a_scalar(self) -> Term:
        """That alignment is at least the size of the pointee's scalars."""
        is_too_small = self.alignment.between(1, 7) & (self.alignment < self.pointer.pointee.mapped(SCALAR_BYTES, 1))
        return ~((self.pointer.storage == PHYSICAL) & is_too_small)

    @meaning
    def no_mask_is_the_empty_mask(self) -> dict[str, Like]:
        return {"memory_operand.given": None}


class Loading(Access):
    @rule(MATRIX_MEMORY)
    def load_is_not_made_available(self) -> Term:
        """MakePointerAvailable is not valid with a load."""
        return ~self.memory_operand.has("MakePointerAvailable")

    @rule(MEMORY)
    def make_visible_has_a_scope(self) -> Term:
        """MakePointerVisible is followed by a scope, which the op cannot hold."""
        return ~self.memory_operand.has("MakePointerVisible")


class Storing(Access):
    @rule(MATRIX_MEMORY)
    def store_is_not_made_visible(self) -> Term:
        """MakePointerVisible is not valid with a store."""
        return ~self.memory_operand.has("MakePointerVisible")

    @rule(MEMORY)
    def make_available_has_a_scope(self) -> Term:
        """MakePointerAvailable is followed by a scope, which the op cannot hold."""
        return ~self.memory_operand.has("MakePointerAvailable")


class KhrAccess(Access):
    matrix_layout = EnumAttr()

    @property
    def layout(self) -> Term:
        return self.matrix_layout.mapped({name: str(number) for name, number in LAYOUTS.items()}, UNDEFINED)

    @rule(Citation("SPV_KHR_vulkan_memory_model", "Validation Rules"))
    def non_private_pointer_is_shared(self) -> Term:
        """NonPrivatePointer needs a storage class that invocations share."""
        return implies(self.memory_operand.has("NonPrivatePointer"), self.pointer.storage.one_of(*SHARED))


class Load(Loading, KhrAccess):
    """Load a cooperative matrix through a pointer."""

    name = "spirv.KHR.CooperativeMatrixLoad"

    result = Result(Matrix(KHR_MATRIX))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.pointer, self.layout, self.stride, *self.memory_operands)


class Store(Storing, KhrAccess):
    """Store a cooperative matrix through a pointer."""

    name = "spirv.KHR.CooperativeMatrixStore"
    citations = {LOAD: KHR("OpCooperativeMatrixStoreKHR")}

    object = Operand(Matrix(KHR_MATRIX))

    @rule(KHR("Cooperative Matrix Layout"))
    def store_stride_is_positive(self) -> Term:
        """A store's stride is greater than 0."""
        return self.stride.value != 0

    @rule(CORE("Storage Class"))
    def storage_is_writable(self) -> Term:
        """Input, PushConstant and UniformConstant are read-only."""
        return ~self.pointer.storage.one_of(*READ_ONLY)

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.pointer, self.object, self.layout, self.stride, *self.memory_operands)
