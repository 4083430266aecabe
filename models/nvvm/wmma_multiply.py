"""`wmma.mma`, whose operands are the registers of three fragments in one list."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.fragments import COUNTS, F16X2, PLAIN_REGISTERS, TwoRuns, register_for, shape_name
from formal.models.nvvm.wmma import ACCUMULATES_IN, LAYOUT, SHAPES, SUB_BYTE, Wmma, fragment_registers


def operand_runs(a_type: Term, c_type: Term, m: Term, n: Term, k: Term) -> dict[str, Term]:
    """The registers of A, B and C in a row, as the parts of `TwoRuns`."""
    a, b, c = (fragment_registers(matrix, c_type if matrix == "c" else a_type, m, n, k).count for matrix in "abc")
    alike = register_for(a_type) == register_for(c_type)
    return {
        "count": choose(alike, a + b + c, a + b),
        "element": register_for(a_type),
        "rest.count": choose(alike, 0, c),
        "rest.element": choose(~alike, register_for(c_type)),
    }


class WmmaMma(Wmma):
    """D = A·B + C on fragments that `wmma.load` gave. `eltypeA` is the type of A and B, `eltypeB` of C."""

    name = "nvvm.wmma.mma"
    family = r"llvm\.nvvm\.wmma\.\w+\.mma\..*"

    layoutA = EnumAttr()
    layoutB = EnumAttr()
    eltypeA = EnumAttr()
    eltypeB = EnumAttr()
    args = Operand(TwoRuns())
    res = Result(Struct(*PLAIN_REGISTERS, counts=COUNTS, odd=("f16",)))

    @cached_property
    def shape_target(self) -> Term:
        return lookup((self.eltypeA, *self.shape), SHAPES, UNDEFINED)

    @cached_property
    def d_type(self) -> Term:
        """With f16 multiplicands D is f16 or f32 whatever C is, and only the result's registers tell which."""
        return choose(self.eltypeA == "f16", choose(self.res.element == F16X2, "f16", "f32"), self.eltypeB)

    @size
    def a_registers(self) -> Size:
        return fragment_registers("a", self.eltypeA, *self.shape)

    @size
    def b_registers(self) -> Size:
        return fragment_registers("b", self.eltypeA, *self.shape)

    @size
    def c_registers(self) -> Size:
        return fragment_registers("c", self.eltypeB, *self.shape)

    @size
    def d_registers(self) -> Size:
        return fragment_registers("c", self.d_type, *self.shape)

    @rule(PTX("wmma.mma"))
    def shape_suits_type(self) -> Term:
        """The shape is one of those listed for the multiplicands' type."""
        return among((self.eltypeA, *self.shape), SHAPES)

    @rule(PTX("wmma.mma"))
    def c_type_suits_multiplicands(self) -> Term:
        """C is s32 for integers, f64 for f64, and f32 for other floats; f16 too for f16."""
        return among((self.eltypeA, self.eltypeB), ACCUMULATES_IN)

    @rule(PTX("wmma.mma"))
    def b1_has_an_operation(self) -> Term:
        """A single-bit multiplication names its operation, which this op has no attribute for."""
        return self.eltypeA != "b1"

    @rule(PTX("wmma.mma"))
    def sub_byte_is_row_col(self) -> Term:
        """With elements of less than a byte, A is row-major and B column-major."""
        return implies(self.eltypeA.one_of(*SUB_BYTE), (self.layoutA == "row") & (self.layoutB == "col"))

    @rule(LAYOUT)
    def operands_are_fragments(self) -> Term:
        """The operands are the registers of A, B and C, in that order."""
        runs = operand_runs(self.eltypeA, self.eltypeB, *self.shape)
        return all_of(field == runs[part] for part, field in self.args.parts.items())

    @rule(LAYOUT)
    def result_is_a_fragment(self) -> Term:
        """D is a fragment of C's type; with f16 multiplicands, of f16 or f32."""
        return self.res.all_are(register_for(self.d_type)) & (self.res.count == self.d_registers.count)

    @lowering
    def intrinsic(self) -> Instruction:
        layouts, c, d = (self.layoutA, self.layoutB), self.eltypeB, self.d_type
        # f16 multiplicands go unnamed, and an intrinsic names the accumulators only then.
        is_f16 = self.eltypeA == "f16"
        a = choose(~is_f16, self.eltypeA)
        return Instruction(
            dotted("llvm.nvvm.wmma", shape_name(*self.shape), "mma", *layouts, choose(is_f16, d), a, choose(is_f16, c)),
            operands=(self.args,),
            result=self.res,
            assembly=self.opcode("wmma.mma", *layouts, d, a, a, c),
        )

    @meaning
    def result_type(self) -> dict[str, Like]:
        return {"res.element": self.d_type}
