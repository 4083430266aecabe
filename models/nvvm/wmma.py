"""What the `wmma` instructions share: matrices whose spread over a warp's registers is opaque."""

from formal.lang import *
from formal.models.nvvm.fragments import pairs, registers, shape_name

_K16 = ((16, 16, 16), (8, 32, 16), (32, 8, 16))
# (type of A and B, m, n, k): the minimum target, oldest first.
SHAPES = {
    ("f16", 16, 16, 16): sm(70, ptx="6.0"),
    **{("f16", *shape): sm(70, ptx="6.1") for shape in _K16[1:]},
    **{(ptx_type, *shape): sm(72, ptx="6.3") for ptx_type in ("s8", "u8") for shape in _K16},
    ("s4", 8, 8, 32): sm(75, ptx="6.3"),
    ("u4", 8, 8, 32): sm(75, ptx="6.3"),
    ("b1", 8, 8, 128): sm(75, ptx="6.3"),
    **{("bf16", *shape): sm(80, ptx="7.0") for shape in _K16},
    ("tf32", 16, 16, 8): sm(80, ptx="7.0"),
    ("f64", 8, 8, 4): sm(80, ptx="7.0"),
}
SUB_BYTE = ("s4", "u4", "b1")
# Type of A and B: the types of C and D.
ACCUMULATORS = {
    "f16": ("f16", "f32"),
    "bf16": ("f32",),
    "tf32": ("f32",),
    "f64": ("f64",),
    **dict.fromkeys(("s8", "u8", *SUB_BYTE), ("s32",)),
}
ACCUMULATES_IN = pairs(ACCUMULATORS)
# (matrix, type, m, n, k): the minimum target. An accumulator has that of the oldest multiplication into it.
FRAGMENTS = {
    (matrix, element, m, n, k): minimum_target
    for (ptx_type, m, n, k), minimum_target in reversed(SHAPES.items())
    for matrix, elements in (("a", [ptx_type]), ("b", [ptx_type]), ("c", ACCUMULATORS[ptx_type]))
    for element in elements
}

LAYOUT = PTX("Matrix Fragments for WMMA")


def fragment_registers(matrix: Like, ptx_type: Term, m: Term, n: Term, k: Term) -> Size:
    """A thread's share of the matrix, but that an f16 A or B is as large as 32×16 elements whatever the shape.

    The ISA's table gives an f64 accumulator one register; its 64 elements need two, and so does ptxas.
    """
    matrix = lift(matrix)
    padded = (ptx_type == "f16") & (matrix != "c")
    rows, columns = choose(matrix == "b", k, m), choose(matrix == "a", k, n)
    return registers(choose(padded, 32, rows), choose(padded, 16, columns), ptx_type)


class Wmma(Op):
    m = IntAttr(16, 8, 32)
    n = IntAttr(16, 8, 32)
    k = IntAttr(16, 4, 8, 32, 128)

    @property
    def shape(self) -> tuple[Term, Term, Term]:
        return self.m, self.n, self.k

    @property
    def shape_target(self) -> Term:
        raise NotImplementedError

    def opcode(self, start: str | Name, *qualifiers: Like) -> Name:
        """`.aligned` is implicit before PTX 6.3."""
        aligned = ~self.shape_target.one_of(sm(70, ptx="6.0"), sm(70, ptx="6.1"))
        return dotted(start, "sync", flag(aligned, "aligned"), shape_name(*self.shape), *qualifiers)

    @target
    def minimum_target(self) -> Term:
        return self.shape_target
