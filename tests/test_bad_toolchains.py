"""Choosing a toolchain, and every way in which one can be missing or broken."""

import json
import zipfile

import pytest
from liars import TOOLS, toolchain

from formal.records.record import SHIPPED

TF32 = "nvvm.convert.float.to.tf32"
MISBEHAVIOURS = {
    "hangs": "exec sleep 600",
    "prints-rubbish": "echo 'lorem \x1b[2J ipsum'; echo dolor >&2",
    "fails-with-rubbish": "echo lorem >&2; exit 1",
    "is-silent": "exit 0",
    "always-crashes": "kill -SEGV $$",
}


def refused(done, *words):
    assert done.returncode == 2, done.stdout
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize("misbehaviour", MISBEHAVIOURS)
@pytest.mark.parametrize("tool", [*TOOLS, "ptxas"])
def test_a_broken_tool_is_no_verdict(cli, installation, live, tmp_path, tool, misbehaviour):
    # The tool still introduces itself, so that it has to be caught at its work.
    greets = f'case "$*" in *--version*|*-mattr=help*) exec "{live.tools.find(tool)}" "$@";; esac'
    prefix = toolchain(tmp_path, installation, **{tool: f"#!/bin/sh\n{greets}\n{MISBEHAVIOURS[misbehaviour]}\n"})
    timeout = 3 if misbehaviour == "hangs" else 60
    op = "amdgpu.sched_barrier" if tool == "llvm-mc" else TF32
    refused(cli("check", op, "--llvm", prefix, "--timeout", timeout), f"{tool} does not work")


def test_wrong_paths_and_names(cli, tmp_path):
    refused(cli("check", "--llvm", tmp_path / "nowhere"), "no such directory")
    refused(cli("check", "--llvm", tmp_path), "no mlir-opt")
    refused(cli("check", "nvvm.mma.snyc", "--record", 22), "Did you mean nvvm.mma.sync?")
    refused(cli("check", "--record", 3), "no shipped record of LLVM 3")
    refused(cli("check", "--record", tmp_path / "missing"), "cannot read")
    refused(cli("check", "--record", 22, "--llvm", 22), "choose one")
    refused(cli("check", TF32, "--record", 22, "--exhaustive"), "live toolchain")


def test_a_space_too_large_to_exhaust_is_refused(cli, release):
    refused(cli("check", "nvvm.mma.sync", "--llvm", release, "--exhaustive"), "limit of --exhaustive")


def wrappers(installation):
    return {tool: f'#!/bin/sh\nexec "{installation.tool(tool)}" "$@"\n' for tool in TOOLS}


def test_a_toolchain_without_td_files(cli, installation, tmp_path):
    refused(cli("check", TF32, "--llvm", toolchain(tmp_path, installation, **wrappers(installation))), "no .td files")


def test_a_build_tree_has_its_td_files_in_its_source_tree(cli, installation, tmp_path):
    build = toolchain(tmp_path / "ü build", installation, **wrappers(installation))
    for project, marker in (("mlir", "mlir/IR/OpBase.td"), ("llvm", "llvm/IR/Intrinsics.td")):
        (tmp_path / "ü source" / project / "include").mkdir(parents=True)
        (tmp_path / "ü source" / project / "include" / project).symlink_to(installation.td_file(marker).parents[1])
    (build / "CMakeCache.txt").write_text(f"CMAKE_HOME_DIRECTORY:INTERNAL={tmp_path}/ü source/llvm\n")
    for directory in (build, build / "bin"):
        done = cli("check", TF32, "--llvm", directory)
        assert done.returncode == 0, done.stderr
        assert all("live" in line for line in (done.stdout.splitlines()[0], done.stdout.splitlines()[-1]))


@pytest.mark.parametrize("suffix", ["", "-99"])
def test_the_toolchain_on_path_is_the_default(cli, installation, tmp_path, suffix):
    for tool in TOOLS:
        (tmp_path / f"{tool}{suffix}").symlink_to(installation.tool(tool))
    done = cli("check", TF32, "--format", "json", PATH=str(tmp_path))
    assert json.loads(done.stdout)["llvm"]["place"] == str(tmp_path / f"mlir-opt{suffix}")


def test_without_a_toolchain_the_newest_record_is_used_but_not_in_ci(cli, tmp_path):
    done = cli("check", TF32, PATH=str(tmp_path))
    assert done.returncode == 0
    assert all("(record: shipped)" in line for line in (done.stdout.splitlines()[0], done.stdout.splitlines()[-1]))
    refused(cli("check", TF32, PATH=str(tmp_path), CI="true"), "CI is set")


OLD_PTXAS = """#!/bin/sh
case "$*" in *_90*|*_100*) echo "ptxas fatal   : Value is not defined for option 'gpu-name'" >&2; exit 255;; esac
exec "{real}" "$@"
"""
NO_NVPTX = """#!/bin/sh
echo "llc: error: unable to get target for 'nvptx64-nvidia-cuda', see --version and --triple." >&2; exit 1
"""


@pytest.mark.parametrize(("tool", "script", "reason"), [("ptxas", OLD_PTXAS, "too old"), ("llc", NO_NVPTX, "NVPTX")])
def test_a_stage_that_cannot_run_is_skipped_and_no_finding(cli, installation, live, tmp_path, tool, script, reason):
    prefix = toolchain(tmp_path, installation, **{tool: script.format(real=live.tools.find(tool))})
    done = cli("check", TF32, "--llvm", prefix)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" in done.stdout.splitlines()[-1]
    assert reason in done.stdout.splitlines()[-1]
    refused(cli("check", TF32, "--llvm", prefix, "--strict"), reason)
    refused(cli("check", TF32, "--llvm", prefix, CI="true"), reason)


@pytest.mark.llvm_22
def test_known_findings_stay_known_without_the_assembler(cli, installation, live, tmp_path):
    prefix = toolchain(tmp_path, installation, ptxas=OLD_PTXAS.format(real=live.tools.find("ptxas")))
    done = cli("check", "nvvm.wgmma.mma_async", "--llvm", prefix, "--within", "shape.n == 8 and typeA in (b1, bf16)")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_record_that_is_cut_off(cli, tmp_path, kept):
    whole = (SHIPPED / "22.record").read_bytes()
    (tmp_path / "cut.record").write_bytes(whole[: int(len(whole) * kept)])
    refused(cli("check", TF32, "--record", tmp_path / "cut.record"), "cut.record is not a whole record")


def test_a_record_of_a_newer_format(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "future.record", "w") as archive:
        archive.writestr("manifest.json", '{"format": 99}')
    refused(cli("check", "--record", tmp_path / "future.record"), "format 99", "upgrade")
