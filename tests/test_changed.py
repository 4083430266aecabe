"""`formal check --changed REV`."""

import json

import pytest
from programs import commit_all, git, path_with

import formal
from formal.backends import SERVED_DIALECTS
from formal.toolchain.changes import touched_by

OP = "nvvm.convert.float.to.tf32"
DIALECTS = {"nvvm", "nvgpu", "gpu", "spirv", "rocdl", "downstream"}
NVIDIA = {"nvvm", "nvgpu", "gpu", "downstream"}
NVVM_FILE, SPIRV_FILE = "mlir/lib/Dialect/LLVMIR/IR/NVVMDialect.cpp", "mlir/lib/Dialect/SPIRV/IR/SPIRVOps.cpp"


@pytest.mark.parametrize(
    ("files", "touched"),
    [
        ([], set()),
        (["clang/lib/CodeGen/NVPTX.cpp", "mlir/docs/a.md", "mlir/test/Dialect/LLVMIR/nvvm.mlir"], set()),
        (["llvm/lib/Target/X86/X86ISelLowering.cpp"], set()),
        ([NVVM_FILE], NVIDIA),
        (["llvm/lib/Target/NVPTX/NVPTXIntrinsics.td"], NVIDIA),
        ([SPIRV_FILE], {"spirv", "gpu", "downstream"}),
        ([SPIRV_FILE, "llvm/include/llvm/IR/IntrinsicsNVVM.td"], NVIDIA | {"spirv"}),
        ([SPIRV_FILE, "mlir/lib/IR/Verifier.cpp"], DIALECTS),
        (["mlir/test/lib/Dialect/Test/TestOps.cpp"], DIALECTS),
        (["third_party/llvm-project"], DIALECTS),
        (["our/NVVM/thing.cpp"], DIALECTS),
    ],
)
def test_the_dialects_that_a_change_can_touch(files, touched):
    assert set(filter(touched_by(files, SERVED_DIALECTS), DIALECTS)) == touched


@pytest.fixture
def checkout(tmp_path):
    for name in (NVVM_FILE, SPIRV_FILE):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"// {name}\n")
    commit_all(tmp_path)
    return tmp_path


def test_only_touched_ops_are_checked(cli, checkout):
    def checked():
        arguments = "check", OP, "--record", 22, "--changed", "HEAD", "--format", "json"
        done = cli(*arguments, cwd=checkout / "mlir/lib/Dialect/SPIRV", PATH=path_with("git"))
        assert done.returncode == 0
        return [op["op"] for op in json.loads(done.stdout)["ops"]]

    (checkout / SPIRV_FILE).write_text("// changed\n")
    assert checked() == []
    # A file that moves away has changed too.
    git(checkout, "mv", NVVM_FILE, "mlir/notes.md")
    assert checked() == [OP]


def test_with_no_op_named_a_change_to_rocdl_checks_its_ops_though_they_have_no_model(tmp_path, monkeypatch, recorded):
    file = tmp_path / "mlir/lib/Dialect/LLVMIR/IR/ROCDLDialect.cpp"
    file.parent.mkdir(parents=True)
    file.write_text("// as it was\n")
    commit_all(tmp_path)
    file.write_text("// changed\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", path_with("git"))
    ops = {op.op: op for op in formal.check(llvm=formal.Selection(record=22), changed="HEAD").ops}
    assert ops.keys() >= recorded.dialect("rocdl").ops.keys() and OP not in ops
    assert ops["rocdl.cos"].probed > 0


@pytest.mark.parametrize("revision", ["no-such-branch", "--output=written", ""])
def test_a_bad_revision_is_no_verdict(cli, checkout, revision):
    done = cli("check", OP, "--record", 22, f"--changed={revision}", cwd=checkout, PATH=path_with("git"))
    assert done.returncode == 2
    assert "no such commit" in done.stderr
    assert not list(checkout.glob("written*"))


MODEL = "from formal.models.nvvm.convert_tf32 import FloatToTf32\nclass Ours(FloatToTf32): ...\n"
MATH = """name = "math"
td = "mlir/Dialect/Math/IR/MathOps.td"
opt = "mlir-opt"
pipeline = ["--convert-math-to-llvm", "--convert-arith-to-llvm", "--convert-func-to-llvm"]
"""


@pytest.mark.parametrize(
    ("op", "option", "name", "text"), [(OP, "--models", "ours.py", MODEL), ("math.absi", "--dialect", "m.toml", MATH)]
)
def test_a_users_own_op_is_checked_though_git_sees_no_change(cli, checkout, release, op, option, name, text):
    (checkout / name).write_text(text)
    arguments = "check", op, "nvvm.barrier0", "--llvm", release, "--changed", "HEAD", "--format", "json"
    done = cli(*arguments, option, name, cwd=checkout, PATH=path_with("git"))
    assert [(each["op"], each["probed"] > 0) for each in json.loads(done.stdout)["ops"]] == [(op, True)]
