"""Runs the commands that the README and the manual show.

Each `$ ` line of a `console` block runs in bash, those of one page in one empty directory. It must exit 0, or as its
`# exit N` comment says, and print the lines below it, in order; `…` stands for anything. A block with
`title="NAME"` is saved under that name, and a `python run` block is run. A `formal` command in an `sh` block needs
something that is not at hand, such as a build tree, so it is only parsed.
"""

import re
import shlex
import subprocess
import sys

import pytest
from conftest import ROOT, cli_environment

from formal.cli import parser

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
_FENCED = re.compile(r"^( *)(`{3,})(.*)\n((?:.*\n)*?)\1\2$", re.MULTILINE)


def blocks(text):
    for indent, _, info, body in _FENCED.findall(text):
        yield info, re.sub(rf"(?m)^{indent}", "", body)


def first_missing(expected, printed):
    lines = iter(" ".join(line.split()) for line in printed.splitlines())
    for wanted in expected:
        pieces = [re.escape(" ".join(piece.split())) for piece in re.split(r"…|\.\.\.", wanted)]
        if any(pieces) and not any(re.search(".*".join(pieces), line) for line in lines):
            return wanted
    return None


def run_page(text, directory):
    """Run the commands of a page."""
    tools = directory / ".bin"
    tools.mkdir()
    (tools / "formal").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m formal "$@"\n')
    (tools / "formal").chmod(0o755)
    environment = cli_environment()
    environment["PATH"] = f"{tools}:{sys.prefix}/bin:{environment['PATH']}"

    def run(*command):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=directory, env=environment, text=True, timeout=900, **merged)

    for info, body in blocks(text):
        joined = body.replace("\\\n", " ")
        if title := re.search(r'title="(.*)"', info):
            (directory / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (directory / title[1]).write_text(body)
        elif info == "python run":
            done = run(sys.executable, "-c", body)
            assert done.returncode == 0, done.stdout
        elif info == "sh":
            for line in re.findall(r"(?m)^formal (.*?)(?: [|>] .*| && .*)?$", joined):
                parser().parse_args(shlex.split(line, comments=True))
        elif info == "console":
            for session in re.split(r"(?m)^\$ ", joined)[1:]:
                command, *expected = session.splitlines()
                status = re.search(r"# exit (\d)$", command)
                done = run("bash", "-c", command)
                assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
                assert first_missing(expected, done.stdout) is None, f"{command}\n{done.stdout}"


# The page on `lint` has custom syntax, which takes an `mlir-opt` on PATH.
@pytest.mark.parametrize(
    "page", [pytest.param(p, marks=[pytest.mark.llvm_22] * (p.name == "lint.md"), id=p.name) for p in PAGES]
)
def test_the_commands_do_what_the_page_says(page, tmp_path):
    run_page(page.read_text(), tmp_path)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"(?<!\\)\]\((?!\w+:)([^)#]*)#?([^)]*)", _FENCED.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], f"{path}#{anchor}"


@each_page
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:formal|models|proofs|tests|scripts)/[a-z0-9_/.-]*)`", page.read_text())
    assert {path for path in named if not (ROOT / path).exists()} <= {"formal/emit/formats/ids.py"}


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ formal --version\nformal 0.0.0",
        "console\n$ formal --version  # exit 1",
        "console\n$ seq 2\n2\n1",
        "sh\nformal check --no-such-option",
        "python run\nimport formal; formal.nonsense",
    ],
)
def test_a_page_that_is_wrong_fails(block, tmp_path):
    with pytest.raises((AssertionError, SystemExit)):
        run_page(f"```{block}\n```\n", tmp_path)


def test_the_page_of_findings_is_up_to_date(tmp_path):
    script = [sys.executable, ROOT / "scripts/findings_page.py", tmp_path / "findings.md"]
    subprocess.run(script, env=cli_environment(), check=True)
    assert (ROOT / "docs/findings.md").read_text() == (tmp_path / "findings.md").read_text(), "run `make records`"
