"""The SPIR-V models on configurations whose verdict the extensions give."""

from functools import cache

import pytest

from formal.catalog import load_models
from formal.lang.binding import bind
from formal.records.record import shipped_record

LOAD, STORE, MUL_ADD, LENGTH = (f"spirv.KHR.CooperativeMatrix{op}" for op in ("Load", "Store", "MulAdd", "Length"))
NV_LOAD, NV_STORE, NV_MUL_ADD, NV_LENGTH = (op.replace("KHR", "NV") for op in (LOAD, STORE, MUL_ADD, LENGTH))


@cache
def model_of(op, release):
    return bind(load_models()[op], shipped_record(release).dialect)


def verdict(op, *parts, release=22):
    """The rules that a configuration breaks; for a legal one, the instruction and its operands."""
    model = model_of(op, release)
    config = model.space.config({name: value for part in parts for name, value in part.items()})
    assert model.space.contains(config)
    expected = model.expected(config)
    broken = {rule.name for rule in model.rules_in(model.broken(config))}
    return broken or " ".join([expected.instruction, *expected.operands])


def matrices(names, rows, columns, element, **more):
    parts = {"rows": rows, "columns": columns, "element": element, **more}
    return {f"{name}.{part}": value for name in names.split() for part, value in parts.items()}


def mask(attribute, *cases):
    return {f"{attribute}.{case}": True for case in ("given", *cases)}


@pytest.mark.parametrize("use", ["MatrixA", "MatrixB"])
@pytest.mark.parametrize(
    "op", ["SNegate", "FNegate", "IAdd", "FAdd", "ISub", "FSub", "IMul", "FMul", "FDiv", "SDiv", "UDiv"]
)
def test_arithmetic_takes_matrices_of_its_own_kind(op, use):
    names = "result operand" if op.endswith("Negate") else "result operand1 operand2"
    right, wrong, kind = ("f32", "i32", "floats") if op[0] == "F" else ("i32", "f32", "integers")
    assert verdict(f"spirv.{op}", matrices(names, 2, 2, right, use=use)) == f"Op{op} {names}"
    assert verdict(f"spirv.{op}", matrices(names, 2, 2, wrong, use=use)) == {f"components_are_{kind}"}


@pytest.mark.parametrize(
    ("second", "release"),
    [(matrices("operand2", 2, 2, "i32", use="MatrixB"), 22), (matrices("operand2", 2, 2, "i32", form="NV"), 17)],
)
def test_two_operands_have_one_type(second, release):
    first = matrices("result operand1", 2, 2, "i32")
    assert verdict("spirv.IAdd", first, second, release=release) == {"operands_have_one_type"}


@pytest.mark.parametrize("op", ["FRem", "FMod", "SRem", "SMod", "UMod"])
def test_no_remainder_takes_a_matrix(op):
    values = matrices("result operand1 operand2", 2, 2, "f32" if op[0] == "F" else "i32", form="KHR")
    assert verdict(f"spirv.{op}", values) == {"matrices_have_no_remainder"}


def test_scaling_and_pointing_use_the_component_type():
    scaled = matrices("result matrix", 2, 2, "f32", use="MatrixA")
    assert verdict("spirv.MatrixTimesScalar", scaled, {"scalar": "f32"}) == "OpMatrixTimesScalar result matrix scalar"
    assert verdict("spirv.MatrixTimesScalar", scaled, {"scalar": "f16"}) == {"scalar_has_the_component_type"}
    for form, release in (({}, 22), ({"base_ptr.form": "NV"}, 17)):
        base = matrices("base_ptr", 8, 16, "f32") | form
        assert verdict("spirv.AccessChain", base, release=release) == "OpAccessChain component_ptr base_ptr indices"
        wrong = {"component_ptr.pointee": "f16"}
        assert verdict("spirv.AccessChain", base, wrong, release=release) == {"result_points_to_a_component"}


@pytest.mark.parametrize("release", [17, 22])
@pytest.mark.parametrize(
    ("op", "cases", "expected"),
    [
        (LOAD, (), "OpCooperativeMatrixLoadKHR result pointer 1 stride"),
        (LOAD, ("Volatile",), "OpCooperativeMatrixLoadKHR result pointer 1 stride Volatile"),
        (LOAD, ("MakePointerAvailable",), {"load_is_not_made_available"}),
        (LOAD, ("MakePointerVisible", "NonPrivatePointer"), {"make_visible_has_a_scope"}),
        (LOAD, ("Aligned",), {"aligned_has_an_alignment"}),
        (LOAD, ("Volatile", "Aligned"), {"aligned_has_an_alignment"}),
        (STORE, ("Volatile",), "OpCooperativeMatrixStoreKHR pointer object 1 stride Volatile"),
        (STORE, ("MakePointerVisible",), {"store_is_not_made_visible"}),
        (STORE, ("Aligned",), {"aligned_has_an_alignment"}),
    ],
)
def test_memory_operands(op, cases, expected, release):
    matrix = matrices("result" if op == LOAD else "object", 8, 16, "i32", use="MatrixA", scope="Workgroup")
    access = {"pointer.pointee": "i32", "pointer.storage": "StorageBuffer", "matrix_layout": "ColumnMajor"}
    assert verdict(op, matrix, access, mask("memory_operand", *cases), release=release) == expected


def test_aligned_is_legal_once_the_op_can_hold_the_alignment():
    # The verifier first refused Aligned outright, as unhandled. The specification has nothing against it.
    aligned = mask("memory_operand", "Aligned")
    assert verdict(LOAD, aligned, {"alignment": 16}) == "OpCooperativeMatrixLoadKHR result pointer 0 stride Aligned 16"
    assert verdict(LOAD, aligned, {"alignment": 12}) == {"alignment_is_a_power_of_two"}
    assert verdict(LOAD, {"alignment": 16}) == {"alignment_follows_a_mask"}
    assert verdict(LOAD, mask("memory_operand", "Volatile"), {"alignment": 16}) == {"alignment_needs_aligned"}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "OpCooperativeMatrixLoadNV result pointer stride 0"),
        ({"pointer.pointee": "vector<4xi32>"}, "OpCooperativeMatrixLoadNV result pointer stride 0"),
        (mask("memory_operand", "Volatile"), "OpCooperativeMatrixLoadNV result pointer stride 0 Volatile"),
        ({"pointer.pointee": "!spirv.struct<(f32)>"}, {"pointee_is_scalar_or_vector"}),
        ({"pointer.storage": "Function"}, {"storage_is_workgroup_or_buffer"}),
        # LLVM's tests pass a function's argument here. The extension asks for a constant, and spirv-val agrees.
        ({"columnmajor.value": None}, {"column_major_is_a_constant"}),
    ],
)
def test_nv_loads_and_stores(changes, expected):
    access = {"pointer.pointee": "i32", "pointer.storage": "StorageBuffer", "columnmajor.value": 0} | changes
    assert verdict(NV_LOAD, matrices("result", 16, 8, "i32", scope="Workgroup"), access, release=17) == expected
    if isinstance(expected, str):
        expected = expected.replace("LoadNV result pointer", "StoreNV pointer object")
    assert verdict(NV_STORE, matrices("object", 8, 16, "i32"), access, release=17) == expected


@pytest.mark.parametrize("op", ["IAdd", "ISub", "SDiv", "UDiv", "FAdd", "FSub", "FDiv", "IMul", "FMul"])
def test_nv_arithmetic(op):
    values = matrices("result operand1 operand2", 8, 16, "f32" if op[0] == "F" else "i32", form="NV")
    expected = {"nv_matrices_do_not_multiply"} if op.endswith("Mul") else f"Op{op} result operand1 operand2"
    assert verdict(f"spirv.{op}", values, release=17) == expected


@pytest.mark.parametrize(("op", "release", "vendor"), [(MUL_ADD, 22, "KHR"), (NV_MUL_ADD, 17, "NV")])
@pytest.mark.parametrize(
    ("changes", "broken"),
    [
        ({}, None),
        ({"a.rows": 16}, "m_is_consistent"),
        ({"b.rows": 8}, "k_is_consistent"),
        ({"b.columns": 16}, "n_is_consistent"),
        ({"b.scope": "Workgroup"}, "scopes_agree"),
        ({"a.columns": 1_000_003, "b.rows": 1_000_003}, None),
        # LLVM refuses these three. Both extensions leave the component types to the client API.
        ({"result.element": "i64"}, None),
        ({"a.element": "f32"}, None),
        ({"b.element": "i16"}, None),
    ],
)
def test_multiply_add(op, release, vendor, changes, broken):
    values = matrices("a", 8, 32, "i8") | matrices("b", 32, 8, "i8") | matrices("c result", 8, 8, "i32") | changes
    expected = {broken} if broken else f"OpCooperativeMatrixMulAdd{vendor} result a b c"
    assert verdict(op, values, release=release) == expected


def test_signs_and_uses_of_a_multiply_add():
    integers, signed = matrices("a b c result", 16, 16, "i32"), mask("matrix_operands", "ASigned", "AccSat")
    assert verdict(MUL_ADD, integers, signed).endswith("c MatrixASignedComponentsKHR SaturatingAccumulationKHR")
    assert verdict(MUL_ADD, integers, signed, {"a.element": "f16"}) == {"only_integers_are_signed"}
    assert verdict(MUL_ADD, integers, {"a.use": "MatrixB"}) == {"operands_have_their_uses"}


@pytest.mark.parametrize(("op", "release", "vendor"), [(LENGTH, 22, "KHR"), (NV_LENGTH, 17, "NV")])
def test_length(op, release, vendor):
    expected = f"OpCooperativeMatrixLength{vendor} result cooperative_matrix_type"
    assert verdict(op, matrices("cooperative_matrix_type", 8, 16, "i32"), release=release) == expected
    assert verdict(op, {"cooperative_matrix_type.form": "scalar"}, release=release) == {"type_is_a_matrix"}


def test_each_release_has_the_ops_of_its_extensions():
    for op, releases in {NV_LOAD: [17], MUL_ADD: [19, 22], "gpu.subgroup_mma_load_matrix@gpu-spirv": [19, 22]}.items():
        assert [release for release in (17, 19, 22) if model_of(op, release)] == releases


def test_an_elementwise_op_lowers_to_the_op_of_its_operation():
    model = model_of("gpu.subgroup_mma_elementwise@gpu-spirv", 22)
    widening = {"opType": "extf", "args.count": 1, "res.element": "f32"}
    for values, op in (({"opType": "subf"}, "FSub"), (widening, "FConvert")):
        config = model.space.config(values)
        assert not model.broken(config)
        assert (model.lowers_to(config), model.expected(config).instruction) == (f"spirv.{op}", f"Op{op}")
