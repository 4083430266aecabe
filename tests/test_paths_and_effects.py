"""A broken tool is caught on each lowering path, and in what it says of an op's effects."""

import pytest
from liars import Liar

import formal

INIT, ARRIVE = "nvvm.mbarrier.init", "nvvm.barrier.arrive"
WRONG = ("wrong-output",)


def only_with(flag, edit):
    return f"{edit} if {flag!r} in sys.argv else text"


LIES = {
    "wrong-output/operands": Liar("mlir-opt", ARRIVE, WRONG, after="text.replace('arrive $0, $1', 'arrive $1, $0')"),
    "wrong-output/arrive-as-sync": Liar("mlir-opt", ARRIVE, WRONG, after="text.replace('bar.arrive', 'bar.sync')"),
    "wrong-output/bra-as-mbarrier": Liar(
        "llc", "nvvm.mbarrier.try_wait.parity", WRONG, after=r"re.sub(r'.*bra\.uni.*', '', text)"
    ),
    "wrong-output/operands:range": Liar(
        "mlir-translate",
        "nvvm.read.ptx.sreg.tid.x",
        WRONG,
        after="text.replace('call range(i32 0, 32)', 'call range(i32 0, 31)')",
    ),
    "wrong-output/operands:default": Liar(
        "mlir-translate", "nvvm.elect.sync", WRONG, after="text.replace('elect.sync(i32 -1)', 'elect.sync(i32 1)')"
    ),
    "operands-correct/descriptor": Liar(
        "mlir-translate", "nvvm.tcgen05.mma_smem_desc", WRONG, after="text.replace('ret i64 -', 'ret i64 ')"
    ),
    "effects/call-not-convergent": Liar(
        "mlir-translate", "nvvm.barrier0", WRONG, after="text.replace('convergent ', '')"
    ),
    "effects/pure": Liar("mlir-translate", "nvvm.prmt", WRONG, after="text.replace('memory(none)', 'memory(read)')"),
    "effects/canonicalized-changed": Liar(
        "mlir-opt", "nvvm.cluster.arrive", WRONG, before=only_with("--cse", "text.replace('<{aligned}>', '<{}>')")
    ),
    "illegal-spirv/deduced": Liar(
        "mlir-opt",
        "spirv.FNegate",
        ("illegal-spirv",),
        after=only_with("--spirv-update-vce", "text.replace('Float64, ', '').replace(', Float64', '')"),
        within="result.element == f64",
    ),
}


def new_findings(liar, prefix):
    report = formal.check([liar.op], formal.Selection(llvm=prefix), within=liar.within)
    return [finding for finding in report.findings if not finding.known]


@pytest.mark.parametrize("group", LIES)
@pytest.mark.llvm_22
def test_a_broken_tool_is_caught(group, installation, tmp_path):
    liar = LIES[group]
    found = new_findings(liar, liar.install(tmp_path, installation))
    assert {f.kind for f in found if f.id.startswith(f"{liar.op}/{group.partition(':')[0]}")} == set(liar.kinds), found


@pytest.mark.llvm_22
def test_an_attribute_that_only_inline_ptx_loses_is_lost(release, without_models):
    op = "nvvm.cp.async.bulk.tensor.shared.cluster.global"
    without_models(op)
    within = "coordinates.count == 1 and im2colOffsets.count == 0 and mode == tile and isCTAOnly == false"
    report = formal.check([op], formal.Selection(llvm=release), known=False, within=within, exhaustive=True)
    assert [finding.id for finding in report.findings if "/lost/" in finding.id] == [f"{op}/lost/group"]


def test_what_fails_on_its_minimum_target_is_still_held_to_the_map(installation, tmp_path):
    # llc selects no prefetch below sm_90, which is known.
    liar = Liar("llc", "nvvm.prefetch", WRONG, after="text.replace('prefetch.local.L1', 'prefetch.local.L2')")
    assert "wrong-output" in {f.kind for f in new_findings(liar, liar.install(tmp_path, installation))}


def test_translation_alone_may_refuse_an_op_but_not_lose_its_predicate():
    findings = formal.check([INIT, ARRIVE], formal.Selection(record=22)).findings
    [lost] = [finding for finding in findings if "unconverted" in finding.id]
    assert (lost.op, lost.got, lost.reproducer.command) == (INIT, "addr, count", "mlir-translate --mlir-to-llvmir %s")
