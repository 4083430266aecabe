"""What the matrix instructions share: PTX's element types, and how a matrix is spread over registers."""

from formal.lang import Size, Term, derive

WARP = 32
WARPGROUP = 4 * WARP

BITS = {
    "b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16,
    "tf32": 32, "f32": 32, "s32": 32, "f64": 64,
}  # fmt: skip

# Types that multiply with each other. Any other multiplies only with itself.
KINDS = {"s4": "int4", "u4": "int4", "s8": "int8", "u8": "int8", "e4m3": "fp8", "e5m2": "fp8"}

F16X2 = "vector<2xf16>"
# The type of a register that holds elements of a PTX type; all others are packed in an i32.
REGISTERS = {"f16": F16X2, "f32": "f32", "f64": "f64"}
# What an op's definition lets through in their place.
ANY_REGISTER = ("i32", "f32", F16X2, "f64", "f16", "i64", "vector<2xbf16>", "vector<4xi8>", "vector<[2]xf16>")


def kind_of(ptx_type: Term) -> Term:
    return ptx_type.mapped(KINDS, default=ptx_type)


def bits_of(ptx_type: Term) -> Term:
    return ptx_type.mapped(BITS, default=32)


def register_for(ptx_type: Term) -> Term:
    return ptx_type.mapped(REGISTERS, default="i32")


def registers(rows: Term | int, columns: Term, ptx_type: Term, threads: Term | int = WARP) -> Size:
    """How many registers each thread needs for its share of a matrix."""
    return derive(
        lambda rows, columns, threads, bits, register_bits: (rows * columns / threads) * (bits / register_bits),
        rows=rows,
        columns=columns,
        threads=threads,
        bits=bits_of(ptx_type),
        register_bits=ptx_type.mapped({"f64": 64}, default=32),
    )
