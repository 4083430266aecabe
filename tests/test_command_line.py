"""The command line in an unfriendly shell: odd streams and encodings, argument order, outputs over inputs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import cli_environment

import formal
from formal.catalog import load_models
from formal.cli import parser
from formal.records.record import SHIPPED

OP = "nvvm.convert.float.to.tf32"
CHECK = f"check {OP} --record 21"
MODEL = "from formal.models.nvvm.convert_tf32 import FloatToTf32\nclass {}(FloatToTf32): ...\n"
BASELINE = f"""version = 1
[[finding]]
id = "{OP}/cannot-select/Cannot-select-intrinsic"
kind = "cannot-select"
where = "rnd == rna and sat == satfinite"
reason = "später"
"""


@pytest.fixture
def shell(tmp_path):
    def run(line, **environment):
        script = f'formal() {{ "{sys.executable}" -m formal "$@"; }}; {line}'
        options = {"cwd": tmp_path, "env": cli_environment(**environment), "capture_output": True}
        return subprocess.run(["bash", "-c", script], encoding="utf-8", **options)

    return run


def test_an_ascii_terminal_gets_escapes_and_json_stays_json(shell, tmp_path):
    (tmp_path / "b.toml").write_text(BASELINE, encoding="utf-8")
    command = f"formal {CHECK} --baseline b.toml --strict"
    text, data = (shell(f"{command} --format {name}", PYTHONIOENCODING="ascii") for name in ("text", "json"))
    assert (text.stderr, r"sp\xe4ter" in text.stdout) == ("", True)
    assert "später" in [finding["reason"] for finding in json.loads(data.stdout)["findings"]]


@pytest.mark.parametrize(
    ("redirection", "status", "says"),
    [
        (">&-", 2, "formal: standard output is closed"),
        (">/dev/full", 2, "No space left"),
        (">/dev/full 2>&1", 2, ""),
        ("2>&-", 0, ""),
        ("<&-", 0, ""),
        ("--within '(' 2>/dev/full", 2, ""),
    ],
)
def test_a_stream_that_cannot_be_used_is_never_a_finding(shell, redirection, status, says):
    done = shell(f"formal {CHECK} {redirection}")
    assert done.returncode == status
    assert says in done.stderr and len(done.stderr.splitlines()) == bool(says)


def test_a_bug_exits_2_with_a_short_message():
    program = "import sys, formal.cli; formal.check = lambda *a, **k: 1 / 0; sys.exit(formal.cli.main(['check']))"
    short, whole = (
        subprocess.run([sys.executable, *flags, "-c", program], env=cli_environment(), capture_output=True, text=True)
        for flags in ([], ["-X", "dev"])
    )
    assert (short.returncode, whole.returncode) == (2, 2)
    assert "ZeroDivisionError" in short.stderr and "Traceback" not in short.stderr
    assert "Traceback" in whole.stderr


@pytest.mark.parametrize("status", [0, 1])
def test_a_model_cannot_choose_the_exit_status(cli, tmp_path, status):
    (tmp_path / "m.py").write_text(f"import sys\nsys.exit({status})\n")
    done = cli(*CHECK.split(), "--models", tmp_path / "m.py")
    assert (done.returncode, "m.py:2" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        *((command, ["a", "b", "c"]) for command in ("check", "prove", "explain", "diff")),
        *((f"{command} --out o", ["a", "b"]) for command in ("audit", "record", "gen-tests")),
        *((command, ["a"]) for command in ("enumerate", "draft")),
    ],
)
def test_an_option_can_stand_anywhere(command, words):
    def parsed(place):
        return parser().parse_args([*command.split(), *words[:place], "--jobs", "3", *words[place:]])

    assert all(parsed(place) == parsed(0) for place in range(len(words) + 1))
    assert parsed(0).jobs == 3


def test_explain_takes_its_values_after_an_option(cli):
    assert "relu_needs_rn_or_rz" in cli("explain", OP, "--record", 22, "rnd=rna", "relu=true").stdout


@pytest.mark.parametrize("command", ["explain", "enumerate", "prove"])
def test_an_op_that_lacks_a_model_is_told_from_a_wrong_name(cli, command):
    op = "rocdl.ballot"
    assert f"{op} has no model" in cli(command, op, "--record", 22).stderr
    assert f"no op matches {op}x. Did you mean {op}?" in cli(command, f"{op}x", "--record", 22).stderr


@pytest.mark.parametrize("names", [("a.py", "b.py"), ("a/m.py", "b/m.py"), ("a.py", "a.py")])
def test_two_models_of_one_op_are_both_named(tmp_path, names):
    for name, model in zip(names, ("One", "Two"), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("a") as file:
            file.write(MODEL.format(model))
    for paths in ([tmp_path], [tmp_path / name for name in names]):
        with pytest.raises(formal.FormalError, match=rf"two models, One \(.*{names[0]}:2\) and Two \(.*{names[1]}:"):
            load_models(paths)


def test_hidden_files_are_no_models_and_one_file_may_be_named_twice(tmp_path):
    folder = tmp_path / ".config" / "models"
    (folder / ".ipynb_checkpoints").mkdir(parents=True)
    (folder / "m.py").write_text(MODEL.format("Ours"))
    (folder / ".ipynb_checkpoints" / "m.py").write_text(MODEL.format("Old"))
    (folder / ".#m.py").symlink_to("user@host.1234")
    (folder / "._m.py").write_bytes(b"\0\5\26\7")
    assert load_models([folder, folder / "m.py"])[OP].__name__ == "Ours"


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        (f"{CHECK} --baseline b.toml --write json=./b.toml", "--baseline"),
        (f"{CHECK} --baseline b.toml --write json=link", "--baseline"),
        (f"{CHECK} --baseline new.toml --update-baseline --write json=new.toml", "--baseline"),
        (f"check {OP} --record r --write text=r", "--record"),
        (f"prove {OP} --record r --write text=r", "--record"),
        (f"{CHECK} --against r --write sarif=r", "--against"),
        (f"{CHECK} --write json=x --write junit=x", "other --write"),
        (f"audit {OP} --record r --out r", "--record"),
        (f"audit {OP} --record 21 --baseline b.toml --out b.toml", "--baseline"),
        (f"record {OP} --models . --out m.py", "--models"),
        (f"record {OP} --dialect b.toml --out b.toml", "--dialect"),
    ],
)
def test_no_output_overwrites_an_input(cli, tmp_path, arguments, option):
    (tmp_path / "b.toml").write_text(BASELINE, encoding="utf-8")
    (tmp_path / "m.py").write_text(MODEL.format("Ours"))
    (tmp_path / "link").symlink_to("b.toml")
    shutil.copy(SHIPPED / "21.record", tmp_path / "r")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = cli(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, f"this run's {option}" in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "echo first > log; {} --write json=/dev/stdout >> log",
        "{{ echo first; {} --write json=/dev/stdout; }} > log",
        "{{ echo first; {} --write json=/dev/stdout; }} | cat > log",
        "echo first > log; {} --write json=log >> log",
        "echo first > log; {} --write json=/dev/stderr >> log 2>> log",
        "echo first > log; {} --write json=/dev/fd/3 3>> log > text; cat text >> log",
    ],
)
def test_a_result_written_to_a_stream_is_added_to_it(shell, tmp_path, line):
    assert shell(line.format(f"formal {CHECK}")).returncode == 0
    report = formal.check([OP], formal.Selection(record=21))
    assert (tmp_path / "log").read_text() == "first\n" + formal.render(report, "json") + formal.render(report)


def test_a_named_pipe_is_refused_before_the_run(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in cli("check", "no.such.op", "--write", f"json={tmp_path / 'pipe'}").stderr
