"""The core arithmetic instructions on cooperative matrices: those that the extensions allow, and those they do not."""

from typing import ClassVar

from formal.lang import *
from formal.models.spirv.citations import CORE, KHR, NV
from formal.models.spirv.elements import (
    WIDTHS,
    are_synonyms,
    is_float,
    is_integer,
    is_signed,
    same_in_spirv,
    width,
)
from formal.models.spirv.elementwise import Elementwise
from formal.models.spirv.matrix import MATRICES, NV_MATRIX, SCALAR, Matrix

ARITHMETIC = KHR("Arithmetic Instructions")
CORE_ARITHMETIC = CORE("Arithmetic Instructions")
BFLOAT16 = Citation("SPV_KHR_bfloat16", "Validation Rules")


class Arithmetic(Elementwise):
    # Whether integers of one width go together whatever their signedness.
    sign_is_free: ClassVar[bool] = False

    def go_together(self, one: Term, other: Term) -> Term:
        as_wide = is_integer(one) & is_integer(other) & (width(one) == width(other))
        return same_in_spirv(one, other) | (as_wide & self.sign_is_free)

    @rule(CORE_ARITHMETIC)
    def result_has_the_component_type(self) -> Term:
        """The result has the operand's component type; for most integer instructions, only its width."""
        return self.go_together(self.result.element, self.source.element)

    @may_reject
    def spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return are_synonyms(self.result.element, self.source.element)


class OnFloats(Arithmetic):
    @rule(ARITHMETIC)
    def components_are_floats(self) -> Term:
        """An OpF instruction takes floats."""
        return ~is_integer(self.source.element)

    @rule(BFLOAT16)
    def bf16_has_no_arithmetic(self) -> Term:
        """bf16 can be converted, moved and multiplied as a matrix, and no more."""
        return ~self.source.is_bf16


class OnIntegers(Arithmetic):
    sign_is_free = True

    @rule(ARITHMETIC)
    def components_are_integers(self) -> Term:
        """An OpI, OpS or OpU instruction takes integers."""
        return ~is_float(self.source.element)


class OnUnsigned(OnIntegers):
    sign_is_free = False

    @rule(CORE_ARITHMETIC)
    def components_are_unsigned(self) -> Term:
        """An OpU instruction takes integers whose signedness is 0."""
        return ~is_signed(self.source.element)


class Unary(Arithmetic):
    operand = Operand(Matrix(*MATRICES))


class Binary(Arithmetic):
    operand1 = Operand(Matrix(*MATRICES))
    operand2 = Operand(Matrix(*MATRICES, SCALAR))

    @rule(ARITHMETIC)
    def operands_have_one_type(self) -> Term:
        """The two matrices have the same type."""
        one, other = self.operand1, self.operand2
        return other.is_shaped_like(one) & same_in_spirv(other.element, one.element)

    @may_reject
    def operands_spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return are_synonyms(self.operand2.element, self.operand1.element)


class Multiplication(Binary):
    @rule(NV("Arithmetic Instructions"))
    def nv_matrices_do_not_multiply(self) -> Term:
        """Only the KHR extension has multiplication by elements."""
        return self.operand1.form != NV_MATRIX


class Remainder(Binary):
    """Only scalars are legal here. They are in the space to show that the op itself is written correctly."""

    sample = 12

    operand1 = Operand(Matrix(SCALAR, *MATRICES))
    operand2 = Operand(Matrix(SCALAR, *MATRICES))
    result = Result(Matrix(SCALAR, *MATRICES))

    # Scalars could break only the first of these, so one rule stands for the three.
    result_is_a_matrix = result_keeps_the_size = result_keeps_scope_and_use = None  # type: ignore[assignment]

    @rule(CORE_ARITHMETIC)
    def operands_have_one_type(self) -> Term:
        """The operands have the same type; the scalars of a signed remainder, only the same width."""
        one, other = self.operand1, self.operand2
        scalars = ~one.is_matrix & ~other.is_matrix
        return super().operands_have_one_type() | (scalars & self.go_together(other.element, one.element))

    @rule(CORE_ARITHMETIC)
    def result_is_shaped_like_operands(self) -> Term:
        """The result of scalars is a scalar."""
        return self.result.is_shaped_like(self.operand1)

    @rule(ARITHMETIC)
    def matrices_have_no_remainder(self) -> Term:
        """Neither extension lists a remainder among the instructions that take matrices."""
        return implies(self.operand1.is_numeric & self.operand1.is_small_enough, ~self.operand1.is_matrix)


class MatrixTimesScalar(Arithmetic):
    """Scale a cooperative matrix."""

    name = "spirv.MatrixTimesScalar"

    matrix = Operand(Matrix(*MATRICES))
    scalar = Operand(OneOf(*WIDTHS))

    bf16_has_no_arithmetic = OnFloats.bf16_has_no_arithmetic

    @rule(CORE("OpMatrixTimesScalar"))
    def scalar_has_the_component_type(self) -> Term:
        """The scalar has the matrix's component type."""
        return implies(self.all_numeric, same_in_spirv(self.scalar.type, self.matrix.element))

    @may_reject
    def scalar_spelled_differently(self) -> Term:
        """MLIR may keep signless and unsigned integers apart."""
        return are_synonyms(self.scalar.type, self.matrix.element)

    @lowering
    def opcode(self) -> Instruction:
        return self.instruction(self.result, self.matrix, self.scalar)


class SNegate(Unary, OnIntegers):
    """Negate a cooperative matrix of integers."""

    name = "spirv.SNegate"


class FNegate(Unary, OnFloats):
    """Negate a cooperative matrix of floats."""

    name = "spirv.FNegate"


class IAdd(Binary, OnIntegers):
    """Add two cooperative matrices of integers."""

    name = "spirv.IAdd"


class FAdd(Binary, OnFloats):
    """Add two cooperative matrices of floats."""

    name = "spirv.FAdd"


class ISub(Binary, OnIntegers):
    """Subtract one cooperative matrix of integers from another."""

    name = "spirv.ISub"


class FSub(Binary, OnFloats):
    """Subtract one cooperative matrix of floats from another."""

    name = "spirv.FSub"


class IMul(Multiplication, OnIntegers):
    """Multiply two cooperative matrices of integers, element by element."""

    name = "spirv.IMul"


class FMul(Multiplication, OnFloats):
    """Multiply two cooperative matrices of floats, element by element."""

    name = "spirv.FMul"


class FDiv(Binary, OnFloats):
    """Divide cooperative matrices of floats, element by element."""

    name = "spirv.FDiv"


class SDiv(Binary, OnIntegers):
    """Divide cooperative matrices of signed integers, element by element."""

    name = "spirv.SDiv"


class UDiv(Binary, OnUnsigned):
    """Divide cooperative matrices of unsigned integers, element by element."""

    name = "spirv.UDiv"


class FRem(Remainder, OnFloats):
    """The remainder of floats with the dividend's sign, which takes no cooperative matrix."""

    name = "spirv.FRem"


class FMod(Remainder, OnFloats):
    """The remainder of floats with the divisor's sign, which takes no cooperative matrix."""

    name = "spirv.FMod"


class SRem(Remainder, OnIntegers):
    """The remainder of integers with the dividend's sign, which takes no cooperative matrix."""

    name = "spirv.SRem"


class SMod(Remainder, OnIntegers):
    """The remainder of integers with the divisor's sign, which takes no cooperative matrix."""

    name = "spirv.SMod"


class UMod(Remainder, OnUnsigned):
    """The remainder of unsigned integers, which takes no cooperative matrix."""

    name = "spirv.UMod"
