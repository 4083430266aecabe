"""The core conversion instructions on cooperative matrices."""

from typing import ClassVar

from formal.lang import *
from formal.models.spirv.citations import CORE, KHR
from formal.models.spirv.elements import FLOATS, INTEGERS, NO_COMPONENTS, is_float, is_signed, same_in_spirv, width
from formal.models.spirv.elementwise import Elementwise
from formal.models.spirv.matrix import KHR_MATRIX, MATRICES, Matrix

CONVERSION = CORE("Conversion Instructions")


class Conversion(Elementwise):
    """`takes` and `gives` are the component types that the instruction converts from and to."""

    takes: ClassVar[dict[str, int]]
    gives: ClassVar[dict[str, int]]

    operand = Operand(Matrix(*MATRICES))

    @rule(KHR("Conversion Instructions"))
    def operand_components_suit(self) -> Term:
        """The operand holds floats or integers, as the instruction says."""
        return self.operand.element.one_of(*self.takes, *NO_COMPONENTS)

    @rule(KHR("Conversion Instructions"))
    def result_components_suit(self) -> Term:
        """The result holds floats or integers, as the instruction says."""
        return self.result.element.one_of(*self.gives, *NO_COMPONENTS)


class ToUnsigned(Conversion):
    @rule(CONVERSION)
    def result_is_unsigned(self) -> Term:
        """The result's signedness is 0."""
        return ~is_signed(self.result.element)


class Resizing(Conversion):
    @rule(CONVERSION)
    def width_changes(self) -> Term:
        """The components change in width; floats may change in encoding instead."""
        before, after = self.operand.element, self.result.element
        return (width(before) != width(after)) | (is_float(before) & (before != after)) | ~self.all_numeric


class ConvertFToU(ToUnsigned):
    """Convert a cooperative matrix of floats to unsigned integers."""

    name = "spirv.ConvertFToU"
    takes, gives = FLOATS, INTEGERS


class ConvertFToS(Conversion):
    """Convert a cooperative matrix of floats to signed integers."""

    name = "spirv.ConvertFToS"
    takes, gives = FLOATS, INTEGERS


class ConvertSToF(Conversion):
    """Convert a cooperative matrix of signed integers to floats."""

    name = "spirv.ConvertSToF"
    takes, gives = INTEGERS, FLOATS


class ConvertUToF(Conversion):
    """Convert a cooperative matrix of unsigned integers to floats."""

    name = "spirv.ConvertUToF"
    takes, gives = INTEGERS, FLOATS


class UConvert(Resizing, ToUnsigned):
    """Change the width of a cooperative matrix's unsigned integers."""

    name = "spirv.UConvert"
    takes, gives = INTEGERS, INTEGERS


class SConvert(Resizing):
    """Change the width of a cooperative matrix's signed integers."""

    name = "spirv.SConvert"
    takes, gives = INTEGERS, INTEGERS


class FConvert(Resizing):
    """Change the format of a cooperative matrix's floats."""

    name = "spirv.FConvert"
    takes, gives = FLOATS, FLOATS


class Bitcast(Conversion):
    """Change the signedness of a cooperative matrix's integers."""

    name = "spirv.Bitcast"
    takes, gives = INTEGERS, INTEGERS

    operand = Operand(Matrix(KHR_MATRIX))

    @rule(KHR("Conversion Instructions"))
    def width_is_kept(self) -> Term:
        """The components keep their width."""
        return implies(self.all_numeric, width(self.result.element) == width(self.operand.element))

    @rule(CORE("OpBitcast"))
    def type_changes(self) -> Term:
        """The result has another type than the operand."""
        return ~same_in_spirv(self.result.element, self.operand.element)
