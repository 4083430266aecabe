"""The component types of a matrix, as MLIR prints them."""

from itertools import product

from formal.lang import *

FLOATS = {"f32": 32, "f16": 16, "f64": 64, "bf16": 16}
INTEGERS = {f"{sign}i{width}": width for width, sign in product((32, 8, 16, 64), ("", "s", "u"))}
WIDTHS = FLOATS | INTEGERS
# What MLIR's syntax allows as a component besides numbers.
NOT_NUMBERS = ("i1", "vector<2xf32>")
# Numbers that no capability gives SPIR-V.
FOREIGN = ("tf32", "f80", "f128", "f8E5M2FNUZ", "index")
NO_COMPONENTS = (*NOT_NUMBERS, *FOREIGN)


def is_float(element: Term) -> Term:
    return element.one_of(*FLOATS)


def is_integer(element: Term) -> Term:
    return element.one_of(*INTEGERS)


def is_signed(element: Term) -> Term:
    """SPIR-V has only signed and unsigned integers. MLIR's signless ones become unsigned."""
    return element.one_of(*(name for name in INTEGERS if name.startswith("si")))


def width(element: Term) -> Term:
    return element.mapped(WIDTHS, 0)


def same_in_spirv(one: Term, other: Term) -> Term:
    """True of two element types that become one SPIR-V type."""
    alike = (width(one) == width(other)) & (is_signed(one) == is_signed(other))
    return (one == other) | (is_integer(one) & is_integer(other) & alike)


def are_synonyms(one: Term, other: Term) -> Term:
    """True of a signless and an unsigned integer of one width: two MLIR types for one of SPIR-V."""
    return (one != other) & same_in_spirv(one, other)
