"""One set of models on many releases: known findings, novelties and `diff`."""

import json
import shutil
from pathlib import Path

import pytest
from liars import LIARS, TOOLS, toolchain

import formal
from formal.api._judge import judge
from formal.errors import UsageError
from formal.execute import verifier
from formal.generate.effort import Extent
from formal.generate.guided import Search
from formal.lang.binding import bind
from formal.logic.listing import Listing
from formal.models.nvgpu.mma import NvgpuMmaSync
from formal.records.record import SHIPPED, shipped_releases
from formal.triage.known import Known, KnownFindings
from mutants.runs import Run

TF32 = "nvvm.convert.float.to.tf32"


def test_five_releases_ship_in_under_five_megabytes():
    assert shipped_releases() == [17, 19, 20, 21, 22]
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 5_000_000


@pytest.mark.parametrize("release", shipped_releases())
def test_each_shipped_record_has_only_known_findings(release):
    report = formal.check((), formal.Selection(record=release))
    assert [finding.id for finding in report.findings if not finding.known] == []
    assert report.exit_status(ci=True) == 0
    assert report.findings


def test_a_deep_check_of_a_stock_release_has_only_known_findings(release):
    # One of this op's holes reaches further than the usual search sees.
    usual, deep = (formal.check(["nvgpu.mma.sp.sync"], formal.Selection(llvm=release), deep=d) for d in (False, True))
    assert deep.ops[0].accepted > usual.ops[0].accepted
    assert deep.exit_status() == 0


def test_a_deep_check_runs_each_illegal_neighbour_of_each_legal_configuration(live):
    subject = Run(live.release, seed=0).subject("spirv.FConvert")
    model, search = subject.model, Search(live.tools, subject.model, Extent(deep=True), lambda count: None)
    search.run()
    legal = Listing(model.space, model.legal).head(10_000, 1_000_000)
    beside = {n for config in legal for position in range(len(config)) for n in subject.neighbours(config, position)}
    assert len(beside) > 10_000
    assert set(filter(model.broken, beside)) <= search._prober.answers.keys()


def test_a_deep_check_is_refused_where_it_cannot_be_done(release, monkeypatch):
    with pytest.raises(UsageError, match="need a live toolchain"):
        formal.check([TF32], formal.Selection(record=release), deep=True)
    monkeypatch.setattr(verifier, "_MODES", [verifier.SPLIT])
    with pytest.raises(UsageError, match="needs LLVM 20 or later"):
        formal.check([TF32], formal.Selection(llvm=release), deep=True)


def test_an_op_is_found_under_its_earlier_name_or_reported_absent():
    [renamed] = formal.check(["nvvm.cvt.float.to.tf32"], formal.Selection(record=20)).ops
    assert (renamed.op, renamed.absent, renamed.evidence) == (TF32, False, "exhaustive")
    [absent] = formal.check([TF32], formal.Selection(record=17)).ops
    assert absent.absent


@pytest.mark.parametrize(
    ("finding", "kind", "has_it"),
    [
        ("nvvm.mma.sync/unchecked/layouts_are_row_col", "crash", [17, 19, 20, 21]),
        ("nvgpu.mma.sync/verifier-crash/shape_has_three_entries", "crash", [17, 19, 20, 21, 22]),
        ("nvgpu.mma.sync/unchecked/shape_has_three_entries", "accepted-illegal", [17, 19, 20, 21, 22]),
        ("nvvm.wgmma.mma_async/unchecked/d_type_suits_multiplicands", "illegal-ptx", [19, 20, 21, 22]),
    ],
)
def test_a_fault_is_known_on_just_the_releases_that_have_it(finding, kind, has_it):
    known = {n: {(e.id, e.kind) for e in KnownFindings.of_release(n).entries} for n in (*shipped_releases(), 30)}
    assert [n for n in shipped_releases() if (finding, kind) in known[n]] == has_it
    # What is open in the newest release is known in every later one; what it fixed is news if it comes back.
    assert ((finding, kind) in known[30]) == (22 in has_it)


def test_packed_bf16_registers_are_rejected_until_20():
    def rejects_bf16(release):
        findings = formal.check(["nvvm.mma.sync"], formal.Selection(record=release)).findings
        return any(f.kind == "legal-rejected" and f.config["multiplicandAPtxType"] == "bf16" for f in findings)

    assert [rejects_bf16(release) for release in (17, 19, 20)] == [True, True, False]


def test_only_the_part_of_a_finding_inside_a_known_where_is_known(recorded):
    name = "nvgpu.mma.sync/wrong-output/uN-as-sN"
    known = KnownFindings([Known(name, "nvgpu.mma.sync", "wrong-output", "matrixA.element == ui8")])
    findings = judge(bind(NvgpuMmaSync, recorded.dialect), recorded, known, Extent()).findings
    parts = {finding.known: finding.where for finding in findings if finding.id == name}
    assert parts == {True: "matrixA.element == ui8", False: "matrixA.element == ui4"}


@pytest.fixture
def future(installation, tmp_path):
    """Make a toolchain whose `.td` files are edited copies."""

    def edited(file, edit):
        scripts = {tool: f'#!/bin/sh\nexec "{installation.tool(tool)}" "$@"\n' for tool in TOOLS}
        prefix = toolchain(tmp_path, installation, **scripts)
        only_td = shutil.ignore_patterns("*.h", "*.inc", "*.def")
        for project, marker in (("mlir", "mlir/IR/OpBase.td"), ("llvm", "llvm/IR/Intrinsics.td")):
            shutil.copytree(installation.td_file(marker).parents[1], prefix / "include" / project, ignore=only_td)
        path = prefix / "include" / file
        text = path.read_text()
        assert edit(text) != text
        path.write_text(edit(text))
        return prefix

    return edited


def with_new_case(text):
    case = 'def SaturationModeSoft : I32EnumAttrCase<"SOFT", 9, "soft">;\n'
    text = text.replace("def SaturationModeNone ", case + "def SaturationModeNone ")
    return text.replace("[SaturationModeNone,", "[SaturationModeNone, SaturationModeSoft,")


def with_new_attribute(text):
    start = text.index('"convert.float.to.tf32"')
    return text[:start] + text[start:].replace("F32:$src,", "F32:$src, UnitAttr:$dither,", 1)


def with_new_intrinsic(text):
    return (
        text
        + '\nlet TargetPrefix = "nvvm" in def int_nvvm_f2tf32_dither : Intrinsic<[llvm_i32_ty], [llvm_float_ty]>;\n'
    )


@pytest.mark.parametrize(
    ("file", "edit", "novelty"),
    [
        ("mlir/Dialect/LLVMIR/NVVMOps.td", with_new_case, "the case soft of sat"),
        ("mlir/Dialect/LLVMIR/NVVMOps.td", with_new_attribute, "the attribute dither"),
        ("llvm/IR/IntrinsicsNVVM.td", with_new_intrinsic, "llvm.nvvm.f2tf32.dither"),
    ],
)
def test_what_no_model_has_seen_is_named(cli, future, file, edit, novelty):
    done = cli("check", TF32, "--llvm", future(file, edit))
    assert done.returncode == 1, done.stderr
    assert novelty in done.stdout


def test_diff_of_two_releases(cli):
    result = json.loads(cli("diff", 21, 22, "--format", "json").stdout)
    assert "nvvm.mma.sp.sync" in result["ops"]["added"]
    assert "llvm.nvvm.mma.m16n8k16.row.col.f16.f32" in result["intrinsics"]["gone"]
    assert "nvvm.mma.sync: multiplicandAPtxType=e4m3" in result["attributes"]["added"]
    assert "broken == layouts_are_row_col" in {change["where"] for change in result["newly_rejected"]}
    assert "nvvm.mma.sync/unchecked/layouts_are_row_col" in {finding["id"] for finding in result["fixed"]}
    assert any("type-eNmN" in finding["id"] for finding in result["introduced"])


def test_diff_follows_a_renamed_op_and_describes_what_is_newly_accepted():
    assert formal.diff(20, 21, [TF32]).renamed == {"nvvm.cvt.float.to.tf32": TF32}
    accepted = formal.diff(19, 20, ["nvvm.mma.sync"]).newly_accepted
    assert any("bf16" in change.where and change.count for change in accepted)


def test_diff_of_a_release_with_itself_is_empty(cli):
    assert cli("diff", 22, 22).stdout.splitlines()[-1].startswith("no change")


def test_diff_runs_a_directory(cli, installation, release, tmp_path):
    liar = LIARS["swaps-rounding-modes"].install(tmp_path, installation)
    result = formal.diff(release, liar, [TF32])
    assert [(change.where, change.count) for change in result.lowerings] == [("rnd != rna", 8)]
    assert {finding.kind for finding in result.introduced} == {"wrong-output"}
    assert result.after.source == "live"


def test_diff_refuses_what_it_cannot_find(cli):
    assert "no shipped record of LLVM 18" in cli("diff", 18, 22).stderr
    assert "Did you mean nvvm.mma.sync?" in cli("diff", 21, 22, "nvvm.mma.snyc").stderr


def test_a_record_of_the_first_format_still_opens():
    """`tests/stored` holds files as released versions wrote them. They are never made anew."""
    report = formal.check([TF32], formal.Selection(record=Path(__file__).parent / "stored" / "format-1.record"))
    [op] = report.ops
    assert (report.llvm.version, op.probed, op.accepted, len(op.intrinsics.reached)) == ("22.1.8", 28, 10, 10)
