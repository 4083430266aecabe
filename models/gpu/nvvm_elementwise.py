"""The `gpu.subgroup_mma_*` ops that work on each register of a `wmma` fragment alone."""

from formal.lang import (
    UNDEFINED,
    EnumAttr,
    Instruction,
    Like,
    OneOf,
    Operand,
    Reader,
    Result,
    Scope,
    Term,
    assumes,
    choose,
    joined,
    lowering,
    rule,
    sm,
    target,
)
from formal.models.gpu.nvvm_fragments import GPU, Fragment, ToNvvm

# An operation: the LLVM instruction that computes it, or the comparison that decides it.
ON_FLOATS = {
    "addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "negatef": "fneg",
    "maxf": "fcmp.ogt", "minf": "fcmp.olt",
}  # fmt: skip
ON_INTEGERS = {"addi": "add", "subi": "sub", "muli": "mul", "divs": "sdiv", "divu": "udiv", "negates": "sub"}
UNARY = ("negatef", "negates")


class Fragments(Fragment):
    """`count` fragments of one type."""

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self.count = scope.integer("count", (2, 1, 3), 1, 3)

    def spell(self, read: Reader) -> tuple[str, ...]:
        types: tuple[str, ...] = super().spell(read) * read(self.count)
        return types


class OnRegisters(ToNvvm):
    @target
    def least_target(self) -> Like:
        """Any GPU has plain arithmetic."""
        return sm(50, ptx="6.0")


class Elementwise(OnRegisters):
    """Apply an operation to each element of a subgroup's matrices."""

    name = "gpu.subgroup_mma_elementwise"
    sample = 60

    opType = EnumAttr()
    args = Operand(Fragments())
    res = Result(Fragment())

    @assumes
    def registers_are_numbers(self) -> Term:
        """Arithmetic on a register is that on its elements only if they are not packed in an i32, nor widened.

        The size of a matrix makes no difference, so one number of rows will do.
        """
        plain = [
            (m.use == "COp") & m.element.one_of("f16", "f32", "i32") & (m.rows == 16) for m in (self.args, self.res)
        ]
        return plain[0] & plain[1] & (self.opType != "extf")

    @rule(GPU("elementwise"))
    def operation_suits_elements(self) -> Term:
        """Floating-point operations apply to floats, and integer operations to integers."""
        return self.opType.one_of(*ON_INTEGERS) == (self.args.element == "i32")

    @rule(GPU("elementwise"))
    def operand_count(self) -> Term:
        """A negation takes one matrix, and any other operation two."""
        return self.args.count == choose(self.opType.one_of(*UNARY), 1, 2)

    @rule(GPU("elementwise"))
    def result_is_like_the_operands(self) -> Term:
        """The result has the type of the operands."""
        return self.res.equals(self.args)

    @lowering
    def arithmetic(self) -> Instruction:
        """An integer is negated by taking it from zero."""
        operation = self.opType.mapped(ON_FLOATS | ON_INTEGERS, UNDEFINED)
        return Instruction(joined(operation), operands=(choose(self.opType == "negates", 0), self.args))


class ConstantMatrix(OnRegisters):
    """Fill a subgroup's matrix with one value."""

    name = "gpu.subgroup_mma_constant_matrix"

    value = Operand(OneOf("f16", "f32", "i32", "si8", "ui8"))
    res = Result(Fragment())

    @rule(GPU("constant_matrix"))
    def value_is_an_element(self) -> Term:
        """The value has the matrix's element type."""
        return self.res.element == self.value.type
