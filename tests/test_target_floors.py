"""`target-floors` and `--target`, against the real tools."""

import subprocess

import pytest
from liars import Liar, toolchain

import formal
from formal.backends.nvptx.targets import Targets, has
from formal.facts import Target

TF32 = "nvvm.convert.float.to.tf32"
MODEL = """
from formal.lang import choose, sm, target
from formal.models.nvvm.convert_tf32 import FloatToTf32

class Moved(FloatToTf32):
    @target
    def minimum_target(self):
        return choose((self.rnd == "{rnd}") & ~self.saturates, {minimum}, FloatToTf32.minimum_target(self))
"""


def check(op, llvm, **options):
    return formal.check([op], formal.Selection(llvm=llvm), known=False, **options)


def by_group(report):
    return {f.id.rpartition("/")[2]: f for f in report.findings if f.theorem == "target-floors"}


def replay(finding, installation, tmp_path):
    (tmp_path / "probe.mlir").write_text(finding.reproducer.mlir)
    tools = installation.tool("mlir-opt").resolve().parent
    command = f"PATH={tools}:$PATH; {finding.reproducer.command.replace('%s', 'probe.mlir')}"
    return subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, timeout=120)


def moved(tmp_path, rnd, minimum):
    (tmp_path / "moved.py").write_text(MODEL.format(rnd=rnd, minimum=minimum))
    return {"models": [tmp_path / "moved.py"], "within": f"rnd == {rnd} and sat == none"}


@pytest.fixture(scope="module")
def record(tmp_path_factory, release):
    path = tmp_path_factory.mktemp("targets") / "tf32.record"
    return path, formal.record(path, [TF32], formal.Selection(llvm=release))


def test_the_shipped_minimums_are_right_and_only_a_check_is_missing(record, installation, tmp_path):
    found = by_group(record[1])
    assert list(found) == ["unchecked"]
    assert found["unchecked"].kind == "cannot-select"
    assert "#nvvm.target" in found["unchecked"].reproducer.mlir
    assert found["unchecked"].reproducer.output in replay(found["unchecked"], installation, tmp_path).stderr


def test_a_record_holds_the_trials(record):
    assert formal.check([TF32], formal.Selection(record=record[0]), known=False).findings == record[1].findings


@pytest.mark.parametrize("minimum", ['sm(86, ptx="7.1")', 'sm(80, ptx="7.1")'])
def test_a_minimum_that_is_too_high_is_refuted(release, tmp_path, minimum):
    finding = by_group(check(TF32, release, **moved(tmp_path, "rna", minimum)))["floor-too-high"]
    assert finding.kind == "accepted-illegal"
    assert finding.got.startswith("for sm_80 ")


def test_a_minimum_that_is_too_low_is_the_models_fault_and_not_llvms(release, tmp_path):
    report = check(TF32, release, **moved(tmp_path, "rz", 'sm(89, ptx="7.8")'))
    assert [(f.kind, f.id) for f in report.findings] == [("inconsistent-model", f"{TF32}/target/floor-too-low")]
    assert "sm_90" in report.findings[0].got


def test_a_failure_at_a_right_minimum_is_reported_once():
    found = [f for f in check(TF32, 21).findings if not f.lacks_target_check]
    assert [(f.kind, f.where) for f in found] == [("cannot-select", "rnd == rna and sat == satfinite")]
    assert "-mcpu=sm_80 -mattr=+ptx81" in found[0].reproducer.command


def test_an_llc_that_selects_too_early_is_caught(installation, tmp_path):
    script = f"""#!/bin/bash
[[ $* == *sm_89* ]] || exec {installation.tool("llc")} "$@"
{installation.tool("llc")} "${{@/sm_89/sm_90}}" | sed s/sm_90/sm_89/
"""
    report = check(TF32, toolchain(tmp_path, installation, llc=script), within="rnd == rz and sat == none")
    assert by_group(report)["selected-too-early"].kind == "illegal-ptx"


def test_an_op_with_no_model_gets_its_minimum_from_the_tools(release, installation, tmp_path):
    finding = by_group(check("nvvm.mbarrier.inval", release))["unchecked"]
    assert (finding.kind, finding.expected) == ("cannot-select", "an error: it needs sm_80 with PTX 7.0")
    assert 'chip = "sm_75"' in finding.reproducer.mlir
    assert finding.reproducer.output in replay(finding, installation, tmp_path).stderr
    assert check("nvvm.mbarrier.inval", release, target="sm_75").ops[0].beyond_target


def test_a_right_check_holds_even_where_its_error_exits_0():
    [op] = check("nvvm.wgmma.fence.aligned", 21).ops
    assert {t.name: t.status for t in op.theorems}["target-floors"] == "held"


@pytest.mark.parametrize(
    ("chip", "taken_for", "group"), [("sm_90a", "sm_90a0", "check-too-strict"), ("sm_90", "sm_90a", "check-too-lax")]
)
def test_a_wrong_check_is_caught(installation, tmp_path, chip, taken_for, group):
    op = "nvvm.wgmma.fence.aligned"
    edit = f"text.replace('chip = \"{chip}\"', 'chip = \"{taken_for}\"')"
    assert group in by_group(check(op, Liar("mlir-translate", op, (), before=edit).install(tmp_path, installation)))


def test_target_restricts_enumerate_and_explain():
    record = formal.Selection(record=22)
    assert formal.enumerate_legal(TF32, record, target="sm_89").count() == 2
    assert formal.explain(TF32, {"rnd": "rn"}, record, target="sm_90").broken == ()
    assert [rule.name for rule in formal.explain(TF32, {"rnd": "rn"}, record, target="sm_89").broken] == [
        "target_has_it"
    ]


def test_missing_checks_come_together_and_last():
    report = check(TF32, 21)
    assert [finding.lacks_target_check for finding in report.findings] == [False, True]
    heading, _, line = formal.render(report).split("\n\n")[-2].splitlines()
    assert heading == "no target check  1 op"
    assert "needs sm_80+ptx70, accepted for sm_75+ptx70" in line


@pytest.mark.parametrize(("target", "reached"), [("sm_80+ptx70", 1), ("sm_89", 2), ("sm_90a", 6), ("sm_120", 10)])
def test_target_restricts_a_record(record, target, reached):
    [op] = formal.check([TF32], formal.Selection(record=record[0]), target=target).ops
    assert len(op.intrinsics.reached) + len(op.intrinsics.unreached) == reached
    assert {t.name: t.status for t in op.theorems}["covers-table"] == "proved"


def test_target_restricts_a_live_search(release):
    [op] = check(TF32, release, target="sm_80+ptx70").ops
    assert op.intrinsics.reached == ("llvm.nvvm.f2tf32.rna",)


def test_a_target_that_lacks_every_chosen_op_is_no_verdict(record):
    report = formal.check([TF32], formal.Selection(record=record[0]), target="sm_75")
    assert report.ops[0].beyond_target
    assert report.exit_status() == 2 and "the target does not have it" in report.undecided[0]


@pytest.mark.parametrize(("text", "says"), [("sm90a", "Did you mean sm_90a"), ("sm_90a+ptx70", "8.0"), ("", "sm_90a")])
def test_a_wrong_target_is_refused(cli, text, says):
    done = cli("check", TF32, "--record", 22, "--target", text)
    assert done.returncode == 2
    assert says in done.stderr


def test_the_next_gpu_down_lacks_what_a_target_has(live):
    targets = Targets.of(live.tools)
    minimums = [Target(chip, targets.newest_version) for chip in targets.assembled]
    assert targets.older_gpu(Target("sm_90a", 80)) == Target("sm_90", 80)
    for minimum in minimums[1:]:
        below = targets.older_gpu(minimum)
        assert has(minimum, minimum) and has(minimum, below) and not has(below, minimum)


@pytest.mark.parametrize(
    ("target", "minimum", "expected"),
    [
        ("sm_100a", "sm_90a", False),
        ("sm_100a", "sm_90", True),
        ("sm_103a", "sm_100f", True),
        ("sm_103", "sm_100f", False),
        ("sm_120f", "sm_100f", False),
    ],
)
def test_specific_instructions_stay_with_their_gpu_or_family(target, minimum, expected):
    assert has(Target(target), Target(minimum, 88)) == expected
