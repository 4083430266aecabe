"""A cooperative matrix as a composite: made from one scalar, and indexed by component."""

from formal.lang import *
from formal.models.spirv.citations import CORE, KHR
from formal.models.spirv.elements import FOREIGN, NO_COMPONENTS, WIDTHS, are_synonyms, is_integer, same_in_spirv
from formal.models.spirv.matrix import MATRICES, Matrix
from formal.models.spirv.pointer import Pointer
from formal.models.spirv.rules import MatrixOp

COMPOSITE = KHR("Composite Instructions")


class CompositeConstruct(MatrixOp):
    """Fill a cooperative matrix with one value."""

    name = "spirv.CompositeConstruct"

    constituents = Operand(Several(*WIDTHS, *NO_COMPONENTS, counts=(1, 0, 2)))
    result = Result(Matrix(*MATRICES))

    @rule(COMPOSITE)
    def has_one_constituent(self) -> Term:
        """A matrix is made from exactly one constituent."""
        return self.constituents.count == 1

    @rule(COMPOSITE)
    def constituent_has_the_component_type(self) -> Term:
        """The constituent has the matrix's component type."""
        return same_in_spirv(self.constituents.element, self.result.element)

    @may_reject
    def spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return are_synonyms(self.constituents.element, self.result.element)

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.constituents)


class MatrixPointer(Matrix):
    """A pointer to a matrix, in one of the storage classes that can hold one."""

    storage: Term

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self.storage = scope.choice("storage", ("Function", "Private"))

    def spell(self, read: Reader) -> tuple[str, ...]:
        return (f"!spirv.ptr<{super().spell(read)[0]}, {read(self.storage)}>",)


class AccessChain(MatrixOp):
    """Point to one of the invocation's components of a cooperative matrix."""

    name = "spirv.AccessChain"

    base_ptr = Operand(MatrixPointer(*MATRICES))
    indices = Operand(Several("i32", "si32", "i64", "f32", counts=(1, 0, 2)))
    component_ptr = Result(Pointer(*WIDTHS, "i1", storage=("Function", "Private")))

    @rule(CORE("OpAccessChain"))
    def one_index_reaches_a_component(self) -> Term:
        """A matrix is a composite of scalars, so a component has exactly one index."""
        return self.indices.count == 1

    @rule(CORE("OpAccessChain"))
    def index_is_an_integer(self) -> Term:
        """An index is a scalar integer."""
        return is_integer(self.indices.element)

    @rule(CORE("OpAccessChain"))
    def result_points_to_a_component(self) -> Term:
        """The result points to the matrix's component type."""
        element = self.base_ptr.element
        return same_in_spirv(self.component_ptr.pointee, element) | element.one_of(*FOREIGN)

    @rule(CORE("OpAccessChain"))
    def storage_class_is_kept(self) -> Term:
        """The result has the storage class of the base."""
        return self.component_ptr.storage == self.base_ptr.storage

    @may_reject
    def spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return are_synonyms(self.component_ptr.pointee, self.base_ptr.element)

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.component_ptr, self.base_ptr, self.indices)
