"""`formal prove --smtlib`: a second solver confirms each theorem."""

import re

import cvc5
import pytest

import formal

OP = "nvvm.convert.float.to.tf32"


def answers_of_cvc5(text):
    """It is not told what Z3 answered."""
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("incremental", "true")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, re.sub(r"\(set-info :status \w+\)", "", text), "theorem")
    printed = []
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager()).split()
    return printed


def answers_of_z3(text):
    return re.findall(r"\(set-info :status (\w+)\)", text)


@pytest.fixture(scope="module")
def proved(tmp_path_factory):
    directory = tmp_path_factory.mktemp("smtlib") / "new" / "folder"
    return directory, formal.prove((), formal.Selection(record=22), smtlib=directory)


def test_there_is_one_file_for_each_proved_theorem(proved):
    directory, report = proved
    names = {f"{op.model}.{t.name}.smt2" for op in report.ops for t in op.theorems if t.status == "proved"}
    assert f"{OP}.lowering-injective.smt2" in names
    assert {file.name for file in directory.iterdir()} == names


def test_cvc5_confirms_every_theorem(proved):
    for file in sorted(proved[0].iterdir()):
        text = file.read_text()
        assert answers_of_z3(text), file.name
        assert answers_of_cvc5(text) == answers_of_z3(text), file.name


def test_no_question_is_a_constant(proved):
    for file in proved[0].iterdir():
        assert not re.search(r"\(assert (true|false)\)", file.read_text()), file.name


def test_the_premises_of_each_proof_by_contradiction_can_be_met(proved):
    """Without its last assertion, which denies the claim, a question has a solution."""
    for file in sorted(proved[0].glob("nvvm.*.smt2")):
        if set(answers_of_z3(text := file.read_text())) == {"unsat"}:
            premises = re.sub(r"(?m)^\(assert .*\)\n(?=\(set-info :status)", "", text)
            assert set(answers_of_cvc5(premises)) == {"sat"}, file.name


def test_cvc5_would_notice_a_false_claim(proved):
    text = (proved[0] / f"{OP}.lowering-injective.smt2").read_text()
    assert answers_of_z3(text) == ["unsat"]
    denied = re.sub(r"(?m)^\(assert (.*)\)(?=\n\(set-info :status)", r"(assert (not \1))", text)
    assert answers_of_cvc5(denied) == ["sat"]


def test_a_theorem_that_no_longer_holds_loses_its_file(cli, tmp_path):
    command = "prove", OP, "--record", 22, "--smtlib", tmp_path / "out"
    assert cli(*command).returncode == 0
    assert (tmp_path / f"out/{OP}.satisfiable.smt2").exists()
    (tmp_path / "broken.py").write_text(
        "from formal.lang import PTX, rule\n"
        "from formal.models.nvvm import convert_tf32\n"
        "class Broken(convert_tf32.FloatToTf32):\n"
        "    @rule(PTX('cvt'))\n"
        "    def never(self):\n"
        "        return self.relu & ~self.relu\n"
    )
    assert cli(*command, "--models", tmp_path / "broken.py").returncode == 1
    assert not (tmp_path / f"out/{OP}.satisfiable.smt2").exists()
