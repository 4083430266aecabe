"""`explain --target`: the verdict is the model's, and what the toolchain does is seen on that target."""

import pytest

import formal

OP, VALUES, CVT = "nvvm.convert.f32x2.to.f4x2", {"dstTy": "f4E2M1FN"}, "cvt.rn.satfinite.e2m1x2.f32"
TF32 = "nvvm.convert.float.to.tf32"
RECORD = formal.Selection(record=22)


@pytest.mark.parametrize(
    ("target", "verdict"),
    [("sm_120a", "legal"), ("sm_103f", "legal"), ("sm_120", "illegal"), ("sm_90a", "illegal")],
)
@pytest.mark.llvm_22
def test_the_model_and_the_toolchain_agree_on_each_target(release, target, verdict):
    live = formal.explain(OP, VALUES, formal.Selection(llvm=release), target=target)
    assert live.verdict == formal.explain(OP, VALUES, RECORD, target=target).verdict == verdict
    assert [rule.name for rule in live.broken] == ["target_has_it"] * (verdict == "illegal")
    assert (CVT in live.observed.assembly, live.observed.skipped) == (verdict == "legal", "")
    assert (live.observed.failure is None) == (verdict == "legal")


def test_a_record_does_not_pass_off_another_targets_assembly():
    own, other = (formal.explain(OP, VALUES, RECORD, target=target).observed for target in ("sm_100a", "sm_120a"))
    assert CVT in own.assembly and not own.skipped
    assert other.assembly == () and "compiled it for sm_100a+ptx86" in other.skipped


def test_a_ptx_version_that_is_too_old_is_illegal_and_not_selected(release):
    explained = formal.explain(
        TF32, {"rnd": "rna", "sat": "satfinite"}, formal.Selection(release), target="sm_80+ptx70"
    )
    assert explained.verdict == "illegal" and explained.observed.failure


def test_a_target_that_llc_lacks_is_a_skipped_stage():
    explained = formal.explain(TF32, {"rnd": "rn"}, formal.Selection(llvm=20), target="sm_121a")
    assert (explained.verdict, explained.observed.instruction) == ("legal", "llvm.nvvm.f2tf32.rn")
    assert explained.observed.skipped.startswith("llc lacks sm_121a")


def test_a_model_with_no_target_method_gives_no_verdict(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "from formal.models.nvvm import convert_tf32\nclass Own(convert_tf32.FloatToTf32):\n    minimum_target = None\n"
    )
    arguments = "explain", TF32, "rnd=rn", "--record", 22, "--models", tmp_path
    assert cli(*arguments).returncode == 0
    done = cli(*arguments, "--target", "sm_50")
    assert done.returncode == 2 and "no @target method" in done.stderr
