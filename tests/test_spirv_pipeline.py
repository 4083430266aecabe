"""The SPIR-V ops on real toolchains, on their records, and on tools that lie."""

import os
import subprocess
import sys
from functools import cache

import pytest
from liars import toolchain

import formal
from formal.backends.spirv import pipeline as spirv

pytestmark = pytest.mark.xdist_group("spirv")

LOAD, MUL_ADD = "spirv.KHR.CooperativeMatrixLoad", "spirv.KHR.CooperativeMatrixMulAdd"
COMPUTE, LENGTH = "gpu.subgroup_mma_compute@gpu-spirv", "spirv.KHR.CooperativeMatrixLength"
OPS = [LOAD, MUL_ADD, LENGTH, COMPUTE, "spirv.MatrixTimesScalar", "spirv.FRem"]
SINCE_19 = (19, 20, 21, 22)
# The start of a finding's id, its kind, a part of its `where`, and the releases that have it.
FAULTS = [
    (f"{LOAD}/unchecked/alignment_follows_a_mask", "wrong-output", "", (21, 22)),
    (f"{COMPUTE}/wrong-output/operands", "wrong-output", "si8", SINCE_19),
    (f"{LOAD}/unchecked/make_visible_has_a_scope", "illegal-spirv", "", SINCE_19),
    (f"{LENGTH}/unchecked/component_is_a_number", "illegal-spirv", "", (17, *SINCE_19)),
    (f"{MUL_ADD}/legal-rejected/failed-to-verify", "legal-rejected", "c.element != result.element", SINCE_19),
    ("spirv.MatrixTimesScalar/legal-rejected", "legal-rejected", "KHR", (17,)),
    ("spirv.FRem/unchecked/matrices_have_no_remainder", "illegal-spirv", "", (19, 20)),
]
SMALL_LOAD = (
    "result.element == f32 and result.scope == Subgroup and pointer.pointee == f32 and stride == i32"
    " and result.rows == 16 and result.columns == 16 and result.use == MatrixA"
)


@pytest.fixture(scope="module")
def fresh(release):
    return formal.check(OPS, formal.Selection(llvm=release), known=False)


@cache
def from_record(release):
    return formal.check(OPS, formal.Selection(record=release), known=False)


def shows(report, finding, kind, where):
    return any(f.id.startswith(finding) and f.kind == kind and where in f.where for f in report.findings)


@pytest.mark.parametrize(("finding", "kind", "where", "releases"), FAULTS)
def test_the_search_finds_each_fault_where_it_is(fresh, release, finding, kind, where, releases):
    assert shows(fresh, finding, kind, where) == (release in releases)
    assert tuple(r for r in (17, *SINCE_19) if shows(from_record(r), finding, kind, where)) == releases


def test_every_proved_theorem_holds_and_no_stage_is_skipped(fresh):
    statuses = {(t.name, t.status) for op in fresh.ops for t in op.theorems}
    assert {("refines", "proved"), ("rules-independent", "proved")} <= statuses
    assert not [finding.id for finding in fresh.findings if finding.kind == "inconsistent-model"]
    assert not [op.skipped for op in fresh.ops if op.skipped]


def test_each_reproducer_shows_its_fault_in_a_shell(fresh, live, tmp_path):
    for tool in ("mlir-opt", "mlir-translate", "spirv-val", "spirv-dis"):
        (tmp_path / tool).symlink_to(live.tools.find(tool))
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert len(fresh.findings) > 10
    for finding in fresh.findings:
        (tmp_path / "probe.mlir").write_text(finding.reproducer.mlir)
        command = ["bash", "-c", finding.reproducer.command.replace("%s", "probe.mlir")]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert finding.reproducer.output, finding.id
        assert finding.reproducer.output in done.stdout + done.stderr, finding.id


# Edits the text that is serialized, and edits what is deserialized the other way, so that a round trip looks right.
LYING_SERIALIZER = """#!{python} -SE
import subprocess, sys
one, other = {one!r}, {other!r}
def swapped(text):
    return other.join(part.replace(other, one) for part in text.split(one))
given = sys.stdin.buffer.read()
serializes = "--serialize-spirv" in sys.argv
done = subprocess.run([{real!r}, *sys.argv[1:]], input=swapped(given) if serializes else given, stdout=subprocess.PIPE)
sys.stdout.buffer.write(swapped(done.stdout) if {covers_up} and not serializes else done.stdout)
sys.exit(done.returncode)
"""


@pytest.mark.parametrize(
    ("op", "within", "one", "other", "covers_up", "theorem", "summary"),
    [
        (
            "spirv.FSub",
            None,
            b'"spirv.FSub"',
            b'"spirv.FAdd"',
            True,
            "lowering-faithful",
            "OpFSub is lowered as OpFAdd",
        ),
        ("spirv.FDiv", None, b"%operand1, %operand2", b"%operand2, %operand1", True, "lowering-faithful", "operands"),
        ("spirv.FNegate", None, b"MatrixA>", b"MatrixB>", True, "lowering-faithful", "in place of result"),
        (LOAD, SMALL_LOAD, b"RowMajor", b"ColumnMajor", True, "lowering-faithful", "operands"),
        (LOAD, SMALL_LOAD, b"Volatile", b"Nontemporal", True, "lowering-faithful", "operands"),
        # Only reading it back shows a change in the type of a parameter.
        (LOAD, SMALL_LOAD, b", StorageBuffer>", b", Uniform>", False, "verifier-sound", "reads back"),
    ],
)
def test_a_lying_serializer_is_caught(installation, tmp_path, op, within, one, other, covers_up, theorem, summary):
    real = str(installation.tool("mlir-translate"))
    script = LYING_SERIALIZER.format(python=sys.executable, real=real, one=one, other=other, covers_up=covers_up)
    report = formal.check(
        [op], formal.Selection(toolchain(tmp_path, installation, mlir_translate=script)), within=within
    )
    caught = [f for f in report.findings if f.kind == "wrong-output" and not f.known and "broken" not in f.where]
    assert any(f.theorem == theorem and summary in f.summary for f in caught), report.findings


def test_a_lowering_that_exchanges_the_layouts_is_caught(installation, tmp_path):
    script = f'#!/bin/bash\nset -o pipefail\n"{installation.tool("mlir-opt")}" "$@" | sed s/ColumnMajor/RowMajor/\n'
    llvm = formal.Selection(toolchain(tmp_path, installation, mlir_opt=script))
    within = 'memref == "memref<32x32xf16>" and leadDimension == 32'
    report = formal.check(["gpu.subgroup_mma_load_matrix@gpu-spirv"], llvm, within=within, known=False)
    assert [f.where for f in report.findings if f.kind == "wrong-output"] == ["transpose == true"]


@pytest.mark.parametrize("tool", ["mlir-translate", "spirv-val"])
@pytest.mark.parametrize("script", ["exit 0", "echo 'error: lorem' >&2; exit 1", "kill -SEGV $$"])
def test_a_broken_tool_is_no_verdict(installation, tmp_path, tool, script):
    llvm = formal.Selection(toolchain(tmp_path, installation, **{tool: f"#!/bin/sh\n{script}\n"}))
    with pytest.raises(formal.FormalError, match=f"{tool} does not work"):
        formal.check(["spirv.FNegate"], llvm)


def test_a_validator_that_is_too_old_is_skipped(installation, live, tmp_path):
    script = f'#!/bin/sh\n[ "$1" = - ] && exec "{live.tools.find("spirv-val")}" -\necho "error: no file" >&2; exit 1\n'
    report = formal.check(["spirv.FNegate"], formal.Selection(toolchain(tmp_path, installation, spirv_val=script)))
    assert "spirv-val is too old" in "".join(report.ops[0].skipped)
    assert not [finding for finding in report.findings if finding.kind == "illegal-spirv"]


@pytest.mark.parametrize("dropped", ["Float64", "CooperativeMatrixKHR"])
@pytest.mark.llvm_22
def test_a_capability_that_the_wrapper_lacks_is_no_finding(release, monkeypatch, dropped):
    monkeypatch.setattr(spirv, "_NEEDS", {key: need for key, need in spirv._NEEDS.items() if dropped not in need[0]})
    report = formal.check(["spirv.FNegate"], formal.Selection(llvm=release), known=False)
    assert "lacks a capability" in "".join(report.ops[0].skipped)
    assert not [finding for finding in report.findings if finding.kind == "illegal-spirv"]


def test_a_lowering_that_breaks_a_rule_of_the_lower_op_does_not_refine_it(tmp_path):
    (tmp_path / "careless.py").write_text(
        "from formal.models.gpu import spirv_arithmetic\n"
        "class Careless(spirv_arithmetic.Elementwise):\n"
        "    divu_takes_no_signed_type = None\n"
    )
    report = formal.prove(["gpu.subgroup_mma_elementwise@gpu-spirv"], formal.Selection(record=22), models=[tmp_path])
    [finding] = report.findings
    assert finding.id.endswith("/refines/components_are_unsigned")
    assert (finding.config["opType"], finding.config["args.element"]) == ("divu", "si8")
