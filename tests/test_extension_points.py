"""What docs/architecture.md promises: a back end, a check, a generator or a report format is one new file."""

import json
import re
import shutil

import pytest
from conftest import ROOT

OP = "nvvm.convert.float.to.tf32"
BACKEND = """
from formal.backends.llvm import CORE_PASSES, LlvmPipeline
from formal.backends.llvm_stages import Translate
from formal.execute.mlir import MlirStage
from formal.facts import Target
from formal.writer import BUILTIN_FUNCTION

class Math(LlvmPipeline):
    frame, table_name = BUILTIN_FUNCTION, "math"
    def table(self, tools): return ()
    def capable_targets(self, tools, op): return [Target("any")]
    def backend(self, tools, target, thorough): return (), ""
    def lowering(self, tools, op, target):
        return MlirStage("mlir-opt", ("--convert-math-to-llvm", *CORE_PASSES)), Translate()

DIALECT_FILES = {"math": ("mlir/Dialect/Math/IR/MathOps.td",)}
PIPELINES = {"math": Math()}
"""
CHECK = """
from formal.checks.theorem import Fault, Theorem

def counterexamples(seen):
    compiled = [probe for probe in seen.legal if probe.trace]
    return [Fault("wrong-output", "relu", "it has relu", p) for p in compiled if "relu" in p.trace.instruction]

THEOREM = Theorem("no-relu", counterexamples)
"""
GENERATOR = """
from formal.generate.search import Generator

async def run(search):
    await search.verify([search.space.config({"rnd": "rp", "relu": True})])

GENERATOR = Generator(30, run)
"""


@pytest.fixture
def with_file(cli, tmp_path):
    """Run `formal check` from a copy of the package that has one more file."""
    shutil.copytree(ROOT / "formal", tmp_path / "formal")

    def run(path, source, *arguments):
        (tmp_path / "formal" / path).write_text(source)
        done = cli("check", *arguments, cwd=tmp_path)
        assert done.returncode != 2, done.stderr
        return done.stdout

    return run


def test_a_back_end(with_file, release):
    report = json.loads(with_file("backends/math.py", BACKEND, "math.ipowi", "--llvm", release, "--format=json"))
    assert [finding["kind"] for finding in report["findings"] if not finding["known"]] == ["not-lowered"]


def test_a_check(with_file):
    report = json.loads(with_file("checks/no_relu.py", CHECK, OP, "--record", 22, "--format=json"))
    assert [(f["theorem"], f["where"]) for f in report["findings"] if not f["known"]] == [("no-relu", "relu == true")]


def test_a_generator(with_file, release):
    arguments = OP, "--llvm", release, "--within", "rnd == rn", "--format=json"
    before, after = (json.loads(with_file("generate/more.py", text, *arguments)) for text in ("", GENERATOR))
    assert after["ops"][0]["probed"] == before["ops"][0]["probed"] + 1


def test_the_manuals_report_format(with_file, tmp_path):
    (source,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)
    printed = with_file("emit/formats/ids.py", source, OP, "--record", 21, "--format=ids", "--write=ids=out")
    assert f"{OP}/cannot-select/Cannot-select-intrinsic" in printed.splitlines()
    assert (tmp_path / "out").read_text() == printed
