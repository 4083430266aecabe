"""The GitHub Action and the workflows that use it."""

import json
import os
import re
import subprocess
import sys

import yaml
from conftest import ROOT, cli_environment
from liars import LIARS
from programs import commit_all, path_with

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def lint(directory, workflow):
    """actionlint holds a workflow to the inputs and outputs of a local action, and runs shellcheck on its scripts."""
    (directory / ".github/workflows").mkdir(parents=True, exist_ok=True)
    (directory / ".github/workflows/ci.yml").write_text(workflow)
    (directory / "action.yml").write_text((ROOT / "action.yml").read_text())
    commit_all(directory)
    environment = {**os.environ, "PATH": path_with("actionlint", "shellcheck")}
    return subprocess.run(["actionlint"], cwd=directory, env=environment, capture_output=True, text=True).stdout


def test_our_workflow_passes_actionlint(tmp_path):
    workflow = (ROOT / ".github/workflows/ci.yml").read_text()
    assert lint(tmp_path, workflow) == ""
    assert 'input "llvn" is not defined' in lint(tmp_path, workflow.replace("llvm:", "llvn:"))


def test_the_manuals_workflow_passes_actionlint(tmp_path):
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    assert lint(tmp_path, re.sub(r"OWNER/formal@\S+", "./", workflow)) == ""


def test_the_actions_steps_pass_actionlint(tmp_path):
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    assert lint(tmp_path, json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})) == ""


def run_check_step(directory, **inputs):
    """The action's last step, as a runner would start it."""
    command = directory / "formal/bin/formal"
    command.parent.mkdir(parents=True, exist_ok=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m formal "$@"\n')
    command.chmod(0o755)
    step = ACTION["runs"]["steps"][-1]
    values = {name: str(inputs.get(re.search(r"inputs\.(\w+)", text)[1], "")) for name, text in step["env"].items()}
    runner = {"CI": "true", "RUNNER_TEMP": str(directory), "GITHUB_STEP_SUMMARY": str(directory / "summary")}
    (directory / "outputs").write_text("")
    runner["GITHUB_OUTPUT"] = str(directory / "outputs")
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=directory,
        env=cli_environment(**values, **runner),
        capture_output=True,
        text=True,
    )


def outputs(directory):
    """The action's outputs after its last step."""
    written = dict(line.split("=", 1) for line in (directory / "outputs").read_text().splitlines())
    source = rf"steps\.{ACTION['runs']['steps'][-1]['id']}\.outputs\.(\w+)"
    return {name: written.get(re.search(source, output["value"])[1], "") for name, output in ACTION["outputs"].items()}


def test_a_lying_tool_turns_the_job_red_until_a_baseline_accepts_it(tmp_path, installation):
    liar = LIARS["swaps-rounding-modes"]
    inputs = {"llvm": liar.install(tmp_path / "the build", installation), "ops": f"{liar.op}\n"}
    done = run_check_step(tmp_path, **inputs)
    assert done.returncode == 1, done.stderr
    assert "rn is lowered as rz" in (tmp_path / "summary").read_text()
    for path in outputs(tmp_path).values():
        assert "wrong-output" in (tmp_path / path).read_text()

    assert run_check_step(tmp_path, llvm="nowhere").returncode == 2
    assert outputs(tmp_path) == {"sarif": "", "junit": ""}

    inputs["baseline"] = "our baseline.toml"
    assert run_check_step(tmp_path, **inputs, arguments="--update-baseline").returncode == 0
    assert run_check_step(tmp_path, **inputs).returncode == 0


def test_the_reference_reaches_the_command_and_is_not_overwritten(tmp_path):
    done = run_check_step(tmp_path, llvm=22, against="base.record", arguments="--write json=base.record")
    assert (done.returncode, "this run's --against" in done.stderr) == (2, True)


def test_inputs_are_never_run(tmp_path):
    done = run_check_step(tmp_path, llvm="$(touch ran)", ops="`touch ran`; touch ran", baseline='"; touch ran; "')
    assert done.returncode == 2
    assert not (tmp_path / "ran").exists()
