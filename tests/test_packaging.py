"""Installing `formal` outside the checkout, and the manners of its command line."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from conftest import ROOT, cli_environment
from programs import commit_all, path_with
from uv import find_uv_bin

from formal.cli import parser

OP, RZ = "nvvm.convert.float.to.tf32", "#nvvm.fp_rnd_mode<rz>"
COMMANDS = next(action for action in parser()._actions if action.metavar == "COMMAND").choices


def run(*command, cwd, **changes):
    environment = {**os.environ, "PYTHONPATH": "", "CI": "", **changes}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("sources") / "formal"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    return shutil.copytree(ROOT, copy, symlinks=True, ignore=litter)


def assert_works(command, directory, release):
    for toolchain in (("--record", "22"), ("--llvm", str(release))):
        assert "0 new findings" in run(command, "check", OP, *toolchain, cwd=directory)
    (directory / "kernel.mlir").write_text(f"func.func @f(%x: f32) {{\n  %r = {OP} %x {{rnd = {RZ}}}\n  return\n}}\n")
    linted = json.loads(run(command, "lint", "kernel.mlir", f"--llvm={release}", "--format=json", cwd=directory))
    assert (linted["problems"], linted["unchecked"], "sm_90" in linted["targets"]) == ([], [], True)
    run(command, "gen-verifier", OP, "--all-rules", "--record", "22", "--out", "checks", cwd=directory)
    assert "::verify()" in (directory / "checks" / OP / "verify.cpp").read_text()
    run(command, "audit", OP, "--record", "22", "--out", "audit.html", cwd=directory)
    assert OP in (directory / "audit.html").read_text()


def test_a_wheel_installs_with_pip(sources, tmp_path, release):
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", tmp_path, cwd=sources)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "formal/py.typed" in names
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"formal"}
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run(tmp_path / "env/bin/pip", "install", "--no-compile", wheel, cwd=tmp_path)
    assert_works(tmp_path / "env/bin/formal", tmp_path, release)


def test_a_git_url_installs_with_uv_tool(sources, tmp_path, release):
    commit_all(sources)
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = find_uv_bin(), "tool", "install", "--python", sys.executable, f"git+{sources.as_uri()}"
    run(*install, cwd=tmp_path, PATH=path_with("git"), **places)
    assert_works(tmp_path / "bin/formal", tmp_path, release)


def test_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"formal {version}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example(name):
    assert re.search(rf"example:\n.*formal {name}\b", COMMANDS[name].format_help())


def test_help_loads_nothing_heavy(cli):
    imported = set(re.findall(r"\| +([\w.]+)$", cli("--help", PYTHONPROFILEIMPORTTIME="1").stderr, re.MULTILINE))
    assert "formal.cli._options" in imported
    assert not imported & {"z3", "sympy", "rich", "msgspec", "shtab", "formal.lang", "importlib.metadata"}


@pytest.mark.parametrize(
    ("line", "offered"),
    [("formal au", "audit"), ("formal check --upd", "--update-baseline"), ("formal check nvvm.convert.float", OP)],
)
def test_bash_completes(cli, line, offered):
    script = f"""{cli("completion", "bash").stdout}
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _shtab_formal; echo "${{COMPREPLY[@]}}"
    """
    assert offered in subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "formal", "prove", OP, "--record", "22"]
    subprocess.run(command, stdout=theirs, env=cli_environment(NO_COLOR=no_color), check=True)
    printed = os.read(ours, 4096)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert b"LLVM 22" in printed
    assert (b"\x1b[" in printed) == coloured
