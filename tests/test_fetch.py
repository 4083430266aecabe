"""Fetching, from a conda channel in a local folder."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile

import pytest
from conftest import cli_environment

from formal.backends.spirv.tools import spirv_grammar, spirv_tool
from formal.errors import ToolError
from formal.toolchain import locate
from formal.toolchain.fetch import fetched

FILES = {f"share/demo/{number}.txt": f"file {number}\n".encode() * 500 for number in range(200)}
GRAMMAR = "include/spirv/unified1/spirv.core.grammar.json"


def publish(channel, packages):
    """`packages` maps (name, version) to files. Returns the archives' paths."""
    (channel / "noarch").mkdir(parents=True)
    listed = {}
    for (name, version), files in packages.items():
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
        paths = [{"_path": path, "path_type": "hardlink", "size_in_bytes": len(data)} for path, data in files.items()]
        info = {"info/index.json": index, "info/paths.json": {"paths_version": 1, "paths": paths}}
        path = channel / "noarch" / f"{name}-{version}-0.tar.bz2"
        with tarfile.open(path, "w:bz2") as archive:
            for member, data in ({key: json.dumps(value).encode() for key, value in info.items()} | files).items():
                entry = tarfile.TarInfo(member)
                entry.size, entry.mode = len(data), 0o755
                archive.addfile(entry, io.BytesIO(data))
        listed[path.name] = {**index, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    (channel / "noarch/repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": listed}))
    return [channel / "noarch" / name for name in listed]


@pytest.fixture
def channel(tmp_path, monkeypatch):
    monkeypatch.setenv("FORMAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FORMAL_CONDA_CHANNEL", (tmp_path / "channel").as_uri())
    return tmp_path / "channel"


def is_whole(prefix):
    return all((prefix / path).read_bytes() == data for path, data in FILES.items())


def test_a_download_that_breaks_off_leaves_the_cache_good(channel):
    first, second = publish(channel, {("first", "1"): FILES, ("second", "1"): FILES})
    earlier, whole = fetched("first", ["first"]), second.read_bytes()
    second.write_bytes(whole[: len(whole) // 2])
    for _ in range(2):
        with pytest.raises(ToolError, match="cannot fetch second"):
            fetched("second", ["second"])
    second.write_bytes(whole)
    first.unlink()
    assert is_whole(fetched("second", ["second"]))
    assert fetched("first", ["first"]) == earlier
    assert is_whole(earlier)


def test_an_installation_that_was_cut_short_is_made_again(channel):
    publish(channel, {("demo", "1"): FILES})
    prefix = fetched("demo", ["demo"])
    (prefix / ".complete").unlink()
    (prefix / next(iter(FILES))).unlink()
    assert is_whole(fetched("demo", ["demo"]))


def test_a_release_that_cannot_be_had_is_no_verdict(cli, channel):
    archives = publish(channel, {(name, "98"): {name: b"x" * 9999} for name in ("mlir", "llvm-tools", "llvmdev")})
    archives[0].write_bytes(archives[0].read_bytes()[:100])
    for release in (98, 99):
        done = cli("check", "--llvm", release)
        assert (done.returncode, done.stdout) == (2, "")
        assert f"cannot fetch mlir={release}" in done.stderr


def test_fetching_leaves_no_thread_that_could_crash_the_exit(channel):
    publish(channel, {("demo", "1"): FILES})
    script = (
        "import os; from formal.toolchain.fetch import fetched; fetched('demo', ['demo']);"
        "print(len(os.listdir('/proc/self/task')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=cli_environment(), text=True) == "1\n"


def test_runs_that_fetch_at_once_each_get_the_whole(channel):
    publish(channel, {("demo", "1"): FILES})
    # Each waits for a line, so that all set out together, and counts the files as soon as it is told they are there.
    script = (
        "from formal.toolchain.fetch import fetched; print(flush=True); input();"
        "print(sum(path.stat().st_size for path in fetched('demo', ['demo']).glob('share/demo/*')))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, "-c", script], env=cli_environment(), **pipes) for _ in range(3)]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.write(b"\n")
        run.stdin.flush()
    assert [int(run.communicate(timeout=120)[0]) for run in runs] == [sum(map(len, FILES.values()))] * 3
    assert is_whole(fetched("demo", ["demo"]))


def test_spirv_tools_come_from_path_and_else_are_fetched(channel, tmp_path, monkeypatch):
    recent = b'"SPV_KHR_cooperative_matrix"'
    publish(
        channel, {("spirv-tools", "2026.2"): {"bin/spirv-val": b""}, ("spirv-headers", "1.4.350"): {GRAMMAR: recent}}
    )
    own, nothing = tmp_path / "own", locate.Installation(tmp_path / "llvm", ())
    for path in (own / "bin/spirv-val", own / GRAMMAR):
        path.parent.mkdir(parents=True)
        path.write_bytes(recent)
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(own / "bin"))
    assert spirv_tool("spirv-val", nothing) == own / "bin/spirv-val"
    assert spirv_grammar(nothing) == own / GRAMMAR
    assert not (tmp_path / "cache").exists()

    (own / GRAMMAR).write_text("a grammar from before the extension")
    assert spirv_grammar(nothing).read_bytes() == recent
    monkeypatch.setenv("PATH", str(tmp_path / "llvm"))
    assert spirv_tool("spirv-val", nothing).is_file()
    assert spirv_tool("spirv-val", nothing).is_relative_to(tmp_path / "cache")
