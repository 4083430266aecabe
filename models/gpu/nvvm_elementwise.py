"""The `gpu.subgroup_mma_*` ops that work on each register of a `wmma` fragment alone."""

from formal.lang import *
from formal.models.gpu.matrix import ELEMENTS
from formal.models.gpu.rules import CONVERSIONS, ConstantRules, ElementwiseRules
from formal.models.gpu.to_nvvm import Fragment, ToNvvm

# An operation: the LLVM instruction that computes it, or the comparison that decides it.
ON_FLOATS = {
    "addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "negatef": "fneg",
    "maxf": "fcmp.ogt", "minf": "fcmp.olt",
}  # fmt: skip
ON_INTEGERS = {"addi": "add", "subi": "sub", "muli": "mul", "divs": "sdiv", "divu": "udiv", "negates": "sub"}


class OnRegisters(ToNvvm):
    @target
    def minimum_target(self) -> Like:
        """Any GPU has plain arithmetic."""
        return sm(50, ptx="6.0")


class Elementwise(OnRegisters, ElementwiseRules):
    """Apply an operation to each element of a subgroup's matrices."""

    name = "gpu.subgroup_mma_elementwise"
    sample = 60

    args = Operand(Fragment(counts=(2, 1, 3)))
    res = Result(Fragment())

    @assumes
    def registers_are_numbers(self) -> Term:
        """Arithmetic on a register is that on its elements only if they are not packed in an i32, nor converted.

        The size of a matrix makes no difference, so one number of rows for each type will do.
        """
        plain = all_of((m.use == "COp") & ((m.rows == 16) | (m.element == "f64")) for m in (self.args, self.res))
        return plain & ~self.opType.one_of(*CONVERSIONS)

    @lowering
    def arithmetic(self) -> Instruction:
        """An integer is negated by taking it from zero."""
        operation = self.opType.mapped(ON_FLOATS | ON_INTEGERS, UNDEFINED)
        return Instruction(joined(operation), operands=(choose(self.opType == "negates", 0), self.args))


class ConstantMatrix(OnRegisters, ConstantRules):
    """Fill a subgroup's matrix with one value."""

    name = "gpu.subgroup_mma_constant_matrix"

    value = Operand(OneOf(*ELEMENTS))
    res = Result(Fragment())
