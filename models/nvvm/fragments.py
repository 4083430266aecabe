"""What the matrix instructions share: PTX's element types, and how a matrix is spread over registers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from formal.lang import *

WARP = 32
WARPGROUP = 4 * WARP

BITS = {
    "b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16,
    "tf32": 32, "f32": 32, "s32": 32, "f64": 64, "b4": 4, "b8": 8,
}  # fmt: skip

# Types that multiply with each other. Any other multiplies only with itself.
KINDS = {"s4": "int4", "u4": "int4", "s8": "int8", "u8": "int8", "e4m3": "fp8", "e5m2": "fp8"}
# The floats that `.kind::f8f6f4` and `.kind::mxf8f6f4` multiply with each other.
NARROW_FLOATS = ("e4m3", "e5m2", "e3m2", "e2m3", "e2m1")

F16X2 = "vector<2xf16>"
# The type of a register that holds elements of a PTX type; all others are packed in an i32.
REGISTERS = {"f16": F16X2, "f32": "f32", "f64": "f64"}
# What an op's definition lets through in their place.
ANY_REGISTER = ("i32", "f32", F16X2, "f64", "f16", "i64", "vector<2xbf16>", "vector<4xi8>", "vector<[2]xf16>")
# Fewer types and counts, for ops whose verifiers treat all other types alike.
PLAIN_REGISTERS, COUNTS = ANY_REGISTER[:4], (0, 1, 2, 4, 8)


class Loaded(Struct):
    """A struct of registers or, if `bare`, one register with no struct around it."""

    bare: Term

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self.bare = scope.flag("bare")
        scope.require(implies(self.bare, self.count == 1))

    def spell(self, read: Reader) -> tuple[str, ...]:
        return (read(self.element),) if read(self.bare) else super().spell(read)

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        yield from ({**reading, self.bare: False} for reading in super().parse(types))
        if len(types) == 1:
            yield {self.count: 1, self.element: types[0].text, self.bare: True}


def pairs(table: Mapping[str, Iterable[str]]) -> list[tuple[str, str]]:
    """Each key with each of its values, as rows for `among`."""
    return [(key, value) for key, values in table.items() for value in values]


def shape_name(m: Like, n: Like, k: Like) -> Name:
    return joined("m", m, "n", n, "k", k)


def kind_of(ptx_type: Term) -> Term:
    return ptx_type.mapped(KINDS, default=ptx_type)


def bits_of(ptx_type: Term) -> Term:
    return ptx_type.mapped(BITS, default=32)


def register_for(ptx_type: Term) -> Term:
    return ptx_type.mapped(REGISTERS, default="i32")


def registers(rows: Term | int, columns: Term, ptx_type: Term, threads: Term | int = WARP, sparsity: int = 1) -> Size:
    """How many registers each thread needs for its share of a matrix, of which one element in `sparsity` is stored."""
    return derive(
        lambda rows, columns, threads, bits, register_bits: (
            (rows * columns / sparsity / threads) * (bits / register_bits)
        ),
        rows=rows,
        columns=columns,
        threads=threads,
        bits=bits_of(ptx_type),
        register_bits=ptx_type.mapped({"f64": 64}, default=32),
    )


class TwoRuns(Types):
    """`count` values of type `element`, and then `rest.count` of the other type `rest.element`."""

    def bind(self, scope: Scope) -> None:
        self.count = scope.integer("count", (4, 1, 8, 12, 16, 20), 1, 64)
        self.element = scope.choice("element", PLAIN_REGISTERS)
        self.rest_count = scope.integer("rest.count", (0, 4, 8), 0, 64)
        self.rest_element = scope.choice("rest.element", (None, *PLAIN_REGISTERS))
        scope.require((self.rest_element.given == (self.rest_count >= 1)) & (self.rest_element != self.element))

    def spell(self, read: Reader) -> tuple[str, ...]:
        types: tuple[str, ...] = (read(self.element),) * read(self.count)
        return (*types, *[read(self.rest_element)] * read(self.rest_count))

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        runs = [(text, len(list(run))) for text, run in groupby(type_.text for type_ in types)]
        if len(runs) in (1, 2):
            (element, count), (rest, more) = runs[0], runs[1] if runs[1:] else (None, 0)
            yield {self.count: count, self.element: element, self.rest_count: more, self.rest_element: rest}

    @property
    def parts(self) -> dict[str, Term]:
        return {
            "count": self.count,
            "element": self.element,
            "rest.count": self.rest_count,
            "rest.element": self.rest_element,
        }

    def prefixes(self, types: tuple[str, ...]) -> Iterator[tuple[int, Term]]:
        """Only all of `types`: these values are an instruction's last."""
        if types:
            count, rest = types.count(types[0]), types[-1] if types[-1] != types[0] else None
            head = (self.count == count) & (self.element == types[0])
            fits = types == (types[0],) * count + (rest,) * (len(types) - count)
            yield len(types), head & (self.rest_count == len(types) - count) & (self.rest_element == rest) & fits
