"""Every NVVM op has a model, and the search finds the faults that released LLVM has in them."""

import re
from functools import cache

import pytest

import formal
from formal.catalog import load_models
from formal.ir.llvm_ir import without_overloads
from formal.lang.binding import bind
from formal.records.record import shipped_record, shipped_releases

NVVM = {key: op for key, op in load_models().items() if key.startswith("nvvm.")}
TMA_LOAD = "nvvm.cp.async.bulk.tensor.shared.cluster.global"


def test_each_op_of_the_newest_release_has_a_model():
    listed = formal.list_ops(formal.Selection(record=22), everything=True)
    assert [entry.how for entry in listed if entry.op.startswith("nvvm.")] == ["model"] * 185


@pytest.mark.parametrize("release", shipped_releases())
def test_each_intrinsic_that_an_op_emits_is_in_its_family(release):
    record, strays = shipped_record(release), set()
    for key in NVVM.keys() & record.names("ops"):
        traces = (probe.trace for probe in record.observations(key).probes if probe.trace and probe.trace.compiled)
        emitted = {without_overloads(trace.instruction) for trace in traces}
        family = re.compile(bind(NVVM[key], record.dialect).family or "(?!)")
        strays |= {(key, name) for name in emitted if name.startswith("llvm.nvvm.") and not family.fullmatch(name)}
    assert strays == set()


@cache
def recorded(release):
    return {(finding.id, finding.kind) for finding in shipped_record(release).findings}


@pytest.mark.parametrize(
    ("finding", "kind", "releases"),
    [
        (f"{TMA_LOAD}/wrong-output/cta_group-N-as-nothing", "wrong-output", [22]),
        (f"{TMA_LOAD}/wrong-output/unconverted-operands", "wrong-output", [22]),
        ("nvvm.mbarrier.arrive.expect_tx/illegal-ptx/Parsing-error-near-syntax-error", "illegal-ptx", [19, 20, 21, 22]),
        ("nvvm.barrier.arrive/effects/inline-assembly-not-convergent", "wrong-output", [19, 20, 21, 22]),
        ("nvvm.read.ptx.sreg.clock64/effects/pure", "wrong-output", [19, 20]),
        ("nvvm.inline_ptx/wrong-output/operands", "wrong-output", [21, 22]),
        ("nvvm.tcgen05.fence/target/not-selected", "cannot-select", [21]),
        ("nvvm.mma.sync/target/selected-too-early", "illegal-ptx", [17, 19, 20, 21, 22]),
        ("nvvm.mma.sp.sync/unchecked/a_register_count+b_register_count", "invalid-ir", [22]),
        ("nvvm.shfl.sync/unchecked/result_is_like_the_value", "invalid-ir", [17, 19, 20, 21]),
        ("nvvm.tcgen05.ld/unchecked/offset_suits_shape", "invalid-ir", [21]),
        ("spirv.KHR.CooperativeMatrixLength/unchecked/component_exists", "illegal-spirv", [17, 20, 21, 22]),
    ],
)
def test_a_fault_is_found_on_just_the_releases_that_have_it(finding, kind, releases):
    assert [release for release in shipped_releases() if (finding, kind) in recorded(release)] == releases


@pytest.mark.parametrize(
    ("op", "values", "lowers_to"),
    [
        (TMA_LOAD, {"dstMem": "!llvm.ptr<7>", "coordinates.count": 2}, "llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d"),
        (
            TMA_LOAD,
            {"dstMem": "!llvm.ptr<7>", "coordinates.count": 2, "group": "cta_2", "predicate": "i1"},
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.cta_group::2",
        ),
        ("nvvm.mbarrier.arrive", {}, "llvm.nvvm.mbarrier.arrive.shared"),
        ("nvvm.mbarrier.arrive", {"count": "i32"}, "llvm.nvvm.mbarrier.arrive.scope.cta.space.cta"),
        ("nvvm.tcgen05.ld", {"shape": "shape_16x256b", "res": "vector<8xi32>"}, "llvm.nvvm.tcgen05.ld.16x256b.x2"),
    ],
)
def test_the_fields_choose_the_path(op, values, lowers_to):
    model = bind(NVVM[op], shipped_record(22).dialect)
    config = model.space.config(values)
    assert (model.broken(config), model.lowers_to(config)) == (0, lowers_to)


def test_an_operand_has_the_types_of_each_releases_definition():
    def rules_and_types(release):
        model = bind(NVVM["nvvm.mbarrier.inval"], shipped_record(release).dialect)
        return [rule.name for rule in model.rules], len(model.space.field("addr").values)

    assert (rules_and_types(21), rules_and_types(22)) == ((["addr_type"], 8), ([], 2))
