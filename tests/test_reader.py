"""MLIR types and attributes as values, and the configurations that models read from them."""

from random import Random

import pytest
from fuzzing import damaged_text
from hypothesis import given
from liars import toolchain

import formal
from formal.backends import SHIPPED_BACKENDS
from formal.catalog import load_models
from formal.ir.llvm_ir import statements
from formal.ir.mlir_ops import ops_in
from formal.ir.mlir_syntax import Syntax, parse_syntax
from formal.lang.binding import bind
from formal.lang.derivation import derive
from formal.lang.reader import Unmodelled, configuration, implied_counts, read_argument
from formal.logic.listing import Listing
from formal.logic.terms import lift
from formal.records.record import shipped_record
from formal.sources import Selection, open_source
from formal.writer import LLVM_FUNCTION, Writer, alias_of

F16, I32 = Syntax("f16"), Syntax("i32")
LDMATRIX = "nvgpu.ldmatrix"


def listed(*words, name="[]"):
    return Syntax(name, tuple(map(Syntax, words)))


SYNTAX = {
    "vector<2x[4]xf16>": Syntax("vector", (F16,), (2, 4), (1,)),
    "memref<*xf16>": Syntax("memref", (F16,), None),
    "memref<?x8xvector<4xf16>, strided<[?, 1], offset: 16>, #gpu.address_space<workgroup>>": Syntax(
        "memref",
        (
            Syntax("vector", (F16,), (4,)),
            Syntax("strided", (listed("?", "1"),), keywords={"offset": Syntax("16")}),
            listed("workgroup", name="#gpu.address_space"),
        ),
        (None, 8),
    ),
    "memref<index, affine_map<(d0) -> (d0)>>": Syntax(
        "memref", (Syntax("index"), listed("(d0) -> (d0)", name="affine_map"))
    ),
    "!llvm.struct<(f16, i32)>": Syntax("!llvm.struct", (listed("f16", "i32", name="()"),)),
    '!a.unknown<16x8xf16, "x, >">': Syntax("!a.unknown", (F16, Syntax('"x, >"')), (16, 8)),
    "-4 : i32": Syntax("-4", type=I32),
    "array<i32: 1, 2>": Syntax("array", (Syntax("1"), Syntax("2")), type=I32),
    "array<i32>": Syntax("array", type=I32),
    "#nvvm.shape<m = 16, n = 8>": Syntax("#nvvm.shape", keywords={"m": Syntax("16"), "n": Syntax("8")}),
    "#nvvm<mma_layout row>": listed("row", name="#nvvm.mma_layout"),
    "#nvvm.mma_layout<row>": listed("row", name="#nvvm.mma_layout"),
}


@pytest.mark.parametrize("text", SYNTAX)
def test_a_type_or_an_attribute_is_parsed_into_its_parts(text):
    assert parse_syntax(text) == SYNTAX[text]


@given(damaged_text(*SYNTAX))
def test_damaged_syntax_keeps_its_text(text):
    assert parse_syntax(text).text == text


@pytest.mark.parametrize("text", ["a<" * 5000 + ">" * 5000, "#a<" * 5000 + ">" * 5000, f"vector<{'9' * 5000}xi1>"])
def test_absurd_syntax_is_no_error(text):
    assert parse_syntax(text).text == text


def assert_reads_back(model, frame):
    writer = Writer(model, frame)
    for config in Listing(model.space, lift(True), widest=8).draws(12, Random(0)):
        text = writer.function(config)
        if all(value is None for name, value in model.space.named(config).items() if ".value" in name):
            (op,) = [op for op in ops_in(text) if op.name == model.definition.name]
            read = configuration(model, op)
            assert writer.function(read) == text
            assert model.broken(read).bit_count() <= model.broken(config).bit_count()


@pytest.mark.parametrize("number", [17, 22])
def test_every_model_reads_what_it_writes_legal_or_not(number):
    with open_source(Selection(record=number)) as source:
        for model in filter(None, (bind(op, source.dialect) for op in load_models().values())):
            assert_reads_back(model, SHIPPED_BACKENDS.pipeline(model.pipeline).frame)


def test_an_op_with_no_model_reads_what_it_writes(recorded):
    derived = [derive(definition) for definition in recorded.dialect("nvvm").ops.values()]
    for model in (bind(op, recorded.dialect) for op in derived if not op.obstacle):
        if len({operand.definition for operand in model.operands}) == len(model.operands):
            assert_reads_back(model, LLVM_FUNCTION)


PLAIN = {"named": False, "gaps": False, "layout": None, "dynamic": False}


@pytest.mark.parametrize(
    ("op", "name", "types", "values"),
    [
        (LDMATRIX, "srcMemref", ["memref<64xi8, 3>"], {"element": "i8", "rank": 1, "space": "3", **PLAIN}),
        (LDMATRIX, "srcMemref", ["memref<128xi8, 3>"], None),
        (LDMATRIX, "srcMemref", ["memref<64x64x64xi8, 3>"], None),
        (LDMATRIX, "indices", ["index"] * 3, {"count": 3}),
        (LDMATRIX, "indices", ["i32"], None),
        (LDMATRIX, "nonesuch", [], None),
        ("nvvm.mma.sp.sync", "sparsitySelector", ["i32"], {}),
        ("nvvm.convert.f32x2.to.f8x2", "dstTy", ["f8E5M2"], {"": "f8E5M2"}),
    ],
)
def test_an_argument_is_read_only_from_the_very_types_that_it_writes(recorded, op, name, types, values):
    expected = values and {f"{name}.{part}".rstrip("."): value for part, value in values.items()}
    assert read_argument(bind(load_models()[op], recorded.dialect), name, types) == expected


@pytest.mark.parametrize("attributes", ["numTiles = 4 : i64, transpose = false", "numTiles = 4 : i32", "transpose"])
def test_an_attribute_of_another_type_or_a_missing_one_is_unmodelled(recorded, attributes):
    (op,) = ops_in(f'%r = "{LDMATRIX}"(%m, %i) <{{{attributes}}}> : (memref<8xf16, 3>, index) -> vector<4x2xf16>')
    with pytest.raises(Unmodelled, match=r"the model has no (numTiles|transpose)"):
        configuration(bind(load_models()[LDMATRIX], recorded.dialect), op)


def load(memref, indices):
    return f"""func.func @load(%m: {memref}, %i: index) -> vector<4x2xf16> {{
      %r = "{LDMATRIX}"(%m{", %i" * indices}) <{{numTiles = 4 : i32, transpose = false}}>
        : ({memref}{", index" * indices}) -> vector<4x2xf16>
      return %r : vector<4x2xf16>
    }}\n"""


def test_ldmatrix_is_explained_on_any_memref(tmp_path, release):
    broken = {
        ("memref<128x128xf16, 3>", 2): [],
        ("memref<?x?xf16, 3>", 2): [],
        ("memref<4x32x32xf16, 3>", 3): [],
        ("memref<2x?x32x32xf16, #gpu.address_space<workgroup>>", 4): [],
        ("memref<32x32xf16, strided<[?, 1], offset: ?>, 3 : i32>", 2): [],
        ("memref<f16, 3>", 0): [],
        ("memref<4x32x32xf16, 3>", 2): ["one_index_for_each_dimension"],
        ("memref<128x128xf16, #gpu.address_space<global>>", 2): ["memory_is_shared"],
    }
    (tmp_path / "k.mlir").write_text("// -----\n".join(load(*key) for key in broken))
    ops = formal.explain_file(tmp_path / "k.mlir", Selection(llvm=release)).ops
    assert [[rule.name for rule in op.broken] for op in ops] == list(broken.values())
    assert [op.verdict for op in ops] == ["legal"] * 6 + ["illegal"] * 2
    assert [op.config["srcMemref.rank"] for op in ops] == [2, 2, 3, 4, 2, 0, 3, 2]
    assert all("ldmatrix" in op.observed.instruction for op in ops[:5])
    assert {"indices.count": 3} in [near.changes for near in ops[6].nearest]


def spy(folder, installation):
    script = f'#!/bin/sh\ntee -a {folder / "inputs"} | {installation.tool("mlir-opt")} "$@"\n'
    return toolchain(folder / "spy", installation, mlir_opt=script)


def test_the_toolchain_is_given_the_ops_own_types(tmp_path, installation):
    (tmp_path / "k.mlir").write_text(load("memref<8x24xf16, 3>", 2))
    (op,) = formal.explain_file(tmp_path / "k.mlir", Selection(llvm=spy(tmp_path, installation))).ops
    assert op.observed.verdict == "accepted"
    seen = (tmp_path / "inputs").read_text()
    assert (f"{alias_of('memref<8x24xf16, 3>')} = memref<8x24xf16, 3>" in seen, "64x64xf16" in seen) == (True, False)


def test_what_a_field_only_holds_is_explained_and_never_listed():
    assert formal.explain(LDMATRIX, {"srcMemref.rank": 5}, Selection(record=22)).config["indices.count"] == 5
    assert {row.config["srcMemref.rank"] for row in formal.enumerate_legal(LDMATRIX)} == {1, 2, 3}


OWN_MODEL = '''
from formal.lang import PTX, Attribute, BoolAttr, Op, Operand, Result, Several, Types, Vector, rule, sm, target

class Tiles(Attribute):
    kinds = ("int",)
    def view(self, scope):
        self.term = scope.integer("", (1, 2), 1, 8)
        return self.term
    def spell(self, read):
        return f"{read(self.term)} : i32"

class Buffer(Types):
    def bind(self, scope):
        self.size = scope.integer("size", (64,), 1, 1024)
    def spell(self, read):
        return (f"memref<{read(self.size)}xf16, 3>",)

class Pairs(Vector):
    """It inherits a `parse` that would read its rows wrongly."""
    def spell(self, read):
        return (f"vector<{2 * read(self.rows)}x2xf16>",)

class Load(Op):
    """Load tiles."""
    name = "nvgpu.ldmatrix"
    transpose = BoolAttr()
    numTiles = Tiles()
    srcMemref = Operand(Buffer())
    indices = Operand(Several("index", counts=(1,)))
    res = Result(Pairs("f16", sizes=(1, 2)))

    @rule(PTX("ldmatrix"))
    def a_row_for_each_tile(self):
        """The result has a row for each tile."""
        return self.numTiles == 2 * self.res.rows

    @target
    def minimum(self):
        return sm(75, ptx="6.5")
'''


def test_a_users_class_needs_no_parse(tmp_path, release):
    (model := tmp_path / "own.py").write_text(OWN_MODEL)
    (tmp_path / "k.mlir").write_text(load("memref<512xf16, 3>", 1))
    (op,) = formal.explain_file(tmp_path / "k.mlir", Selection(llvm=release), models=[model]).ops
    assert (op.verdict, op.config["numTiles"], op.config["srcMemref.size"], op.config["res.rows"]) == (
        "legal",
        4,
        512,
        2,
    )
    within = "srcMemref.size == 64 and indices.count == 1 and res.rows <= 2 and res.columns == 1"
    (checked,) = formal.check([LDMATRIX], Selection(llvm=release), models=[model], within=within).ops
    assert checked.accepted > 0


def test_llvm_ir_is_read_into_statements():
    function = """define i32 @f({ i32, i32 } %0) {
  %2 = extractvalue { i32, i32 } %0, 1, !dbg !7
  %3 = icmp slt i32 %2, 4
  %4 = tail call i32 @llvm.a.b(i1 %3, i32 7)
  ret i32 %4
}"""
    assert [statement[:5] for statement in statements(function)] == [
        ("%2", "extractvalue", ("%0",), (1,), ""),
        ("%3", "icmp", ("%2", "4"), (), "slt"),
        ("%4", "call", ("%3", "7"), (), "llvm.a.b"),
        ("", "ret", ("%4",), (), ""),
    ]


def test_a_unit_property_that_is_printed_as_false_is_not_set():
    model = bind(load_models()["amdgpu.fat_raw_buffer_cast"], shipped_record(21).dialect)
    [reset] = [attribute for attribute in model.attributes if attribute.name == "resetOffset"]
    assert [list(reading.values()) for reading in reset.parse(parse_syntax("false"))] == [[False]]


def test_variadic_operands_with_no_segment_sizes_are_equally_long():
    operands = shipped_record(21).dialect("amdgpu").ops["amdgpu.gather_to_lds"].operands
    assert implied_counts(operands, 6) == [1, 2, 1, 2]
