"""A user's own dialect. MLIR's math and index dialects, which `formal` does not know, stand in for one."""

import pytest

import formal
from formal import draft
from formal.backends import SHIPPED_BACKENDS
from formal.errors import UsageError

SETTINGS = """\
# Our dialect.
name = "math"
td = "Ours.td"  # beside this file
opt = "bin/our-opt"
includes = ["include"]
pipeline = [
    "--convert-math-to-llvm",
    "--convert-func-to-llvm",
    "--reconcile-unrealized-casts",
]
"""


@pytest.fixture
def project(tmp_path, installation):
    root = tmp_path / "our project"
    (root / "include").mkdir(parents=True)
    (root / "bin").mkdir()
    (root / "Ours.td").write_text('include "Inner.td"\n')
    (root / "include/Inner.td").write_text('include "mlir/Dialect/Math/IR/MathOps.td"\n')
    (root / "bin/our-opt").symlink_to(installation.tool("mlir-opt"))
    (root / "ours.toml").write_text(SETTINGS)
    return root / "ours.toml"


def ours(project, release):
    return formal.Selection(llvm=release, dialects=(project,))


@pytest.mark.parametrize("end", ["mlir", "llvm", "nvptx", "amdgcn"])
def test_an_op_that_the_pipeline_leaves_behind_is_found(project, release, end):
    project.write_text(f'{SETTINGS}ends_in = "{end}"\n')
    report = formal.check(["math.absi", "math.ipowi"], ours(project, release))
    assert [(finding.op, finding.kind) for finding in report.findings] == [("math.ipowi", "not-lowered")]
    assert "our project/bin/our-opt' --convert-math-to-llvm" in report.findings[0].reproducer.command
    assert ("verifier-sound", "held") in [(theorem.name, theorem.status) for theorem in report.ops[0].theorems]


def test_it_is_the_users_tool_that_is_checked(project, release, installation):
    tool = project.parent / "bin/our-opt"
    tool.unlink()
    tool.write_text(f"""#!/bin/bash
input=$(cat)
[[ $* == *convert-math* && $input == *math.absi* ]] && kill -SEGV $$
exec {installation.tool("mlir-opt")} "$@" <<< "$input"
""")
    tool.chmod(0o755)
    assert [finding.kind for finding in formal.check(["math.absi"], ours(project, release)).findings] == ["crash"]


def test_with_no_op_named_the_dialect_is_checked_and_afterwards_forgotten(project, release, cli):
    (project.parent / "include/Inner.td").write_text("""include "mlir/Dialect/Math/IR/MathBase.td"
def Abs : Op<Math_Dialect, "absi"> { let arguments = (ins I32:$x); let results = (outs I32:$y); }
""")
    assert [op.op for op in formal.check((), ours(project, release)).ops] == ["math.absi"]
    assert "math" not in {*SHIPPED_BACKENDS.pipelines, *SHIPPED_BACKENDS.dialect_files}
    assert "math.absi" in cli("list", "--all", "--llvm", release, "--dialect", project).stdout


def test_its_ops_can_be_drafted(project, release):
    assert "llvm.abs" in draft("math.absi", ours(project, release))


def test_a_file_from_windows_reads_like_a_clean_one(project, release):
    clean = formal.check(["math.ipowi"], ours(project, release))
    project.write_bytes(b"\xef\xbb\xbf" + SETTINGS.replace("\n", "\r\n").encode())
    assert formal.check(["math.ipowi"], ours(project, release)) == clean


@pytest.mark.parametrize(
    ("right", "wrong", "line", "says"),
    [
        ('name = "math"', "name = math", 2, "Invalid value"),
        ('name = "math"', 'name = "math.absi"', 2, "no name of a dialect"),
        ("Ours.td", "Theirs.td", 3, "no file Theirs.td"),
        ("our-opt", "their-opt", 4, "no program"),
        ('["include"]', '"include"', 5, "list of strings"),
        ('["include"]', '["nowhere"]', 5, "no directory"),
        ("pipeline =", "pipline =", 6, "Did you mean pipeline"),
        ('"--convert-func', '"convert-func', 6, "lists the options"),
        ("# Our dialect.", 'ends_in = "ptx"', 1, "one of mlir, llvm"),
    ],
)
def test_a_broken_file_names_its_line(project, release, right, wrong, line, says):
    project.write_text(SETTINGS.replace(right, wrong))
    with pytest.raises(UsageError, match=says) as error:
        formal.check((), ours(project, release))
    assert str(error.value).startswith(f"{project}:{line}: ")


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [
        ("--convert-math-to-llvm", "--no-such-pass", "no-such-pass"),
        ('name = "math"', 'name = "maths"', "no op of the maths dialect"),
        ('opt = "bin/our-opt"', "", "does not set opt"),
        ('"bin/our-opt"', '"true"', "does not work"),
    ],
)
def test_a_wrong_setting_is_no_finding(project, release, cli, right, wrong, says):
    project.write_text(SETTINGS.replace(right, wrong))
    done = cli("check", "--llvm", release, "--dialect", project)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr
