"""The four NVIDIA models on configurations whose verdict the PTX ISA gives."""

import subprocess

import pytest
from components import newest_ptxas

from formal.catalog import load_models
from formal.lang.binding import bind

HALVES = "vector<2xf16>"
EIGHT = "{r,r,r,r,r,r,r,r}"


@pytest.fixture(scope="module")
def verdict(recorded):
    """The rules that a configuration breaks; for a legal one, what it lowers to."""
    models, bound = load_models(), {}

    def judge(op, values):
        model = bound[op] = bound.get(op) or bind(models[op], recorded.dialect)
        config = model.space.config(values)
        assert model.space.contains(config)
        broken = {rule.name for rule in model.rules_in(model.broken(config))}
        return broken or model.expected(config).instruction

    return judge


@pytest.mark.parametrize(
    ("rnd", "sat", "relu", "expected"),
    [
        ("rna", "none", False, "llvm.nvvm.f2tf32.rna"),
        ("rna", "satfinite", False, "llvm.nvvm.f2tf32.rna.satfinite"),
        ("rn", "none", False, "llvm.nvvm.f2tf32.rn"),
        ("rn", "none", True, "llvm.nvvm.f2tf32.rn.relu"),
        ("rz", "none", False, "llvm.nvvm.f2tf32.rz"),
        ("rz", "none", True, "llvm.nvvm.f2tf32.rz.relu"),
        ("rna", "none", True, {"relu_needs_rn_or_rz"}),
        ("none", "none", False, {"rounding_is_supported"}),
        # The op first refused these two. PTX 8.6 added satfinite to rn and rz, for sm_100.
        ("rn", "satfinite", False, "llvm.nvvm.f2tf32.rn.satfinite"),
        ("rz", "satfinite", False, "llvm.nvvm.f2tf32.rz.satfinite"),
    ],
)
def test_float_to_tf32(verdict, rnd, sat, relu, expected):
    assert verdict("nvvm.convert.float.to.tf32", {"rnd": rnd, "sat": sat, "relu": relu}) == expected


def mma(shape, a, b, c, d, types=(None, None), **attributes):
    """Each fragment is a count and a register type."""
    values = dict(zip(("shape.m", "shape.n", "shape.k"), shape, strict=True))
    for name, (count, element) in {"operandA": a, "operandB": b, "operandC": c, "res": d}.items():
        values |= {f"{name}.count": count, f"{name}.element": element}
    values |= {"multiplicandAPtxType": types[0], "multiplicandBPtxType": types[1], "layoutA": "row", "layoutB": "col"}
    return values | attributes


def integer_mma(shape, a, b, c, types, **attributes):
    return mma(shape, (a, "i32"), (b, "i32"), (c, "i32"), (c, "i32"), types, **attributes)


H1, H2, H4, F4, F8 = (1, HALVES), (2, HALVES), (4, HALVES), (4, "f32"), (8, "f32")
WRAPS, CLAMPS = {"intOverflowBehavior": "wrapped"}, {"intOverflowBehavior": "satfinite"}
XOR = {"b1Op": "xor_popc"}


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        (mma((8, 8, 4), H2, H2, F8, F8), "m8n8k4.row.col.f32.f32"),
        (mma((8, 8, 4), H2, H2, H4, H4), "m8n8k4.row.col.f16.f16"),
        (mma((8, 8, 4), H2, H2, H4, F8, layoutA="col", layoutB="row"), "m8n8k4.col.row.f32.f16"),
        (mma((16, 8, 8), H2, H1, H2, H2), "m16n8k8.row.col.f16.f16"),
        (mma((16, 8, 16), H4, H2, H2, H2), "m16n8k16.row.col.f16.f16"),
        (mma((16, 8, 16), H4, H2, F4, F4), "m16n8k16.row.col.f32.f32"),
        (mma((16, 8, 4), (2, "i32"), (1, "i32"), F4, F4, ("tf32", "tf32")), "m16n8k4.row.col.tf32"),
        (mma((16, 8, 16), (4, "i32"), (2, "i32"), F4, F4, ("bf16", "bf16")), "m16n8k16.row.col.bf16"),
        (mma((16, 8, 32), (4, "i32"), (2, "i32"), F4, F4, ("e4m3", "e5m2")), "m16n8k32.row.col.f32.e4m3.e5m2.f32"),
        (mma((8, 8, 4), (1, "f64"), (1, "f64"), (2, "f64"), (2, "f64")), "m8n8k4.row.col.f64"),
        (integer_mma((8, 8, 16), 1, 1, 2, ("s8", "s8"), **WRAPS), "m8n8k16.row.col.s8"),
        (integer_mma((16, 8, 16), 2, 1, 4, ("s8", "s8"), **WRAPS), "m16n8k16.row.col.s8"),
        (integer_mma((16, 8, 16), 2, 1, 4, ("s8", "u8"), **CLAMPS), "m16n8k16.row.col.satfinite.s8.u8"),
        (integer_mma((16, 8, 32), 2, 1, 4, ("s4", "s4"), **WRAPS), "m16n8k32.row.col.s4"),
        (integer_mma((16, 8, 32), 2, 1, 4, ("s4", "s4"), **CLAMPS), "m16n8k32.row.col.satfinite.s4"),
        (integer_mma((8, 8, 128), 1, 1, 2, ("b1", "b1"), **XOR), "xor.popc.m8n8k128.row.col.b1"),
        (integer_mma((16, 8, 128), 2, 1, 4, ("b1", "b1"), **XOR), "xor.popc.m16n8k128.row.col.b1"),
        (integer_mma((16, 8, 256), 4, 2, 4, ("b1", "b1"), **XOR), "xor.popc.m16n8k256.row.col.b1"),
        # The defaults that the op's description gives.
        (integer_mma((16, 8, 16), 2, 1, 4, ("s8", "s8")), "m16n8k16.row.col.satfinite.s8"),
        (integer_mma((16, 8, 128), 2, 1, 4, ("b1", "b1")), "xor.popc.m16n8k128.row.col.b1"),
    ],
)
def test_legal_mma(verdict, values, suffix):
    assert verdict("nvvm.mma.sync", values) == f"llvm.nvvm.mma.{suffix}"


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (mma((8, 8, 4), (2, "f16"), H2, F8, F8, ("f16", "f16")), "a_register_type"),
        (mma((8, 8, 4), H2, H2, F8, F8) | {"res.last": "f16"}, "accumulator_registers_are_alike"),
        (mma((8, 8, 4), H2, H2, F8, F8, layoutA=None, layoutB=None), "layouts_are_given"),
        (mma((8, 8, 16), H2, H2, H2, H2), "shape_suits_type"),
        (integer_mma((16, 8, 128), 2, 1, 4, ("b1", "b1"), b1Op="none"), "b1_has_an_operation"),
        (integer_mma((8, 8, 16), 1, 1, 2, ("s8", "s4"), **WRAPS), "b_type_pairs_with_a"),
        (integer_mma((16, 8, 16), 2, 1, 4, ("s8", "s8"), layoutB="row", **WRAPS), "layouts_are_row_col"),
        (mma((16, 8, 8), H2, H1, F4, F4, b1Op="and_popc"), "b1op_needs_b1"),
        (mma((16, 8, 8), H2, H1, (0, "f32"), F4), "c_register_count"),
        # LLVM once took these two, and had intrinsics for them. ptxas refuses them: see the next test.
        (mma((16, 8, 16), H4, H2, H2, F4), "d_type_is_c_type"),
        (mma((16, 8, 16), H4, H2, F4, H2), "d_type_is_c_type"),
    ],
)
def test_illegal_mma(verdict, values, rule):
    assert rule in verdict("nvvm.mma.sync", values)


@pytest.mark.parametrize(
    ("instruction", "target", "assembles"),
    [
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {f,f,f,f},{r,r,r,r},{r,r},{f,f,f,f}", "sm_80", True),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f16 {f,f,f,f},{r,r,r,r},{r,r},{r,r}", "sm_80", False),
        ("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f32 {r,r},{r,r,r,r},{r,r},{f,f,f,f}", "sm_80", False),
        ("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f32 {r,r,r,r},{r,r},{r,r},{f,f,f,f,f,f,f,f}", "sm_80", False),
        ("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r,r},{r},{r},{r,r}", "sm_75", True),
        ("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r,r},{r},{r},{r,r}", "sm_75", True),
        ("mma.sync.aligned.m8n8k16.row.col.s32.s8.s4.s32 {r,r},{r},{r},{r,r}", "sm_80", False),
        ("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32 {r,r},{r},{r},{r,r}", "sm_80", False),
        ("mma.sync.aligned.m16n8k8.row.col.satfinite.f32.f16.f16.f32 {f,f,f,f},{r,r},{r},{f,f,f,f}", "sm_80", False),
        ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {f,f,f,f},{r,r,r,r},{r,r},{f,f,f,f}", "sm_89", True),
        ("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {d,d,d,d},{d,d},{d},{d,d,d,d}", "sm_90", True),
        (f"wmma.mma.sync.aligned.m16n16k16.row.col.f32.f16 {EIGHT},{EIGHT},{EIGHT},{{r,r,r,r}}", "sm_75", True),
        (f"wmma.mma.sync.aligned.m16n16k16.row.col.f16.f32 {{r,r,r,r}},{EIGHT},{EIGHT},{EIGHT}", "sm_75", True),
        ("wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r,r},l,l,1,1,1,0,0", "sm_90a", True),
        ("wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {f,f},l,l,1,1,1,0,0", "sm_90a", False),
        ("wgmma.mma_async.sync.aligned.m64n8k256.s32.b1.b1.and.popc {r,r,r,r},l,l,1", "sm_90a", True),
        ("wgmma.mma_async.sync.aligned.m64n240k32.s32.s8.s8 {" + ",".join("r" * 120) + "},l,l,1", "sm_90a", True),
    ],
)
def test_the_assembler_sides_with_the_models_where_llvm_does_not(instruction, target, assembles):
    registers = ".reg .b32 r; .reg .f32 f; .reg .f64 d; .reg .b64 l;"
    ptx = f".version 8.7\n.target {target}\n.address_size 64\n.visible .func g() {{ {registers} {instruction}; ret; }}"
    command = [newest_ptxas(), f"-arch={target.replace('sm', 'compute')}", "-c", "-o", "/dev/null", "-"]
    done = subprocess.run(command, input=ptx, capture_output=True, text=True)
    assert (done.returncode == 0) == assembles, done.stderr


def wgmma(shape, types, registers, element="f32", layouts=("row", "col"), **changes):
    values = dict(zip(("shape.m", "shape.n", "shape.k", "typeD", "typeA", "typeB"), (*shape, *types), strict=True))
    for name in ("inouts", "results"):
        values |= {f"{name}.count": registers, f"{name}.element": element}
    return values | {"layoutA": layouts[0], "layoutB": layouts[1], "scaleD": "zero"} | changes


F32_F16 = ("f32", "f16", "f16")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (wgmma((64, 128, 16), F32_F16, 7), {"d_register_count"}),
        (wgmma((64, 16, 16), F32_F16, 8, satfinite="satfinite"), {"satfinite_needs_8_bit_integers"}),
        (wgmma((32, 16, 16), F32_F16, 8), {"m_is_64"}),
        (wgmma((64, 16, 16), F32_F16, 8) | {"inouts.last": "i32", "results.last": "i32"}, {"d_registers_are_alike"}),
        (wgmma((64, 16, 3), F32_F16, 8), {"k_suits_type"}),
        (wgmma((64, 16, 8), ("f32", "tf32", "tf32"), 8, layouts=("col", "col")), {"only_16_bit_types_transpose"}),
        (wgmma((64, 16, 8), ("f16", "tf32", "tf32"), 4, "f16"), {"d_type_suits_multiplicands", "d_register_type"}),
        (
            wgmma((64, 8, 16), F32_F16, 4, "i32") | {"results.count": 8, "results.element": "f32"},
            {"result_is_the_accumulator", "d_register_type"},
        ),
        (wgmma((64, 8, 16), ("f32", "bf16", "f16"), 4), {"b_type_pairs_with_a"}),
        (wgmma((64, 8, 16), ("f16", "bf16", "bf16"), 2, "i32"), {"d_type_suits_multiplicands"}),
        (wgmma((64, 40, 32), ("s32", "s8", "s8"), 20, "i32"), {"integer_n_skips_odd_multiples"}),
        (wgmma((64, 128, 16), F32_F16, 64, scaleA="neg"), "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16"),
        (wgmma((64, 8, 32), ("f16", "e4m3", "e5m2"), 2, "i32"), "wgmma.mma_async.sync.aligned.m64n8k32.f16.e4m3.e5m2"),
        (
            wgmma((64, 8, 256), ("s32", "b1", "b1"), 4, "i32"),
            "wgmma.mma_async.sync.aligned.m64n8k256.s32.b1.b1.and.popc",
        ),
    ],
)
def test_wgmma(verdict, values, expected):
    assert verdict("nvvm.wgmma.mma_async", values) == expected


def nvgpu(shape, a, b, c, element, accumulator, **changes):
    values = dict(zip(("mmaShape.m", "mmaShape.n", "mmaShape.k"), shape, strict=True))
    vectors = {"matrixA": (a, element), "matrixB": (b, element), "matrixC": (c, accumulator), "res": (c, accumulator)}
    for name, ((rows, columns), kind) in vectors.items():
        values |= {f"{name}.rows": rows, f"{name}.columns": columns, f"{name}.element": kind}
    return values | changes


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (nvgpu((16, 8, 16), (4, 2), (2, 2), (2, 2), "f16", "f16"), "m16n8k16.row.col.f16.f16"),
        (nvgpu((16, 8, 16), (4, 2), (2, 2), (2, 2), "f16", "f32"), "m16n8k16.row.col.f32.f32"),
        (nvgpu((16, 8, 16), (4, 2), (2, 2), (2, 2), "bf16", "f32"), "m16n8k16.row.col.bf16"),
        (nvgpu((16, 8, 8), (2, 2), (1, 2), (2, 2), "f16", "f16"), "m16n8k8.row.col.f16.f16"),
        (nvgpu((16, 8, 32), (4, 4), (2, 4), (2, 2), "i8", "i32"), "m16n8k32.row.col.satfinite.s8"),
        (nvgpu((16, 8, 32), (2, 8), (1, 8), (2, 2), "i4", "i32"), "m16n8k32.row.col.satfinite.s4"),
        (nvgpu((16, 8, 64), (4, 8), (2, 8), (2, 2), "i4", "i32"), "m16n8k64.row.col.satfinite.s4"),
        (nvgpu((8, 8, 16), (1, 4), (1, 4), (1, 2), "ui8", "i32"), "m8n8k16.row.col.satfinite.u8"),
        (nvgpu((8, 8, 4), (1, 1), (1, 1), (1, 2), "f64", "f64"), "m8n8k4.row.col.f64"),
        (nvgpu((16, 8, 4), (2, 1), (1, 1), (2, 2), "f32", "f32", tf32Enabled=True), "m16n8k4.row.col.tf32"),
        (nvgpu((16, 8, 32), (4, 4), (2, 4), (2, 2), "f8E5M2", "f32"), "m16n8k32.row.col.f32.e5m2.e5m2.f32"),
        # The op once took this. A thread's accumulators are two pairs of neighbours, which makes C 2x2.
        (nvgpu((16, 8, 4), (2, 1), (1, 1), (4, 1), "f32", "f32", tf32Enabled=True), {"c_is_a_fragment"}),
        (
            nvgpu((16, 8, 16), (4, 2), (2, 2), (2, 2), "f16", "f32") | {"mmaShape.length": 4},
            {"shape_has_three_entries"},
        ),
    ],
)
def test_nvgpu_mma(verdict, values, expected):
    assert verdict("nvgpu.mma.sync", values) == (expected if isinstance(expected, set) else f"llvm.nvvm.mma.{expected}")


@pytest.mark.parametrize("op", ["nvgpu.mma.sync", "nvgpu.mma.sp.sync"])
def test_f32_without_tf32_is_not_judged(recorded, op):
    model = bind(load_models()[op], recorded.dialect)
    values = nvgpu((16, 8, 8), (2 if ".sp." in op else 4, 1), (2, 1), (2, 2), "f32", "f32")
    undecided, decided = (model.space.config(values | {"tf32Enabled": enabled}) for enabled in (False, True))
    assert model.space.contains(decided) and not model.broken(decided)
    assert not model.space.contains(undecided) and not model.broken(undecided)
