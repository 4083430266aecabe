"""The cooperative matrix type, and the rules that hold wherever it is used."""

from itertools import product

from formal.lang import (
    Citation,
    Instruction,
    Op,
    Reader,
    Scope,
    Term,
    Types,
    all_of,
    implies,
    joined,
    lift,
    rule,
)

FLOATS = {"f32": 32, "f16": 16, "f64": 64, "bf16": 16}
INTEGERS = {f"{sign}i{width}": width for width, sign in product((32, 8, 16, 64), ("", "s", "u"))}
WIDTHS = FLOATS | INTEGERS
# What MLIR's syntax allows as a component besides numbers.
NOT_NUMBERS = ("i1", "vector<2xf32>")

# The extension allows every scope, but spirv-val refuses all others, and then checks nothing else in the module.
SCOPES = ("Subgroup", "Workgroup")
USES = ("MatrixAcc", "MatrixA", "MatrixB")
LARGEST_DIMENSION = 2**32 - 1
# One that needs all 32 bits, and one that needs more. Cut to 32 bits, no neighbour of either equals another.
DIMENSIONS = (16, 8, 3_000_000_000, 5_000_000_000)

# The forms that a value can have.
KHR_MATRIX, NV_MATRIX, SCALAR = "KHR", "NV", "scalar"
MATRICES = (KHR_MATRIX, NV_MATRIX)


def KHR(section: str) -> Citation:
    return Citation("SPV_KHR_cooperative_matrix", section)


def NV(section: str) -> Citation:
    return Citation("SPV_NV_cooperative_matrix", section)


def CORE(section: str) -> Citation:
    return Citation("SPIR-V specification", section)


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


class Matrix(Types):
    """A cooperative matrix of either extension, or a scalar in its place, as `forms` allows.

    The NV form exists only in releases that have the NV ops, and bf16 only in those that can convert it.
    """

    form: Term
    element: Term
    rows: Term
    columns: Term
    scope: Term
    use: Term
    is_bf16: Term

    def __init__(self, *forms: str, use: str = USES[0]) -> None:
        self._forms, self._use = forms, use

    def bind(self, scope: Scope) -> None:
        has_nv, conversion = scope.defined("spirv.NV.CooperativeMatrixLoad"), scope.defined("spirv.FConvert")
        has_bf16 = conversion is not None and "bf16" in conversion.operands[0].types
        forms = tuple(form for form in self._forms if form != NV_MATRIX or has_nv)
        self.form = scope.choice_or_constant("form", forms)
        self.element = scope.choice("element", (e for e in (*WIDTHS, *NOT_NUMBERS) if e != "bf16" or has_bf16))
        self.is_bf16 = (self.element == "bf16") & has_bf16
        self.rows = scope.integer("rows", DIMENSIONS, 1, 2**63 - 1)
        self.columns = scope.integer("columns", DIMENSIONS, 1, 2**63 - 1)
        self.scope = scope.choice("scope", SCOPES)
        self.use = scope.choice("use", (self._use, *USES)) if KHR_MATRIX in forms else lift(self._use)
        plain = (self.rows == DIMENSIONS[0]) & (self.columns == DIMENSIONS[0]) & (self.scope == SCOPES[0])
        scope.require(implies(~self.is_matrix, plain & self.element.one_of(*WIDTHS)))
        scope.require(implies(self.form != KHR_MATRIX, self.use == self._use))

    def spell(self, read: Reader) -> tuple[str, ...]:
        shape = f"{read(self.rows)}x{read(self.columns)}x{read(self.element)}, {read(self.scope)}"
        spellings = {
            KHR_MATRIX: f"!spirv.coopmatrix<{shape}, {read(self.use)}>",
            NV_MATRIX: f"!spirv.NV.coopmatrix<{shape}>",
            SCALAR: read(self.element),
        }
        return (spellings[read(self.form)],)

    @property
    def is_matrix(self) -> Term:
        return self.form != SCALAR

    @property
    def is_numeric(self) -> Term:
        return self.element.one_of(*WIDTHS)

    @property
    def is_small_enough(self) -> Term:
        return (self.rows <= LARGEST_DIMENSION) & (self.columns <= LARGEST_DIMENSION)

    def has_size_of(self, other: "Matrix") -> Term:
        return (self.rows == other.rows) & (self.columns == other.columns)

    def has_scope_and_use_of(self, other: "Matrix") -> Term:
        return (self.scope == other.scope) & (self.use == other.use)

    def is_shaped_like(self, other: "Matrix") -> Term:
        return (self.form == other.form) & self.has_size_of(other) & self.has_scope_and_use_of(other)


class Pointer(Types):
    """A pointer to one of the listed types, in one of the listed storage classes."""

    pointee: Term
    storage: Term

    def __init__(self, *pointees: str, storage: tuple[str, ...]) -> None:
        self._pointees, self._storage = pointees, storage

    def bind(self, scope: Scope) -> None:
        self.pointee = scope.choice("pointee", self._pointees)
        self.storage = scope.choice("storage", self._storage)

    def spell(self, read: Reader) -> tuple[str, ...]:
        return (f"!spirv.ptr<{read(self.pointee)}, {read(self.storage)}>",)


class MatrixOp(Op):
    """An op that has cooperative matrices among its types."""

    sample = 24

    def __init_subclass__(cls) -> None:
        """The opcode has the op's name, with the vendor moved to the end."""
        if "name" in vars(cls):
            _, *vendor, name = cls.name.split(".")
            cls.family = f"Op{name}{''.join(vendor)}"

    @property
    def matrices(self) -> list[Matrix]:
        return [view for view in vars(self).values() if isinstance(view, Matrix)]

    @property
    def all_numeric(self) -> Term:
        return all_of(matrix.is_numeric for matrix in self.matrices)

    def instruction(self, *operands: Types | Term) -> Instruction:
        """The op's opcode. A result among the operands stands for its type."""
        return Instruction(joined(self.family), operands)

    @rule(KHR("OpTypeCooperativeMatrixKHR"))
    def component_is_a_number(self) -> Term:
        """A matrix's component type is a scalar integer or float."""
        return self.all_numeric

    @rule(KHR("OpTypeCooperativeMatrixKHR"))
    def dimensions_fit_32_bits(self) -> Term:
        """The numbers of rows and of columns are 32-bit constants."""
        return all_of(matrix.is_small_enough for matrix in self.matrices)
