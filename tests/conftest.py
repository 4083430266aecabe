"""Fixtures: the real toolchain, and the command line."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import formal.api.check  # noqa: F401
from formal.backends.spirv.tools import spirv_tool
from formal.catalog import load_models
from formal.sources import Selection, in_ci, newest_record, open_source
from formal.toolchain import locate

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("llvm_22") and not locate.installed(22):
        assert not in_ci(), "CI must install LLVM 22"
        pytest.skip("LLVM 22 is not installed")


@pytest.fixture(scope="session")
def release():
    """LLVM 22 if it is installed; else 21, which is fetched."""
    return 22 if locate.installed(22) else 21


@pytest.fixture(scope="session")
def installation(release):
    return locate.release(release)


@pytest.fixture(scope="session")
def live(release):
    """The real toolchain, as a source."""
    with open_source(Selection(llvm=release)) as source:
        yield source


@pytest.fixture(scope="session")
def recorded():
    """The newest shipped record, as a source."""
    return newest_record()


def cli_environment(**changes):
    return {**os.environ, "PYTHONPATH": str(ROOT), "CI": "", **changes}


@pytest.fixture(scope="session")
def cli():
    """Run `formal` in a process of its own. Keywords other than `cwd` set environment variables."""

    def run(*arguments, cwd=None, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "formal", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env=cli_environment(**environment),
            timeout=900,
        )
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def lit(installation, tmp_path_factory):
    """The outcome of each test in the paths, with `first` ahead of the real tools on PATH."""

    def run(*paths, first="", tools=installation):
        real = tools.tool("mlir-opt").resolve().parent
        spirv = spirv_tool("spirv-val", installation).parent
        folders = [first, real, real.parent / "libexec" / "llvm", spirv, os.environ["PATH"]]
        environment = {"PATH": os.pathsep.join(map(str, filter(None, folders))), "TMPDIR": tmp_path_factory.mktemp("t")}
        command = [sys.executable, "-c", "import lit.main; lit.main.main()", "-j1", "--no-progress-bar", "-a", *paths]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        outcomes = {
            name: outcome for outcome, name in re.findall(r"^([A-Z]+): formal :: (.+) \(\d+ of", done.stdout, re.M)
        }
        assert outcomes, done.stdout + done.stderr
        return outcomes

    return run


@pytest.fixture
def without_models(monkeypatch):
    """Hide the shipped models of some ops, as on the day that those were written."""

    def hide(*ops):
        remaining = {key: op for key, op in load_models().items() if key not in ops}
        monkeypatch.setattr(sys.modules["formal.api.check"], "load_models", lambda paths: remaining)

    return hide
