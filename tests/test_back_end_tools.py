"""Whole checks with a newer or an older `ptxas`, and with an `llc` that was built without a back end."""

import pytest
from components import newest_ptxas
from liars import toolchain

import formal
from formal.backends.nvptx.ptxas import cuda_tool

TF32, F4 = "nvvm.convert.float.to.tf32", "nvvm.convert.f32x2.to.f4x2"


def assert_skips(report, reason):
    assert [finding.id for finding in report.findings if not finding.known] == []
    assert all(op.accepted and any(reason in skipped for skipped in op.skipped) for op in report.ops), report.ops
    assert (report.exit_status(), report.exit_status(ci=True), report.fixed) == (0, 2, ())


@pytest.mark.llvm_22
def test_the_newest_ptxas_changes_no_verdict(installation, tmp_path):
    prefix = toolchain(tmp_path, installation)
    (prefix / "bin/ptxas").symlink_to(newest_ptxas())
    ops = [TF32, F4, "nvvm.tcgen05.commit", "nvvm.tcgen05.mma.block_scale", "nvvm.mma.block_scale"]
    report = formal.check(ops, formal.Selection(llvm=prefix))
    assert [finding.id for finding in report.findings if not finding.known] == []
    assert (report.exit_status(ci=True), report.drift, report.fixed) == (0, (), ())


@pytest.mark.parametrize("op", [F4, "nvvm.tcgen05.wait"])
@pytest.mark.llvm_22
def test_a_ptxas_that_is_too_old_for_an_op_is_a_skipped_stage(installation, tmp_path, op):
    script = f"""#!/bin/bash
text=$(cat)
if [[ $* == *_1[0-9][0-9]* || $text =~ \\.version\\ (8\\.[6-9]|9) ]]; then
    echo "ptxas -, line 1; fatal   : Unsupported .version; current version is '8.5'" >&2; exit 255
fi
exec '{cuda_tool("ptxas", installation)}' "$@" <<< "$text"
"""
    report = formal.check([op], formal.Selection(llvm=toolchain(tmp_path, installation, ptxas=script)))
    assert_skips(report, "ptxas is too old for sm_100a")


def test_each_ptx_version_is_compiled_and_not_relabelled(installation, tmp_path):
    """This `llc` marks its output with the version that it was asked for, and this `ptxas` compares the two."""
    llc = f"""#!/bin/bash
set -o pipefail
[[ $* =~ \\+ptx([0-9])([0-9]) ]] && mark="s|^\\tret;|\\tret; // for ${{BASH_REMATCH[1]}}.${{BASH_REMATCH[2]}}|"
'{installation.tool("llc")}' "$@" | sed "$mark"
"""
    ptxas = f"""#!/bin/bash
text=$(cat)
[[ $text =~ \\.version\\ ([0-9.]+).*ld\\.param.*//\\ for\\ ([0-9.]+) ]] &&
    echo "${{BASH_REMATCH[@]:1}}" >> '{tmp_path}/log'
exec '{cuda_tool("ptxas", installation)}' "$@" <<< "$text"
"""
    prefix = toolchain(tmp_path, installation, llc=llc, ptxas=ptxas)
    assert formal.check([TF32], formal.Selection(llvm=prefix)).exit_status(ci=True) == 0
    pairs = {tuple(line.split()) for line in (tmp_path / "log").read_text().splitlines()}
    assert {("7.0", "7.0"), ("7.8", "7.8"), ("8.6", "8.6")} <= pairs
    assert all(header == compiled for header, compiled in pairs)


@pytest.mark.parametrize(
    ("back_end", "triple", "ops"),
    [
        ("NVPTX", "nvptx64", [TF32, "nvgpu.ldmatrix", "nvvm.redux.sync"]),
        ("AMDGPU", "amdgcn", ["rocdl.ballot", "amdgpu.swizzle_bitmode"]),
    ],
)
def test_a_build_without_a_back_end_skips_its_stages(installation, tmp_path, back_end, triple, ops):
    script = f'#!/bin/bash\nexec "{installation.tool("llc")}" "${{@/{triple}/absent}}"\n'
    report = formal.check(ops, formal.Selection(llvm=toolchain(tmp_path, installation, llc=script)))
    assert_skips(report, f"built without {back_end}")


@pytest.mark.parametrize("op", ["nvvm.tcgen05.mma.block_scale", "nvvm.tcgen05.mma.sp.block_scale"])
@pytest.mark.llvm_22
def test_a_default_that_ptxas_fills_in_neither_makes_nor_hides_a_finding(release, op):
    """13.0 reads `.block32` into code that lacks it, and then asks for PTX 8.8. That is no fault of LLVM's."""
    report = formal.check([op], formal.Selection(llvm=release), known=False)
    found = {f.id.rpartition("/")[2]: f for f in report.findings if f.theorem == "target-floors"}
    assert found.keys() - {"selected-too-early"} == {"check-too-strict", "unchecked"}
    assert all(f.config["blockScale"] == "block32" for f in found.values() if ".block32" in f.got)
    assert found["unchecked"].config["blockScale"] == "block32"
