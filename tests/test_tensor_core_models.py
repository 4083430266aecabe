"""The sparse, block-scaled, wmma, matrix-move and conversion models, against the PTX ISA and against LLVM."""

import json
import re
from pathlib import Path

import pytest

import formal
from formal.catalog import load_models
from formal.lang.binding import bind
from formal.lang.targets import name_of
from formal.logic.evaluate import predicate
from formal.sources import Selection, newest_record, open_source

HALVES = "vector<2xf16>"
MODELS = load_models()
TENSOR_CORE = [key for key in MODELS if re.search(r"^nv(vm|gpu)\.|@gpu-nvvm", key)]


@pytest.fixture(scope="module")
def verdict(recorded):
    """The rules that a configuration breaks; for a legal one, its PTX opcode and minimum target."""
    bound = {}

    def judge(op, values):
        model = bound[op] = bound.get(op) or bind(MODELS[op], recorded.dialect)
        config = model.space.config(values)
        assert model.space.contains(config)
        expected = model.expected(config)
        broken = {rule.name for rule in model.rules_in(model.broken(config))}
        return broken or f"{expected.assembly or expected.instruction} {name_of(model.minimum_target(config))}"

    return judge


def fields(**values):
    """`a__b` stands for `a.b`, and a pair for a count of registers and their type."""
    flat = {}
    for key, value in values.items():
        name = key.replace("__", ".")
        flat |= {f"{name}.count": value[0], f"{name}.element": value[1]} if isinstance(value, tuple) else {name: value}
    return flat


def m16n8(k, types, a, b, c, **others):
    register = HALVES if types[0] == "f16" else "i32"
    return fields(
        shape__m=16,
        shape__n=8,
        shape__k=k,
        multiplicandAPtxType=types[0],
        multiplicandBPtxType=types[-1],
        operandA=(a, register),
        operandB=(b, register),
        operandC=c,
        res=c,
        **others,
    )


def sparse(k, types, registers, c, selector=0, **others):
    return m16n8(k, types, registers, registers, c, sparsitySelector__value=selector, **others)


H2, F4, I4 = (2, HALVES), (4, "f32"), (4, "i32")
SP, ORDERED = "mma.sp.sync.aligned", "mma.sp::ordered_metadata.sync.aligned"
F8F6F4 = {"kind": "f8f6f4", "orderedMetadata": True}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (sparse(16, ["f16"], 2, H2, 1), f"{SP}.m16n8k16.row.col.f16.f16.f16.f16 sm_80+ptx71"),
        (sparse(8, ["tf32"], 2, F4, 3), f"{SP}.m16n8k8.row.col.f32.tf32.tf32.f32 sm_80+ptx71"),
        (sparse(64, ["e5m2", "e4m3"], 4, F4), f"{SP}.m16n8k64.row.col.f32.e5m2.e4m3.f32 sm_89+ptx84"),
        (
            sparse(32, ["bf16"], 4, F4, 1, orderedMetadata=True),
            f"{ORDERED}.m16n8k32.row.col.f32.bf16.bf16.f32 sm_80+ptx85",
        ),
        (
            sparse(128, ["u4"], 4, I4, intOverflowBehavior="satfinite"),
            f"{SP}.m16n8k128.row.col.satfinite.s32.u4.u4.s32 sm_80+ptx71",
        ),
        (
            sparse(64, ["e2m3", "e2m1"], 4, H2, **F8F6F4),
            f"{ORDERED}.m16n8k64.row.col.kind::f8f6f4.f16.e2m3.e2m1.f16 sm_120a+ptx87",
        ),
        (sparse(32, ["s8"], 2, I4), f"{SP}.m16n8k32.row.col.satfinite.s32.s8.s8.s32 sm_80+ptx71"),
        (sparse(64, ["e4m3"], 2, F4), {"a_register_count", "b_register_count"}),
        (sparse(64, ["e2m1"], 4, F4), {"a_type_is_a_multiplicand"}),
        (sparse(64, ["e2m1"], 4, F4, kind="f8f6f4"), {"kind_needs_ordered_metadata"}),
        (sparse(16, ["f16"], 2, F4, **F8F6F4), {"kind_needs_narrow_floats"}),
        (sparse(32, ["f16"], 4, F4, 2), {"selector_suits_shape"}),
        (sparse(64, ["s8"], 4, I4, 1), {"selector_suits_shape"}),
        (sparse(16, ["f16"], 2, F4, None), {"selector_is_constant"}),
        (sparse(16, ["s8"], 1, I4), {"shape_suits_type"}),
        (sparse(32, ["s8", "u4"], 2, I4), {"b_type_pairs_with_a"}),
    ],
)
def test_sparse_mma(verdict, values, expected):
    assert verdict("nvvm.mma.sp.sync", values) == expected


def scaling(kind, size, factors="ue8m0"):
    return {"kind": kind, "scaleVecSize": size, "blockScaleFormat": factors}


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        (
            "block_scale",
            m16n8(32, ["e3m2", "e2m1"], 4, 2, F4, **scaling("mxf8f6f4", "x1")),
            "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e3m2.e2m1.f32.ue8m0",
        ),
        (
            "sp.block_scale",
            sparse(128, ["e2m1"], 4, F4, orderedMetadata=True, **scaling("mxf4nvf4", "x4", "ue4m3")),
            f"{ORDERED}.m16n8k128.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
        ),
        ("block_scale", m16n8(64, ["e2m1"], 4, 2, F4, **scaling("mxf4", "x4")), {"scaling_suits_kind"}),
        ("block_scale", m16n8(64, ["e4m3", "e2m1"], 4, 2, F4, **scaling("mxf4", "x2")), {"a_type_suits_kind"}),
        ("block_scale", m16n8(32, ["e4m3"], 4, 2, H2, **scaling("mxf8f6f4", "x1")), {"accumulators_are_f32"}),
        ("sp.block_scale", sparse(64, ["e4m3"], 4, F4, **scaling("mxf8f6f4", "x1")), {"metadata_is_ordered"}),
    ],
)
def test_block_scaling(verdict, op, values, expected):
    assert verdict(f"nvvm.mma.{op}", values) == (expected if isinstance(expected, set) else f"{expected} sm_120a+ptx87")


def wmma(m, n, k, **others):
    return fields(m=m, n=n, k=k, **others)


ROW_COL = {"layoutA": "row", "layoutB": "col"}


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        (
            "load",
            wmma(8, 32, 16, frag="a", layout="row", eltype="f16", ptr="!llvm.ptr<1>", res=(8, HALVES)),
            "wmma.load.a.sync.m8n32k16.row.global.f16 sm_70+ptx61",
        ),
        (
            "load",
            wmma(8, 32, 16, frag="b", layout="col", eltype="s8", ptr="!llvm.ptr", res=I4),
            "wmma.load.b.sync.aligned.m8n32k16.col.s8 sm_72+ptx63",
        ),
        ("load", wmma(8, 8, 32, frag="a", layout="col", eltype="s4", res=(1, "i32")), {"sub_byte_is_row_col"}),
        ("load", wmma(16, 16, 8, frag="a", eltype="f32", res=F4), {"shape_suits_type"}),
        ("load", wmma(16, 16, 16, frag="a", eltype="f16", res=(4, HALVES)), {"register_count"}),
        (
            "store",
            wmma(16, 16, 8, layout="col", eltype="f32", args=(8, "f32")),
            "wmma.store.d.sync.aligned.m16n16k8.col.shared.f32 sm_80+ptx70",
        ),
        ("store", wmma(8, 8, 4, eltype="f64", ptr="!llvm.ptr<5>", args=(2, "f64")), {"memory_is_global_or_shared"}),
        (
            "mma",
            wmma(8, 32, 16, **ROW_COL, eltypeA="s8", eltypeB="s32", args=(13, "i32"), res=(8, "i32")),
            "wmma.mma.sync.aligned.m8n32k16.row.col.s32.s8.s8.s32 sm_72+ptx63",
        ),
        (
            "mma",
            wmma(16, 16, 16, eltypeA="f16", eltypeB="f32", args=(16, HALVES), args__rest=(8, "f32"), res=(8, "f32")),
            "wmma.mma.sync.m16n16k16.row.row.f32.f32 sm_70+ptx60",
        ),
        (
            "mma",
            wmma(16, 16, 16, eltypeA="f16", eltypeB="f16", args=(20, HALVES), res=(8, "f32")),
            "wmma.mma.sync.m16n16k16.row.row.f32.f16 sm_70+ptx60",
        ),
        (
            "mma",
            wmma(16, 16, 8, eltypeA="tf32", eltypeB="f32", args=(8, "i32"), args__rest=(8, "f32"), res=(4, HALVES)),
            {"result_is_a_fragment"},
        ),
        (
            "mma",
            wmma(8, 8, 128, **ROW_COL, eltypeA="b1", eltypeB="s32", args=I4, res=(2, "i32")),
            {"b1_has_an_operation"},
        ),
    ],
)
def test_wmma(verdict, op, values, expected):
    assert verdict(f"nvvm.wmma.{op}", values) == expected


def move(m, n, element, layout, **others):
    return fields(shape__m=m, shape__n=n, eltType=element, layout=layout, **others)


PADDED = "b8x16.b6x16_p32"


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("ld", move(8, 8, "b16", "col", num=2, res=(2, "i32")), "m8n8.x2.trans.shared.b16 sm_75+ptx65"),
        ("ld", move(16, 16, PADDED, "col", num=2, res=I4), f"m16n16.x2.trans.shared.{PADDED} sm_100a+ptx86"),
        ("ld", move(16, 16, "b8", "row", num=2, res=I4), {"layout_suits_shape"}),
        ("ld", move(8, 16, PADDED, "col", num=4, res=I4), {"layout_suits_shape"}),
        ("ld", move(16, 16, "b8", "col", num=4, res=(8, "i32")), {"matrix_count"}),
        ("st", move(8, 8, "b16", "row", sources=I4), "m8n8.x4.shared.b16 sm_90+ptx78"),
        ("st", move(16, 8, "b8", "col", sources=(1, "i32")), "m16n8.x1.trans.shared.b8 sm_100a+ptx86"),
        ("st", move(16, 8, "b16", "col", sources=I4), {"shape_suits_type"}),
        ("st", move(8, 8, "b16", "row", sources=(3, "i32")), {"matrix_count"}),
    ],
)
def test_matrix_moves(verdict, op, values, expected):
    opcode = expected if isinstance(expected, set) else f"{op}matrix.sync.aligned.{expected}"
    assert verdict(f"nvvm.{op}matrix", values) == opcode


E4M3, SCALE, SATURATES = {"dstTy": "f8E4M3FN"}, {"dstTy": "f8E8M0FNU"}, {"sat": "satfinite"}


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("f32x2.to.f8x2", {**E4M3, **SATURATES, "rnd": "rn"}, "cvt.rn.satfinite.e4m3x2.f32 sm_89+ptx81"),
        ("f32x2.to.f8x2", {**SCALE, "rnd": "rp"}, "cvt.rp.ue8m0x2.f32 sm_100a+ptx86"),
        ("f32x2.to.f8x2", {**E4M3, "rnd": "rn"}, {"fp8_saturates"}),
        ("f32x2.to.f8x2", {**SCALE, "rnd": "rn", "relu": True}, {"rounding_suits_format", "relu_needs_a_sign"}),
        ("f32x2.to.f6x2", E4M3, {"format_is_supported"}),
        ("f16x2.to.f8x2", {"dstTy": "f8E4M3FNUZ"}, {"format_is_supported"}),
        ("f32x4.to.f4x4", {"dstTy": "f4E2M1FN"}, "cvt.rs.satfinite.e2m1x4.f32 sm_100a+ptx87"),
        ("f6x2.to.f16x2", {"srcType": "f6E3M2FN", "relu": True}, "cvt.rn.relu.f16x2.e3m2x2 sm_100a+ptx86"),
        ("f8x2.to.bf16x2", {"srcType": "f8E8M0FNU"}, "cvt.rn.bf16x2.ue8m0x2 sm_100a+ptx86"),
        ("f32x2.to.bf16x2", {**SATURATES, "rnd": "rz"}, "cvt.rz.satfinite.bf16x2.f32 sm_80+ptx81"),
        ("f32x2.to.f16x2", {"rnd": "rs", "random_bits": "i32"}, "cvt.rs.f16x2.f32 sm_100a+ptx87"),
        ("f32x2.to.f16x2", {"rnd": "rs"}, {"random_bits_go_with_rs"}),
    ],
)
def test_packed_conversions(verdict, op, values, expected):
    assert verdict(f"nvvm.convert.{op}", values) == expected


def vectors(**shapes):
    parts = ("rows", "columns", "element")
    return {f"{name}.{part}": value for name in shapes for part, value in zip(parts, shapes[name], strict=True)}


def sparse_vectors(selector, a_rows=2):
    shape = fields(mmaShape__m=16, mmaShape__n=8, mmaShape__k=32, sparsitySelector=selector)
    return shape | vectors(matrixA=(a_rows, 4, "ui8"), matrixB=(2, 4, "ui8"), matrixC=(2, 2, "i32"), res=(2, 2, "i32"))


def tiles(count, columns, element, **others):
    memory = fields(numTiles=count, srcMemref__element=element, **others)
    return memory | vectors(res=(count, columns, element))


def product(a, b, c):
    uses = fields(opA__use="AOp", opB__use="BOp", opC__use="COp", res__use="COp", b_transpose=True)
    return uses | vectors(opA=a, opB=b, opC=c, res=c)


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("nvgpu.mma.sp.sync", sparse_vectors(1), f"{SP}.m16n8k32.row.col.satfinite.s32.u8.u8.s32 sm_80+ptx71"),
        ("nvgpu.mma.sp.sync", sparse_vectors(2), {"selector_suits_shape"}),
        ("nvgpu.mma.sp.sync", sparse_vectors(0, a_rows=4), {"a_is_a_fragment"}),
        ("nvgpu.ldmatrix", tiles(4, 4, "i8"), "ldmatrix.sync.aligned.m8n8.x4.shared.b16 sm_75+ptx65"),
        ("nvgpu.ldmatrix", tiles(3, 2, "f16"), {"tile_count"}),
        ("nvgpu.ldmatrix", tiles(4, 1, "f32", transpose=True), {"transpose_needs_16_bits"}),
        (
            "gpu.subgroup_mma_compute@gpu-nvvm",
            product((16, 8, "f32"), (8, 16, "f32"), (16, 16, "f32")),
            "wmma.mma.sync.aligned.m16n16k8.row.col.f32.tf32.tf32.f32 sm_80+ptx70",
        ),
        (
            "gpu.subgroup_mma_compute@gpu-nvvm",
            product((32, 16, "f16"), (16, 16, "f16"), (16, 16, "f32")),
            {"shapes_multiply"},
        ),
    ],
)
def test_higher_ops(verdict, op, values, expected):
    assert verdict(op, values) == expected


def test_each_matrix_intrinsic_is_in_one_family(recorded):
    names = [entry.name for entry in recorded.table("nvvm") if re.match(r"llvm\.nvvm\.w?mma\.", entry.name)]
    families = [op.family for op in MODELS.values() if op.family]
    assert len(names) == 804
    assert [name for name in names if sum(bool(re.fullmatch(family, name)) for family in families) != 1] == []


@pytest.mark.parametrize("number", [17, 19, 20, 21, 22])
def test_models_bind_to_each_release(number):
    with open_source(Selection(record=number)) as source:
        bound = {key for key in TENSOR_CORE if bind(MODELS[key], source.dialect)}
    assert {"nvvm.wmma.mma", "nvvm.ldmatrix", "nvgpu.mma.sp.sync", "gpu.subgroup_mma_compute@gpu-nvvm"} <= bound
    assert ("nvvm.stmatrix" in bound, "nvvm.mma.sp.sync" in bound) == (number >= 19, number >= 22)


def test_conversions_are_consistent_where_the_format_is_an_enum():
    report = formal.prove(["nvvm.convert.*x2"], Selection(record=21), known=False)
    assert sum(not op.absent for op in report.ops) == 4
    assert report.findings == ()


def test_sparse_fp8_with_four_registers_is_found_rejected():
    findings = formal.check(["nvvm.mma.sp.sync"], Selection(record=22), known=False).findings
    [rejected] = [f for f in findings if f.kind == "legal-rejected" and "e4m3" in f.where]
    assert (rejected.config["operandA.count"], rejected.config["operandB.count"]) == (4, 4)


def test_elementwise_subtraction_is_found_to_go_wrong(release):
    """The pass has no case for it: LLVM 21 falls through to a division, and 22 crashes."""
    findings = formal.check(["gpu.subgroup_mma_elementwise@gpu-nvvm"], Selection(llvm=release), known=False).findings
    model = bind(MODELS["gpu.subgroup_mma_elementwise@gpu-nvvm"], newest_record().dialect)

    def kinds(operation):
        config = model.space.config({"opType": operation})
        return {f.kind for f in findings if predicate(model.space.fields, model.where(f.where))(config)}

    assert kinds("subf") == {"wrong-output" if release == 21 else "crash"}
    assert kinds("addf") == kinds("divf") == set()


@pytest.mark.llvm_22
def test_gpu_products_reach_the_assembler(release):
    report = formal.check(["gpu.subgroup_mma_compute@gpu-nvvm"], Selection(llvm=release), known=False)
    statuses = {theorem.name: theorem.status for theorem in report.ops[0].theorems}
    assert statuses["refines"] == "proved"
    assert {statuses[name] for name in ("verifier-complete", "verifier-sound", "lowering-faithful")} == {"held"}


def test_the_manual_leads_to_a_passing_check(cli, release, tmp_path):
    manual = (Path(__file__).parents[1] / "docs/writing-a-model.md").read_text(encoding="utf-8")
    (tmp_path / "redux.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8")
    proving, listing, _, recording, passing = (line.split() for line in re.findall(r"^formal ([^#\n]*)", manual, re.M))
    assert cli(*proving, "--llvm", release, cwd=tmp_path).returncode == 0
    assert cli(*listing, "--count", cwd=tmp_path).stdout == "16\n"
    cli(*recording, "--llvm", release, cwd=tmp_path)
    done = cli(*passing, "--llvm", release, "--format", "json", cwd=tmp_path)
    assert done.returncode == 0
    assert len(json.loads(done.stdout)["ops"][0]["intrinsics"]["reached"]) == 16
