"""The instructions of SPV_NV_cooperative_matrix, the forerunner of the KHR extension."""

from formal.lang import *
from formal.models.spirv.citations import NV
from formal.models.spirv.length import LENGTH, Length
from formal.models.spirv.matrix import NV_MATRIX, SCALAR, Matrix
from formal.models.spirv.memory import LOAD, MATRIX_MEMORY, PHYSICAL, Access, Loading, Storing
from formal.models.spirv.multiply import MUL_ADD, Product
from formal.models.spirv.rules import MATRIX_TYPE, MatrixOp

NV_LOAD, NV_STORE = NV("OpCooperativeMatrixLoadNV"), NV("OpCooperativeMatrixStoreNV")


class NvOp(MatrixOp):
    citations = {
        MATRIX_TYPE: NV("OpTypeCooperativeMatrixNV"),
        LOAD: NV_LOAD,
        MATRIX_MEMORY: NV("Memory Access"),
        MUL_ADD: NV("OpCooperativeMatrixMulAddNV"),
        LENGTH: NV("OpCooperativeMatrixLengthNV"),
    }

    @rule(Citation("MLIR SPIR-V dialect", "CooperativeMatrixNVType"))
    def dimensions_fit_32_bits(self) -> Term:
        """The type holds the numbers of rows and of columns in 32 bits."""
        return super().dimensions_fit_32_bits()


class NvAccess(NvOp, Access):
    columnmajor = Operand(OneOf("i1"), constants=(0, 1))

    @property
    def trailing_operands(self) -> tuple[Types | Term, ...]:
        return self.stride, self.columnmajor.value, *self.memory_operands

    @rule(NV_LOAD)
    def storage_is_workgroup_or_buffer(self) -> Term:
        """The storage class is Workgroup, StorageBuffer or PhysicalStorageBuffer."""
        return self.pointer.storage.one_of("Workgroup", "StorageBuffer", PHYSICAL)

    @rule(NV_LOAD)
    def column_major_is_a_constant(self) -> Term:
        """ColumnMajor is a Boolean constant."""
        return self.columnmajor.value.given


class NvLoad(NvAccess, Loading):
    """Load a cooperative matrix of the NV extension through a pointer."""

    name = "spirv.NV.CooperativeMatrixLoad"

    result = Result(Matrix(NV_MATRIX))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.pointer, *self.trailing_operands)


class NvStore(NvAccess, Storing):
    """Store a cooperative matrix of the NV extension through a pointer."""

    name = "spirv.NV.CooperativeMatrixStore"
    citations = NvOp.citations | {LOAD: NV_STORE, NV_LOAD: NV_STORE}

    object = Operand(Matrix(NV_MATRIX))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.pointer, self.object, *self.trailing_operands)


class NvMulAdd(NvOp, Product):
    """Multiply two cooperative matrices of the NV extension and add a third."""

    name = "spirv.NV.CooperativeMatrixMulAdd"

    a = Operand(Matrix(NV_MATRIX))
    b = Operand(Matrix(NV_MATRIX))
    c = Operand(Matrix(NV_MATRIX))
    result = Result(Matrix(NV_MATRIX))

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.a, self.b, self.c)


class NvLength(NvOp, Length):
    """The number of an NV cooperative matrix's components that the invocation holds."""

    name = "spirv.NV.CooperativeMatrixLength"

    cooperative_matrix_type = TypeAttr(Matrix(NV_MATRIX, SCALAR))
