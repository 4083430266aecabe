"""The cooperative matrix type."""

from collections.abc import Iterator, Sequence

from formal.lang import *
from formal.models.spirv.elements import NO_COMPONENTS, WIDTHS

# The extension allows every scope, but spirv-val refuses all others, and then checks nothing else in the module.
SCOPES = ("Subgroup", "Workgroup")
USES = ("MatrixAcc", "MatrixA", "MatrixB")
LARGEST_DIMENSION = 2**32 - 1
# One that needs all 32 bits, and one that needs more. Cut to 32 bits, no neighbour of either equals another.
DIMENSIONS = (16, 8, 3_000_000_000, 5_000_000_000)

# The forms that a value can have.
KHR_MATRIX, NV_MATRIX, SCALAR = "KHR", "NV", "scalar"
MATRICES = (KHR_MATRIX, NV_MATRIX)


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
        self.element = scope.choice("element", (e for e in (*WIDTHS, *NO_COMPONENTS) if e != "bf16" or has_bf16))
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
        types = {
            KHR_MATRIX: f"!spirv.coopmatrix<{shape}, {read(self.use)}>",
            NV_MATRIX: f"!spirv.NV.coopmatrix<{shape}>",
            SCALAR: read(self.element),
        }
        return (types[read(self.form)],)

    def parse(self, types: Sequence[Syntax]) -> Iterator[Reading]:
        def matrix(form: str, element: Syntax, rows: int | None, columns: int | None, scope: str) -> Reading:
            shape = {self.rows: rows, self.columns: columns}
            return {self.form: form, self.element: element.text, **shape, self.scope: scope}

        match types:
            case [Syntax("!spirv.coopmatrix", [element, scope, use], [rows, columns])]:
                yield {**matrix(KHR_MATRIX, element, rows, columns, scope.text), self.use: use.text}
            case [Syntax("!spirv.NV.coopmatrix", [element, scope], [rows, columns])]:
                yield matrix(NV_MATRIX, element, rows, columns, scope.text)
            case [element]:
                yield matrix(SCALAR, element, DIMENSIONS[0], DIMENSIONS[0], SCOPES[0])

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
