"""The four NVIDIA ops on the real toolchain."""

import json
import os
import subprocess

import pytest
from msgspec.structs import replace

import formal
from formal.catalog import load_models
from formal.lang.binding import bind
from formal.records.record import Record, shipped_record

pytestmark = pytest.mark.xdist_group("four-ops")

FOUR = ["nvvm.convert.float.to.tf32", "nvvm.mma.sync", "nvvm.wgmma.mma_async", "nvgpu.mma.sync"]


@pytest.fixture(scope="module")
def fresh(release, tmp_path_factory):
    """A live check with nothing known, and the record that it leaves."""
    path = tmp_path_factory.mktemp("record") / "fresh.record"
    return formal.record(path, FOUR, formal.Selection(llvm=release)), path


@pytest.mark.parametrize(
    ("finding", "kind", "where", "releases"),
    [
        ("nvgpu.mma.sync/wrong-output/uN-as-sN", "wrong-output", "ui8", (21, 22)),
        ("nvvm.mma.sync/unchecked/b_type_pairs_with_a", "crash", "", (21, 22)),
        ("nvvm.mma.sync/verifier-crash/c_register_count", "crash", "operandC.count == 0", (22,)),
        ("nvgpu.mma.sync/verifier-crash/shape_has_three_entries", "crash", "mmaShape.length <= 2", (21, 22)),
        ("nvgpu.mma.sync/not-lowered/the-pass-leaves-the-op-in-place", "not-lowered", "bf16", (21, 22)),
        ("nvvm.wgmma.mma_async/unchecked/d_type_suits_multiplicands", "illegal-ptx", "bf16", (21, 22)),
        ("nvvm.wgmma.mma_async/illegal-ptx/Unexpected-number-of-operations", "illegal-ptx", "", (21, 22)),
        ("nvvm.mma.sync/unchecked/b1op_needs_b1", "accepted-illegal", "", (21, 22)),
        ("nvgpu.mma.sync/unchecked/shape_has_three_entries", "accepted-illegal", "mmaShape.length == 4", (21, 22)),
        ("nvvm.mma.sync/legal-rejected/invalid-shape-or-multiplicand-type-eNmN", "legal-rejected", "e4m3", (22,)),
        ("nvvm.mma.sync/unchecked/layouts_are_row_col", "crash", "", (21,)),
        ("nvvm.convert.float.to.tf32/cannot-select", "cannot-select", "rnd == rna and sat == satfinite", (21,)),
    ],
)
def test_the_search_finds_each_fault_on_the_releases_that_have_it(fresh, release, finding, kind, where, releases):
    found = [(f.kind, where in f.where) for f in fresh[0].findings if f.id.startswith(finding)]
    assert found == ([(kind, True)] if release in releases else [])


def test_each_reproducer_shows_its_fault_in_a_shell(fresh, live, tmp_path):
    for tool in ("mlir-opt", "mlir-translate", "llc", "ptxas"):
        (tmp_path / tool).symlink_to(live.tools.find(tool))
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "LLVM_DISABLE_SYMBOLIZATION": "1"}
    reproducible = [finding for finding in fresh[0].findings if finding.kind != "unreachable-intrinsic"]
    assert len(reproducible) > 20
    for finding in reproducible:
        (tmp_path / "probe.mlir").write_text(finding.reproducer.mlir)
        command = "ulimit -c 0; " + finding.reproducer.command.replace("%s", "probe.mlir")
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert finding.reproducer.output, finding.id
        assert finding.reproducer.output in done.stdout + done.stderr, finding.id


def test_every_intrinsic_is_reached_in_real_output_or_unreached(fresh, live, release):
    report, path = fresh
    for name, family in (("nvvm.mma.sync", {21: 77, 22: 144}[release]), ("nvvm.convert.float.to.tf32", 10)):
        [op] = [op for op in report.ops if op.op == name]
        assert len({*op.intrinsics.reached, *op.intrinsics.unreached}) == family
        emitted = {probe.trace.instruction for probe in Record(path).observations(name).probes if probe.trace}
        assert set(op.intrinsics.reached) == emitted - {""}


def test_every_where_is_a_condition_that_holds_of_the_reproducer(fresh, live):
    from formal.logic.evaluate import predicate

    models = {name: bind(load_models()[name], live.dialect) for name in FOUR}
    for finding in (finding for finding in fresh[0].findings if finding.reproducer):
        model = models[finding.op]
        assert predicate(model.space.fields, model.where(finding.where))(model.space.config(finding.config))


def test_a_fresh_record_gives_the_live_findings_and_so_does_the_shipped_one(fresh, release):
    report, path = fresh
    own, shipped = (formal.check(FOUR, formal.Selection(record=r), known=False) for r in (path, release))
    assert (own.findings, own.ops) == (report.findings, report.ops)
    assert [(f.id, f.kind) for f in shipped.findings] == [(f.id, f.kind) for f in report.findings]
    # The verifier of this op reads out of bounds, and which of those reads kill it is not wholly repeatable.
    counts = ([replace(op, theorems=()) for op in ops] for ops in (report.ops, shipped.ops))
    for ours, theirs in ((report.findings, shipped.findings), counts):
        assert [x for x in ours if x.op != "nvvm.mma.sync"] == [x for x in theirs if x.op != "nvvm.mma.sync"]
    assert shipped_record(release).version == report.llvm.version


def test_known_findings_pass_unless_strict(fresh, cli):
    done = cli("check", *FOUR, "--record", fresh[1], "--format", "json")
    assert done.returncode == 0
    assert {finding["known"] for finding in json.loads(done.stdout)["findings"]} == {True}
    assert cli("check", "nvgpu.mma.sync", "--record", fresh[1], "--strict").returncode == 1
    assert cli("check", "nvgpu.mma.sync", "--record", fresh[1], "--no-known").returncode == 1
