"""Faults in the run itself. Each ends in the right verdict or in exit status 2, with no child left."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest
from conftest import cli_environment
from liars import toolchain

import formal
from formal.errors import ToolError
from formal.generate.search import Search
from formal.toolchain.process import Runner
from mutants.prefix import preceded

TF32 = "nvvm.convert.float.to.tf32"
WMMA_LOAD = "nvvm.wmma.load"
STAGES = ["mlir-opt", "mlir-translate", "llc", "ptxas"]


@pytest.fixture
def faulty(installation, live, tmp_path):
    """A toolchain in which a line of shell, which has the `$input` and the number of the `$run`, precedes a tool."""

    def make(tool, fault):
        count = f'echo >> "{tmp_path}/runs"; run=$(wc -l < "{tmp_path}/runs")'
        script = preceded(live.tools.find(tool), f"{count}\n{fault}")
        return toolchain(tmp_path / "prefix", installation, **{tool: script})

    return make


def findings(done):
    return json.loads(done.stdout)["findings"]


@pytest.fixture(scope="module")
def sound(cli, release):
    return findings(cli("check", TF32, "--llvm", release, "--format", "json"))


def once(tmp_path, action):
    return f'grep -q probe "$input" && mkdir "{tmp_path}/struck" 2>/dev/null && {action}'


@pytest.mark.parametrize("tool", STAGES)
@pytest.mark.parametrize("action", ["kill -KILL $$", "kill -SEGV $$"])
def test_a_tool_that_dies_once_changes_nothing(cli, faulty, sound, tmp_path, tool, action):
    done = cli("check", TF32, "--llvm", faulty(tool, once(tmp_path, action)), "--format", "json")
    assert (tmp_path / "struck").exists()
    assert (done.returncode, findings(done)) == (0, sound)


@pytest.mark.parametrize(
    ("tool", "probes"), [("mlir-opt", "grep -q"), ("mlir-translate", "grep -q"), ("mlir-translate", "! grep -q")]
)
def test_a_tool_that_hangs_once_changes_nothing(cli, faulty, sound, tmp_path, tool, probes):
    prefix = faulty(tool, f"""{probes} 'probe[1-9]' "$input" && {once(tmp_path, "exec sleep 600")}""")
    done = cli("check", TF32, "--llvm", prefix, "--format", "json", "--timeout", 8)
    assert (tmp_path / "struck").exists()
    assert (done.returncode, findings(done)) == (0, sound)


@pytest.mark.parametrize("tool", STAGES)
def test_crashes_that_do_not_repeat_are_no_finding(cli, faulty, tool):
    prefix = faulty(tool, "[ $((run % 4)) -lt 2 ] && kill -SEGV $$")
    done = cli("check", TF32, "--llvm", prefix, "--jobs", 1)
    assert done.returncode == 0 or (done.returncode == 2 and tool in done.stderr), done.stdout


@pytest.mark.parametrize("tool", ["mlir-opt", "mlir-translate", "llc"])
def test_a_tool_that_has_no_memory_for_a_batch_is_no_finding(cli, faulty, sound, tool):
    starved = "echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$"
    prefix = faulty(tool, f"""[ $(grep -o 'probe[0-9]*(' "$input" | sort -u | wc -l) -gt 3 ] && {{ {starved}; }}""")
    done = cli("check", TF32, "--llvm", prefix, "--format", "json")
    assert "out of memory" in done.stderr if done.returncode == 2 else findings(done) == sound


@pytest.mark.parametrize("tool", ["mlir-opt", "mlir-translate", "llc"])
def test_a_tool_that_stops_working_half_way_is_no_verdict(cli, faulty, tool):
    # It has already failed once and then passed for sound.
    prefix = faulty(tool, """{ [ $run -ge 6 ] || grep -q 'rna' "$input"; } && kill -SEGV $$""")
    done = cli("check", TF32, "--llvm", prefix)
    assert done.returncode == 2, done.stdout
    assert f"{tool} does not work" in done.stderr


def test_a_crash_that_repeats_is_pinned_on_its_configurations_even_if_the_tool_says_nothing(cli, faulty):
    prefix = faulty("mlir-opt", """grep 'rnd_mode<rz>' "$input" | grep -q 'relu = true' && kill -ABRT $$""")
    done = cli("check", TF32, "--llvm", prefix, "--format", "json")
    new = [(finding["kind"], finding["where"]) for finding in findings(done) if not finding["known"]]
    assert new == [("crash", "rnd == rz and relu == true")]


@pytest.mark.parametrize(
    ("tool", "aborts"),
    [
        ("mlir-opt", """grep -q 'mma_layout<col>' "$input\""""),
        ("mlir-opt", """grep 'mma_layout<col>' "$input" | grep -q 'mma_frag<a>'"""),
        ("mlir-opt", """grep -Eq 'k = [0-9]*[13579] ' "$input\""""),
        ("mlir-translate", """grep -q 'mma_layout<col>' "$input\""""),
    ],
    ids=["one-value", "two-values", "only-illegal", "in-lowering"],
)
def test_a_toolchain_that_aborts_on_a_great_many_costs_few_processes_and_no_core(cli, faulty, tmp_path, tool, aborts):
    prefix = faulty(tool, f'{aborts} && {{ ulimit -c >> "{tmp_path}/cores"; kill -ABRT $$; }}')
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (limits[1], limits[1]))
    done = cli("check", WMMA_LOAD, "--llvm", prefix, "--format", "json")
    resource.setrlimit(resource.RLIMIT_CORE, limits)
    assert done.returncode == 1, done.stderr
    assert "crash" in {finding["kind"] for finding in findings(done) if not finding["known"]}
    assert json.loads(done.stdout)["ops"][0]["avoided"] > (1000 if tool == "mlir-opt" else 0)
    assert len((tmp_path / "runs").read_text()) < 500
    assert set((tmp_path / "cores").read_text().split()) == {"0"}


def run(*arguments, before):
    command = [sys.executable, "-m", "formal", *map(str, arguments)]
    return subprocess.run(command, env=cli_environment(), capture_output=True, text=True, preexec_fn=before)


def test_a_tool_that_cannot_write_its_output_is_no_verdict(faulty):
    # A limit on the size of files stands in for a full disk. Only the output for relu reaches it.
    prefix = faulty("llc", """grep -q relu "$input" && exec head -c 100000000 /dev/zero""")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (90_000_000, 90_000_000))
    done = run("check", TF32, "--llvm", prefix, before=limit)
    assert done.returncode == 2, done.stdout
    assert "cannot write the output of" in done.stderr


def test_a_tool_that_prints_too_much_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("formal.toolchain.process.MOST_OUTPUT", 1000)
    with closing(Runner(1, timeout=600)) as runner, pytest.raises(ToolError, match="printed more than"):
        runner.run("sh", ["-c", 'head -c 2000 /dev/zero; sleep 60; touch "$0"', tmp_path / "finished"])
    assert not (tmp_path / "finished").exists()


def test_a_full_disk_keeps_the_old_file(tmp_path):
    (tmp_path / "audit.html").write_text("old")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    done = run("audit", TF32, "--record", 22, "--out", tmp_path / "audit.html", before=limit)
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("audit.html", "old")]


def test_a_home_that_cannot_be_written_matters_only_for_fetching(cli, installation, tmp_path):
    # Unlike permissions, this stops root too.
    (tmp_path / "file").touch()
    home = {"HOME": str(tmp_path / "file"), "XDG_CACHE_HOME": "", "FORMAL_CACHE": ""}
    assert cli("check", TF32, "--llvm", toolchain(tmp_path / "prefix", installation), **home).returncode == 0
    done = cli("check", TF32, "--llvm", 18, **home, PATH=str(tmp_path))
    assert (done.returncode, "cannot fetch" in done.stderr) == (2, True)


def test_paths_with_spaces_and_other_letters_change_nothing(cli, installation, release, tmp_path):
    odd = tmp_path / "a b ü 語 'q' 1.spv:2"
    prefix, ops = toolchain(odd / "prefix", installation), [TF32, "spirv.UDiv"]
    made = cli("record", *ops, "--llvm", prefix, "--out", odd / "ö.record", cwd=odd, TMPDIR=str(odd))
    assert made.returncode == 0, made.stderr
    there, shipped = (cli("check", *ops, "--record", r, "--format", "json") for r in (odd / "ö.record", release))
    assert findings(there) == findings(shipped)
    assert sorted(path.name for path in odd.iterdir()) == ["prefix", "ö.record"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_child_and_the_old_file(faulty, tmp_path, stop):
    started = tmp_path / "pids"
    prefix = faulty("mlir-translate", f'sleep 600 & echo $$ $! >> "{started}"; wait')
    out = tmp_path / "out" / "old.record"
    out.parent.mkdir()
    out.write_text("old")
    command = [sys.executable, "-m", "formal", "record", TF32, "--llvm", prefix, "--out", out, "--timeout", "600"]
    # A test run in the background inherits an ignored SIGINT.
    heed = partial(signal.signal, stop, signal.SIG_DFL)
    with subprocess.Popen(
        command, env=cli_environment(), stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as process:
        while not (started.exists() and started.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
        assert (process.wait(120), process.stderr.read()) == (2, "formal: interrupted\n")
    for pid in map(int, started.read_text().split()):
        assert has_ended(pid)
    assert (os.listdir(out.parent), out.read_text()) == (["old.record"], "old")


def has_ended(pid):
    """A process that was killed may take a moment to go."""
    for _ in range(600):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if state[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


CTRL_C_AFTER_A_PROOF = """
import signal, threading
from formal.logic.solver import Solver
from formal.logic.terms import lift
signal.signal(signal.SIGINT, signal.default_int_handler)
Solver().find(lift(True))
press = lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
threading.Thread(target=lambda: [(threading.Event().wait(0.5), press()) for _ in range(200)], daemon=True).start()
try:
    threading.Event().wait()
except KeyboardInterrupt:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("heeded")
"""


def test_z3_leaves_ctrl_c_to_python():
    done = subprocess.run(
        [sys.executable, "-c", CTRL_C_AFTER_A_PROOF], env=cli_environment(), capture_output=True, text=True, timeout=90
    )
    assert done.stdout == "heeded\n"


def test_a_configuration_that_crashes_only_batches_is_left_out_and_is_no_finding(cli, faulty):
    prefix = faulty("mlir-opt", """grep -q sentinel "$input" && grep -q 'num = 3 ' "$input" && kill -SEGV $$""")
    done = cli("check", "nvvm.ldmatrix", "--llvm", prefix, "--format", "json")
    assert done.returncode == 0, done.stdout
    assert json.loads(done.stdout)["ops"][0]["avoided"] > 0


def test_a_crashing_configuration_that_comes_through_a_batch_changes_nothing(faulty, tmp_path, monkeypatch):
    prefix = faulty("mlir-opt", f"""[ ! -e "{tmp_path}/spare" ] && grep -q 'num = 3 ' "$input" && kill -SEGV $$""")
    steady = formal.check(["nvvm.ldmatrix"], formal.Selection(llvm=prefix))
    crash = next(finding for finding in steady.findings if not finding.known)
    verify, spared = Search.verify, []

    async def verify_with_luck(search, configs):
        if not spared:
            spared.append(search.model.space.config(crash.config))
            (tmp_path / "spare").touch()
            await verify(search, spared)
            (tmp_path / "spare").unlink()
            assert search.answers[spared[0]].outcome == "refused"
        await verify(search, configs)

    monkeypatch.setattr(Search, "verify", verify_with_luck)
    lucky = formal.check(["nvvm.ldmatrix"], formal.Selection(llvm=prefix))
    assert spared
    assert (lucky.findings, lucky.ops) == (steady.findings, steady.ops)


def test_a_crash_that_fails_to_repeat_just_once_is_a_finding_all_the_same(cli, faulty, tmp_path):
    is_hit = """grep 'rnd_mode<rz>' "$input" | grep 'relu = true' | grep -vq satfinite"""
    count = f'echo >> "{tmp_path}/hits"; [ $(wc -l < "{tmp_path}/hits") != $SPARED ] && kill -SEGV $$'
    prefix = faulty("mlir-opt", f"{is_hit} && {{ {count}; }}")
    always = cli("check", TF32, "--llvm", prefix, "--format", "json", SPARED="0")
    hits = len((tmp_path / "hits").read_text())
    # The last runs are those that confirm the finding.
    nearly = cli("check", TF32, "--llvm", prefix, "--format", "json", SPARED=str(2 * hits - 2))
    assert (nearly.returncode, findings(nearly)) == (1, findings(always))
