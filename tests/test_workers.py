"""Groups of ops run in forked workers, which must change nothing but the time."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from conftest import cli_environment
from test_run_faults import has_ended

import formal
from formal.errors import ToolError, UsageError
from formal.toolchain.process import Runner
from formal.toolchain.workers import Task, Workers
from mutants.prefix import preceded, toolchain

# Each has a pipeline, and so a worker, of its own.
OPS = ["nvvm.convert.float.to.tf32", "rocdl.barrier", "nvgpu.rcp"]


def results(*works, jobs=2, runner=None):
    return list(Workers().results(list(map(Task, works)), jobs, runner))


def test_each_task_has_a_process_of_its_own_unless_there_is_one_job():
    assert len({os.getpid(), *results(*[os.getpid] * 3)}) == 4
    assert results(*[os.getpid] * 3, jobs=1) == [os.getpid()] * 3


def test_a_call_from_another_thread_forks_nothing():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(results, os.getpid, os.getpid).result() == [os.getpid()] * 2


def test_shared_objects_come_back_as_themselves_and_progress_arrives():
    told, unpicklable = [], lambda: None
    workers = Workers(told.append)
    tasks = [Task(lambda n=n: (workers.tell(n), unpicklable)[1], [unpicklable]) for n in (1, 2)]
    assert (list(workers.results(tasks, 2, None)), sorted(told)) == ([unpicklable] * 2, [1, 2])


def test_an_error_ends_the_other_workers_and_their_tools(tmp_path):
    def fail():
        while not (tmp_path / "pid").exists():
            time.sleep(0.01)
        raise UsageError("the cause")

    with closing(Runner(2, timeout=600)) as runner, pytest.raises(UsageError, match=r"^the cause$"):
        sleep = partial(runner.run, "sh", ["-c", 'echo $$ > "$0.new"; mv "$0.new" "$0"; sleep 600', tmp_path / "pid"])
        results(sleep, fail, runner=runner)
    assert has_ended(int((tmp_path / "pid").read_text()))


def test_a_worker_that_is_killed_is_no_verdict():
    with pytest.raises(ToolError, match="was killed"):
        results(lambda: os.kill(os.getpid(), signal.SIGKILL), int)


def test_workers_together_run_no_more_tools_than_there_are_jobs(tmp_path):
    with closing(Runner(1)) as runner:
        alone = partial(runner.run, "sh", ["-c", 'mkdir "$0" && sleep 0.1 && rmdir "$0"', tmp_path / "busy"])
        assert [done.status for done in results(alone, alone, alone, jobs=3, runner=runner)] == [0] * 3


def test_the_report_and_the_record_do_not_depend_on_the_jobs(release, tmp_path):
    reports = [formal.record(tmp_path / str(jobs), OPS, formal.Selection(llvm=release, jobs=jobs)) for jobs in (1, 3)]
    assert reports[0] == reports[1] and reports[0].findings
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 2), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_worker_and_no_tool_outlives_the_run(installation, tmp_path, stop, status):
    started = tmp_path / "pids"
    hanging = preceded(installation.tool("mlir-translate"), f'sleep 600 & echo $$ $! $PPID >> "{started}"; wait')
    prefix = toolchain(tmp_path / "prefix", installation, mlir_translate=hanging)
    command = [sys.executable, "-m", "formal", "check", *OPS, "--llvm", prefix, "--timeout=600", "--jobs=2"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, env=cli_environment(), preexec_fn=heed) as process:
        while not (started.exists() and started.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
        assert process.wait(120) == status
    pids = list(map(int, started.read_text().split()))
    assert process.pid not in pids and all(map(has_ended, pids))
