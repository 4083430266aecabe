"""The benchmark runs, and measures what it says. No test here looks at a wall time."""

import subprocess
import sys

import pytest
from conftest import ROOT, cli_environment
from programs import commit_all, path_with

import formal
from benchmarks.__main__ import SECTIONS
from benchmarks.bench import TENFOLD_MODEL, WGMMA
from benchmarks.markdown import Goal, goal_table
from benchmarks.revision import same_bytes
from benchmarks.timing import run_process


def quick(release, *arguments, **environment):
    command = [sys.executable, "-m", "benchmarks", "--quick", f"--release={release}", *arguments]
    return subprocess.run(command, cwd=ROOT, env=cli_environment(**environment), capture_output=True, text=True)


def test_the_quick_benchmark_gives_every_command_and_goal(release):
    # OR-tools, which the listing needs, is not among the tests' dependencies.
    done = quick(release, *(name for name in SECTIONS if name not in ("listing", "revision")))
    assert done.returncode == 0, done.stderr
    commands, _, goals = done.stdout.partition("## Goals")
    for name in ("check", "prove", "record", "gen-tests", "enumerate", "explain", "audit", "diff", "draft", "list"):
        assert f"| `{name}` |" in commands
    assert sum(line.endswith(("| met |", "| **missed** |")) for line in goals.splitlines()) == 23 + (release == 22)


def test_another_revision_is_what_runs_beside_this_one(release, tmp_path):
    # A revision of its own, since CI's checkout has no history.
    program = f"import sys, time; time.sleep(0.2); print(sys.argv[1], file=open({str(tmp_path / 'ran')!r}, 'a'))"
    (tmp_path / "formal.py").write_text(program)
    commit_all(tmp_path)
    repository = {"GIT_DIR": str(tmp_path / ".git"), "PATH": path_with("git")}
    done = quick(release, "revision", "--beside=HEAD", **repository)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "ran").read_text().split() == ["check", "check", "record", "check"]
    assert [done.stdout.count(f"| {measure} |") for measure in ("wall time", "CPU time", "peak memory")] == [3, 3, 3]
    assert "| the same bytes | the same bytes | met |" in done.stdout
    done = quick(release, "revision", "--beside=nowhere", **repository)
    assert (done.returncode, "--beside nowhere" in done.stderr) == (2, True)


def test_reports_that_depend_on_the_number_of_jobs_miss_the_goal():
    assert not same_bytes("a", {1: "one", 2: "one", 5: "other"}).met


def test_cpu_time_counts_the_processes_that_a_command_starts():
    child = "import time\nwhile time.process_time() < 0.3: pass"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert run_process([sys.executable, "-c", parent], keep_output=False).cpu >= 0.25


def test_a_goal_that_is_missed_says_so():
    goals = [Goal.speedup("a", 1.0, "peer", 1.6, least=1.7), Goal.speedup("b", 1.0, "peer", 1.7, least=1.7)]
    goals += [Goal.time_limit("c", 2.1, most=2), Goal.time_limit("d", 1.9, most=2)]
    assert [row[-1] for row in goal_table(goals).rows] == ["**missed**", "met", "**missed**", "met"]


@pytest.mark.parametrize("program", ["raise SystemExit(2)", "raise ValueError"])
def test_a_command_that_fails_is_no_measurement(program):
    with pytest.raises(SystemExit, match="exited with status"):
        run_process([sys.executable, "-c", program], keep_output=False)


def test_the_made_up_model_is_ten_times_the_largest_and_holds(release):
    usual, tenfold = (formal.enumerate_legal(WGMMA, models=models).count() for models in ([], [TENFOLD_MODEL]))
    assert tenfold == 10 * usual

    within = "typeA == tf32 and typeB == tf32 and shape.n == 8 and shape.m == 64 and shape.k == 8"
    within += " and inouts.count == 4 and results.count == 4 and inouts.element == f32 and results.element == f32"
    report = formal.check([WGMMA], formal.Selection(llvm=release), within=within, models=[TENFOLD_MODEL])
    assert not [finding.summary for finding in report.findings if not finding.known]
    assert {theorem.name: theorem.status for theorem in report.ops[0].theorems}["lowering-faithful"] == "held"
