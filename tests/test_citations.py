"""Rules cite the text that is about their own op, and say what it says."""

import pytest

import formal
from formal.catalog import load_models
from formal.lang.binding import bind
from formal.records.record import shipped_record


def citations(op, release):
    return {rule.name: str(rule.citation) for rule in bind(load_models()[op], shipped_record(release).dialect).rules}


@pytest.mark.parametrize("op", [name for name in load_models() if name.startswith("spirv.NV.")])
def test_an_op_of_the_nv_extension_does_not_cite_the_khr_one(op):
    cited = citations(op, 17).values()
    assert any(text.startswith("SPV_NV_cooperative_matrix") for text in cited)
    assert not [text for text in cited if "KHR_cooperative_matrix" in text]


@pytest.mark.parametrize(
    ("op", "release", "rule", "section"),
    [
        ("spirv.KHR.CooperativeMatrixLoad", 22, "stride_is_an_integer", "OpCooperativeMatrixLoadKHR"),
        ("spirv.KHR.CooperativeMatrixStore", 22, "stride_is_an_integer", "OpCooperativeMatrixStoreKHR"),
        ("spirv.NV.CooperativeMatrixStore", 17, "column_major_is_a_constant", "OpCooperativeMatrixStoreNV"),
        ("nvvm.mma.sync", 22, "a_type_is_known", "mma"),
        ("nvvm.mma.sp.block_scale", 22, "a_type_is_known", "mma.sp"),
        ("nvgpu.mma.sp.sync", 22, "shape_has_three_entries", "nvgpu.mma.sp.sync"),
    ],
)
def test_an_inherited_rule_cites_the_section_of_the_op(op, release, rule, section):
    assert citations(op, release)[rule].endswith(f", {section}")


@pytest.mark.parametrize(("op", "count"), [("spirv.SRem", 1), ("spirv.SMod", 1), ("spirv.UMod", 0)])
def test_only_a_signed_remainder_takes_scalars_of_either_signedness(op, count):
    where = "operand1.element == i32 and operand2.element == si32 and result.element == i32"
    assert formal.enumerate_legal(op, where=where).count() == count
