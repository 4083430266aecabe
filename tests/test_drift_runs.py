"""Whole checks of toolchains that report a version above 22: imitations of upstream's changes, and older releases."""

import drifted
import pytest
from components import newest_ptxas
from msgspec.structs import replace

import formal
from formal.toolchain import locate

TF32 = "nvvm.convert.float.to.tf32"
# Parts of the drift that each imitation must list. One with none changes only how things are written.
DRIFT = {
    "llvm-23-table": ["llvm.nvvm.bf16x2.to.e4m3x2.rn.satfinite is new"],
    "trailing-parameter": ["llvm.nvvm.ff2f16x2.rn has gone from (f32, f32)", "llvm.nvvm.ff.to.e4m3x2.rz is new"],
    "new-enum-cases": ["gained the case sat", "gained the case s8.s4"],
    "renamed-operand": ["gained the optional attribute relu", "is now called src"],
    "new-optional-arguments": ["attribute sat", "attribute relu", "gained the optional operand scaleFactor"],
    "new-block-scale": ["mxf4nvf4.scale.4x.f32.e2m1.e2m1.f32.ue8m0 is new"],
    "angle-brackets": [],
    "split-files": [],
    "any-attr-of": ["the attribute aux of rocdl.global.load.lds is now optional"],
    "sm-107": ["the target sm_107a is new"],
    "only-sm-107": ["nvvm.tcgen05.commit.restricted is new"],
    "param-func": [],
    "arch-option": [],
    "new-op": ["nvvm.lane.number is new"],
    "renamed-intrinsic": ["llvm.nvvm.f2tf32.rna is now called llvm.nvvm.f2tf32.rnaway"],
    "lost-case": ["has lost the case rna"],
    "unreadable-intrinsic": ["llvm.nvvm.f2tf32.rna cannot be read"],
}


def check(directory, installation, name, ptxas=None, **options):
    prefix = drifted.toolchain(directory, installation, name, **options)
    if ptxas:
        (prefix / "bin/ptxas").symlink_to(ptxas)
    return formal.check(drifted.IMITATIONS[name].ops, formal.Selection(llvm=prefix))


def new(report):
    return [finding for finding in report.findings if not finding.known]


def test_every_change_since_22_has_a_test():
    assert drifted.SINCE_22.keys() <= DRIFT.keys()


@pytest.mark.parametrize("name", DRIFT)
@pytest.mark.llvm_22
def test_an_ordinary_change_is_drift_and_no_finding(name, installation, tmp_path):
    report = check(tmp_path, installation, name)
    assert (new(report), report.fixed, report.exit_status()) == ([], (), 0)
    assert [part for part in DRIFT[name] if not any(part in drift.what for drift in report.drift)] == []
    assert all(op.accepted and not op.unchecked for op in report.ops if "@drift" not in op.model)
    if name == "only-sm-107":
        # The installed ptxas does not know its modifier.
        assert "ptxas is too old" in report.skipped[0] and report.exit_status(ci=True) == 2
    else:
        # Known findings fail --strict too, so they are taken out to see what the drift does.
        assert replace(report, findings=()).exit_status(strict=True) == (1 if DRIFT[name] else 0)


@pytest.mark.llvm_22
def test_a_new_target_is_tried_once_ptxas_knows_it(installation, tmp_path):
    report = check(tmp_path, installation, "sm-107", newest_ptxas())
    assert (new(report), report.exit_status(ci=True)) == ([], 0)
    # LLVM 22's check of `tcgen05.commit` has never heard of it.
    assert any(drift.what.startswith("on the new target sm_107a, the target check refuses") for drift in report.drift)


@pytest.mark.llvm_22
def test_an_instruction_that_only_a_new_target_has_is_assembled_for_it(installation, tmp_path):
    report = check(tmp_path, installation, "only-sm-107", newest_ptxas())
    [missing_check] = report.findings
    assert missing_check.lacks_target_check and missing_check.expected.endswith("it needs sm_107a with PTX 9.4")
    assert report.skipped == []


@pytest.mark.llvm_22
def test_a_loss_within_one_release_is_a_regression(installation, tmp_path):
    report = check(tmp_path, installation, "lost-case", version="22.1.9")
    assert ([finding.theorem for finding in new(report)], report.drift) == (["no-regression"], ())


def test_an_op_that_cannot_be_read_is_no_verdict_on_it(installation, tmp_path):
    report = check(tmp_path, installation, "unreadable-op")
    assert report.exit_status() == 2 and "NVVM_ConvertFloatToTF32Op" in report.undecided[0]


@pytest.mark.parametrize("release", [20, 21])
def test_an_older_release_that_reports_a_newer_version_gets_a_verdict(release, tmp_path):
    ops = [TF32, "nvvm.stmatrix", "nvvm.convert.f32x2.to.f4x2", "nvvm.elect.sync", "rocdl.ballot"]
    report = formal.check(ops, formal.Selection(llvm=drifted.toolchain(tmp_path, locate.release(release))))
    assert report.undecided == [] and any("f32x2.to.f4x2 is gone" in drift.what for drift in report.drift)
    assert "inconsistent-model" not in {finding.kind for finding in report.findings}


@pytest.mark.llvm_22
def test_the_part_that_is_new_to_a_model_has_the_known_faults_of_its_op(installation, tmp_path):
    report = check(tmp_path, installation, "new-attribute")
    assert f"{TF32}@drift/target/unchecked" in {finding.id for finding in report.findings}
    assert (new(report), report.fixed, report.exit_status()) == ([], (), 0)
    assert replace(report, findings=()).exit_status(strict=True) == 1


def test_a_fault_of_its_own_in_that_part_is_new(installation, tmp_path):
    report = check(tmp_path, installation, "required-attribute")
    assert [finding.id for finding in new(report)] == [f"{TF32}@drift/lost/lanes"]
