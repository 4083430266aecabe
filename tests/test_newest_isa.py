"""What PTX 9.1 to 9.4 and LLVM's trunk have added to the modelled ops, against `ptxas` and the intrinsic tables."""

import json
import re
import subprocess

import pytest
from components import iree_opt, llvm23_includes, newest_ptxas
from test_target_sets import refusals
from trunk_ops import trunk_dialect, with_cases

from formal.catalog import load_models
from formal.lang.binding import bind
from formal.logic.bounding import complete_listing

E4M3, SCALE, SATURATES = "f8E4M3FN", "f8E8M0FNU", {"sat": "satfinite"}
CONVERSIONS = [key for key in load_models() if key.startswith("nvvm.convert.")]


def model_of(op):
    return bind(load_models()[op], lambda name: with_cases(trunk_dialect(name), {"elt_type": {"s8.s4": 4}}))


def verdict(op, values):
    """The rules that a configuration breaks; for a legal one, its intrinsic with the operands."""
    model = model_of(op)
    config = model.space.config(values)
    assert model.space.contains(config)
    expected = model.expected(config)
    broken = {rule.name for rule in model.rules_in(model.broken(config))}
    return broken or " ".join([expected.instruction.removeprefix("llvm.nvvm."), *expected.operands])


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("f32x2.to.f8x2", {"dstTy": E4M3, "rnd": "rz", **SATURATES}, "ff.to.e4m3x2.rz a b false"),
        ("f32x2.to.f8x2", {"dstTy": SCALE, "rnd": "rz"}, "ff.to.ue8m0x2.rz a b"),
        ("f32x2.to.f4x2", {"dstTy": "f4E2M1FN", "rnd": "rz", "pzo": True}, "ff.to.e2m1x2.rz.satfinite a b true"),
        ("f32x2.to.f16x2", {"rnd": "rn", "pzo": True}, "ff2f16x2.rn src_hi src_lo true"),
        ("f32x2.to.f16x2", {"rnd": "rs", "random_bits": "i32"}, "ff2f16x2.rs src_hi src_lo random_bits"),
        (
            "bf16x2.to.f8x2",
            {"dstTy": E4M3, "rnd": "rn", "relu": True, **SATURATES},
            "bf16x2.to.e4m3x2.rn.relu.satfinite a false",
        ),
        ("f8x2.to.bf16x2", {"srcType": E4M3}, "e4m3x2.to.bf16x2.rn.scale.n2.ue8m0 src 32639"),
        (
            "f8x2.to.bf16x2",
            {"srcType": E4M3, "scaleFactor": "i16", **SATURATES},
            "e4m3x2.to.bf16x2.rn.satfinite.scale.n2.ue8m0 src scaleFactor",
        ),
    ],
)
def test_legal_conversions(op, values, expected):
    assert verdict(f"nvvm.convert.{op}", values) == expected


@pytest.mark.parametrize(
    ("op", "values", "rule", "opcode"),
    [
        ("float.to.tf32", {"rnd": "rn", "sat": "sat"}, "saturation_is_supported", "rn.sat.tf32.f32"),
        ("f32x2.to.f16x2", {"rnd": "rn", "sat": "sat"}, "saturation_is_supported", "rn.sat.f16x2.f32"),
        ("f32x2.to.bf16x2", {"rnd": "rn", "sat": "sat"}, "saturation_is_supported", "rn.sat.bf16x2.f32"),
        ("f32x2.to.f8x2", {"dstTy": SCALE, "rnd": "rz", "sat": "sat"}, "saturation_is_supported", "rz.sat.ue8m0x2.f32"),
        ("f32x2.to.f8x2", {"dstTy": SCALE, "rnd": "rz", "pzo": True}, "pzo_needs_a_sign", "rz.pzo.ue8m0x2.f32"),
        ("f32x2.to.f6x2", {"dstTy": "f6E2M3FN", "rnd": "rp"}, "rounding_suits_format", "rp.satfinite.e2m3x2.f32"),
        ("f32x2.to.f16x2", {"rnd": "rs", "random_bits": "i32", "pzo": True}, "pzo_needs_rn_or_rz", "rs.pzo.f16x2.f32"),
        ("bf16x2.to.f8x2", {"dstTy": E4M3, "rnd": "rn"}, "fp8_saturates", "rn.e4m3x2.bf16x2"),
        ("bf16x2.to.f8x2", {"dstTy": SCALE, "rnd": "rz", "relu": True}, "relu_needs_a_sign", "rz.relu.ue8m0x2.bf16x2"),
        ("f8x2.to.bf16x2", {"srcType": E4M3, "sat": "sat"}, "saturation_is_supported", "rn.sat.bf16x2.e4m3x2"),
        ("f8x2.to.bf16x2", {"srcType": SCALE, "relu": True}, "ue8m0_takes_no_modifier", "rn.relu.bf16x2.ue8m0x2"),
        ("f8x2.to.bf16x2", {"srcType": SCALE, **SATURATES}, "ue8m0_takes_no_modifier", "rn.satfinite.bf16x2.ue8m0x2"),
    ],
)
def test_illegal_conversions_do_not_assemble(op, values, rule, opcode):
    assert verdict(f"nvvm.convert.{op}", values) == {rule}
    assert refusals(newest_ptxas(), "sm_107a", 94, [f"cvt.{opcode}"])


def test_s4_is_loaded_only_as_m8n16():
    values = {"shape.m": 8, "shape.n": 16, "eltType": "s8.s4", "layout": "row", "num": 2, "res.count": 2}
    assert verdict("nvvm.ldmatrix", values) == "ldmatrix.sync.aligned.m8n16.x2.s8.s4 ptr"
    assert verdict("nvvm.ldmatrix", values | {"shape.n": 8}) == {"shape_suits_type"}
    assert verdict("nvvm.stmatrix", {"eltType": "s8.s4", "sources.count": 1}) == {"shape_suits_type"}


def test_truncf_narrows():
    values = {"opType": "truncf", "args.count": 1, "args.element": "f32", "res.element": "f16"}
    assert verdict("gpu.subgroup_mma_elementwise@gpu-spirv", values).startswith("OpFConvert ")
    assert verdict("gpu.subgroup_mma_elementwise@gpu-spirv", values | {"res.element": "f64"}) == {"truncation_narrows"}


def intrinsics_of(op):
    model = model_of(op)
    return {model.lowers_to(config) for config in complete_listing(model.space, model.legal)}


@pytest.mark.parametrize("op", [*CONVERSIONS, "nvvm.ldmatrix", "nvvm.stmatrix"])
def test_a_map_reaches_exactly_its_family_in_trunk(op, trunk_intrinsics):
    assert intrinsics_of(op) == set(filter(re.compile(load_models()[op].family).fullmatch, trunk_intrinsics))


@pytest.fixture(scope="module")
def trunk_intrinsics():
    """Their names are in the library that `iree-opt` loads."""
    library = iree_opt().with_name("libIREECompiler.so").read_bytes()
    return {name.decode() for name in re.findall(rb"llvm\.nvvm\.[\w.]+(?=\0)", library)}


@pytest.mark.parametrize("op", ["nvvm.mma.block_scale", "nvvm.mma.sp.block_scale"])
def test_four_ue8m0_scale_factors_have_an_intrinsic_in_llvm_23(op, llvm23_records):
    (name,) = [name for name in intrinsics_of(op) if re.search(r"\.4x\..*ue8m0", name)]
    assert name.replace("llvm.", "int.").replace(".", "_") in llvm23_records


@pytest.fixture(scope="module")
def llvm23_records(installation):
    include = llvm23_includes()
    command = [installation.tool("llvm-tblgen"), "--dump-json", "-I", include, include / "llvm/IR/Intrinsics.td"]
    return set(json.loads(subprocess.check_output(command))["!instanceof"]["Intrinsic"])
