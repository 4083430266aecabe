"""The audit of the whole intrinsic table, and of what hand-written tests cover."""

import json

import pytest

import formal
from formal.catalog import load_models
from formal.emit.audit_text import audit_as_text
from formal.ir.mlir_ops import ops_in
from formal.lang.binding import bind
from formal.lang.reader import Unmodelled, configuration

RECORD = formal.Selection(record=22)
MMA, TF32 = "nvvm.mma.sync", "nvvm.convert.float.to.tf32"


def mma(result, layout="col"):
    return f"""llvm.func @f(%a: vector<2xf16>, %c: f32) {{
  // MARK
  %d = nvvm.mma.sync A[%a, %a] B[%a] C[%c, %c, %c, %c] {{shape = #nvvm.shape<m = 16, n = 8, k = 8>,
    layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<{layout}>}}
    : (vector<2xf16>, vector<2xf16>, f32) -> !llvm.struct<({result})>
  llvm.return
}}
"""


@pytest.fixture(scope="module")
def whole():
    return formal.audit(["nvvm", "rocdl"], RECORD)


def test_every_intrinsic_is_accounted_for(whole, recorded):
    nvidia = {entry.name for entry in recorded.table("nvvm")}
    amd = {e.name for e in recorded.table("rocdl") if e.name.split(".")[2] in ("mfma", "smfmac", "wmma", "swmmac")}
    assert (len(nvidia), len(amd)) == (2569, 142) and whole.table.keys() == nvidia | amd
    assert all(entry.why and bool(entry.ops) == (entry.status != "no-op") for entry in whole.table.values())
    reached = {name for name, entry in whole.table.items() if entry.status == "reached"}
    assert reached >= {name for op in whole.report.ops for name in op.intrinsics.reached} & whole.table.keys()


@pytest.mark.parametrize(
    ("name", "status", "why", "instruction"),
    [
        ("f2tf32.rn", "reached", f"{TF32} emits it", "cvt"),
        ("mma.m16n8k32.row.col.f32.e4m3.e4m3.f32", "unreachable", "refuses it: invalid shape or multiplicand", "mma"),
        ("mma.m16n8k32.row.col.kind.f8f6f4.f32.e4m3.e4m3.f32", "unreachable", "that selects .kind.f8f6f4", "mma"),
        ("wmma.m16n16k16.load.a.row.f16", "unreachable", "no way to leave out .stride", "wmma.load"),
        ("barrier.cta.arrive.aligned.count", "unreachable", "emits bar.arrive in its place", "barrier.cta"),
        ("tex.1d.v4f32.s32", "no-op", "no op of nvvm maps to it", "tex"),
    ],
)
def test_each_entry_says_why(whole, name, status, why, instruction):
    entry = whole.table[f"llvm.nvvm.{name}"]
    assert (entry.status, entry.instruction) == (status, f"llvm.nvvm.{instruction}") and why in entry.why


def test_the_text_goes_by_instruction_and_names_what_llvm_lacks(whole):
    text = audit_as_text(whole)
    assert len(text.splitlines()) < 250 and text.splitlines()[-1].startswith("2,711 intrinsics: ")
    assert "nvvm.convert.f32x2.to.f8x2: llvm.nvvm.ff.to.e4m3x2.rz," in text
    assert f"{MMA}, example 1: '{MMA}' op requires attribute 'shape'" in text


def test_json_of_one_op_has_its_own_entries_and_its_examples(cli):
    audit = json.loads(cli("audit", MMA, "--record", 22, "--format", "json").stdout)
    assert len(audit["table"]) == 144 and {entry["status"] for entry in audit["table"].values()} == {
        "reached",
        "unreachable",
    }
    assert [(example["op"], example["number"]) for example in audit["failing_examples"]] == [(MMA, 1)]


@pytest.mark.llvm_22
def test_each_rule_and_instruction_has_its_test_or_none(cli, tmp_path):
    expecting = "// expected-error @below {{Could not match allowed types for the result}}"
    (tmp_path / "test").mkdir()
    (tmp_path / "test/invalid.mlir").write_bytes(
        b"// \xe9\n" + mma("f32, i32, f32, f32").replace("// MARK", expecting).encode()
    )
    checking = "// CHECK: @llvm.nvvm.mma.m16n8k8.row.col.f32.f32"
    (tmp_path / "test/lowering.mlir").write_text(mma("f32, f32, f32, f32").replace("// MARK", checking))
    (tmp_path / "test/unchecked.mlir").write_text(mma("f32, f32, f32, f32", "row"))
    (tmp_path / "test/broken.mlir").write_text(mma("f32", "diagonal"))
    covered = formal.audit([MMA], RECORD, tests=tmp_path / "test").tests
    rules, instructions = (
        {n: p for n, p in part.items() if p} for part in (covered.ops[MMA].rules, covered.ops[MMA].instructions)
    )
    assert rules == {"accumulator_registers_are_alike": (f"{tmp_path}/test/invalid.mlir:4",)}
    assert instructions == {"llvm.nvvm.mma.m16n8k8.row.col.f32.f32": (f"{tmp_path}/test/lowering.mlir:3",)}
    assert {place.partition(":")[0] for place in covered.unread} == {f"{tmp_path}/test/broken.mlir"}
    lines = cli("audit", MMA, "--record", 22, "--tests", "test", cwd=tmp_path).stdout.splitlines()
    assert len(lines) < 40 and ["rule", "layouts_are_row_col", "none"] in [line.split() for line in lines]
    assert "there is no such file" in cli("audit", MMA, "--record", 22, "--tests", "gone").stderr


def test_an_odd_register_is_read_wherever_it_stands_and_never_made_legal(recorded):
    def broken(name, text):
        model = bind(load_models()[name], recorded.dialect)
        return model.broken(configuration(model, next(ops_in(text))))

    load = '%r = "nvvm.ldmatrix"(%p) <{{eltType = #nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<row>, num = 4 : i32, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>}}> : (!llvm.ptr<3>) -> !llvm.struct<({})>'  # noqa: E501
    places = "i32, i32, i32, f32", "i32, f32, i32, i32", "f32, i32, i32, i32", "i32, i8, i32, i32"
    assert len({broken("nvvm.ldmatrix", load.format(members)) for members in places} - {0}) == 1
    shuffle = '%r = "nvvm.shfl.sync"(%a, %a, %a, %a) <{{kind = #nvvm<shfl_kind up>, return_value_and_is_valid}}> : (i32, i32, i32, i32) -> !llvm.struct<({})>'  # noqa: E501
    assert broken("nvvm.shfl.sync", shuffle.format("i32, i1")) == 0
    with pytest.raises(Unmodelled):
        broken("nvvm.shfl.sync", shuffle.format("i1, i32"))
