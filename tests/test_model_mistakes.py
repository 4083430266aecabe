"""A mistake in a model is an error that gives its file and line, in a sentence."""

import re
from textwrap import indent

import pytest

import formal
from formal.api._mistakes import refuse_missed_table
from formal.checks.specification import Specification
from formal.errors import ModelError
from formal.lang.binding import bind
from formal.lang.model import Expected
from formal.models.nvvm.convert_tf32 import FloatToTf32
from formal.records.record import shipped_record

TF32 = "nvvm.convert.float.to.tf32"
RECORD = formal.Selection(record=22)
HEAD = "from formal.lang import *\nfrom formal.models.nvvm import convert_tf32\nclass Own(convert_tf32.FloatToTf32):\n"


def own(tmp_path, body):
    """The class is on line 3 of the file, and its body starts on line 4."""
    (tmp_path / "own.py").write_text(HEAD + indent(body, "    ") + "\n")
    return [tmp_path / "own.py"]


def mapping(expression):
    return f"@lowering\ndef intrinsic(self):\n    return {expression}"


def ruling(expression):
    return f"@rule(PTX('cvt'))\ndef extra(self):\n    return {expression}"


NAME = "dotted('llvm.nvvm.f2tf32', self.rnd)"
NONSENSE = mapping("Instruction(dotted('llvm.nvvm.nonsense', self.rnd), (self.src,))")
MISTAKES = {
    "family": (
        r"family = r'llvm\.nvvm\.f2tf23\..*'",
        4,
        "matches no entry of the instruction table. Did you mean llvm",
    ),
    "map": (NONSENSE, 5, "the map meets no entry of the instruction table, which has no llvm.nvvm.nonsense."),
    "map-with-no-family": (f"family = None\n{NONSENSE}", 6, "the map meets no entry"),
    "map-of-illegal-only": (
        mapping("Instruction(dotted(choose(self.rnd == 'rm', 'llvm.nvvm.f2tf32.rn', 'llvm.nvvm.x')), (self.src,))"),
        5,
        "which has no llvm.nvvm.x",
    ),
    "name": ("name = 'nvvm.convert.flaot.to.tf32'\nearlier_names = ()", 4, f"Did you mean {TF32}?"),
    "dialect": ("name = 'nvmm.convert.float.to.tf32'\nearlier_names = ()", 4, f"Did you mean {TF32}?"),
    "regex": ("family = 'llvm.(nvvm'", 3, "the family is no regular expression"),
    "one-earlier-name": ("earlier_names = 'nvvm.x'", 3, "earlier_names must be a tuple of names"),
    "uncalled-attribute": ("rnd = EnumAttr", 3, "rnd lacks its parentheses"),
    "bare-type": ("src = Operand(32)", 3, "src takes types such as"),
    "plain-name": (mapping("Instruction('llvm.nvvm.f2tf32.rn', (self.src,))"), 6, "is made with dotted"),
    "one-operand": (mapping(f"Instruction({NAME}, (self.src))"), 6, "one operand alone is written"),
    "plain-immediate": (mapping(f"Instruction({NAME}, (self.src, 1))"), 6, "write lift(1)"),
    "term-as-result": (mapping(f"Instruction({NAME}, (self.src,), self.rnd)"), 6, "and this is a Term"),
    "operand-in-name": (mapping("Instruction(dotted('llvm.nvvm', self.src), ())"), 6, "a OneOf is not a term"),
    "lower-op-by-name": (mapping("LowerOp('nvvm.mma.sync', {}, ())"), 6, "takes the class of another model"),
    "unknown-member": (ruling("self.rdn == 'rn'"), 6, "the model has no rdn. Did you mean rnd?"),
    "unknown-part": (ruling("self.src.typ == 'f32'"), 6, "a OneOf has no typ. Did you mean type?"),
    "uncalled-method": (ruling("self.relu & self.intrinsic"), 6, "the uncalled method intrinsic is not a term"),
    "missing-key": (ruling("{'rn': self.relu}['rz']"), 6, "there is no key 'rz' in the dictionary"),
}


@pytest.mark.parametrize(("body", "line", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_a_sentence_with_its_place(tmp_path, body, line, words):
    with pytest.raises(ModelError) as caught:
        formal.prove([TF32], RECORD, models=own(tmp_path, body))
    message = str(caught.value)
    assert message.startswith(f"{tmp_path / 'own.py'}:{line}: ") and words in message
    assert not re.search(r"0x[0-9a-f]{6}|<class|object at", message)


def test_a_map_and_a_family_that_both_miss_exit_2(cli, tmp_path):
    [file] = own(tmp_path, f"family = 'llvm.nvvm.nonesense.*'\n{NONSENSE}")
    done = cli("prove", TF32, "--record", 22, "--models", file)
    assert (done.returncode, done.stdout) == (2, "")
    assert "own.py:4: the family" in done.stderr


def test_two_models_of_one_op_are_an_error_and_an_editors_lock_file_is_not(tmp_path):
    [file] = own(tmp_path, "pass")
    (tmp_path / ".#own.py").symlink_to("nowhere")
    assert formal.prove([TF32], RECORD, models=[tmp_path]).exit_status() == 0
    (tmp_path / "other.py").write_text(file.read_text())
    with pytest.raises(ModelError, match=r"has two models, Own \(.*other.py:3\) and Own \(.*own.py:3\)"):
        formal.prove([TF32], RECORD, models=[tmp_path])


def test_a_shipped_model_is_held_to_the_table_too(monkeypatch):
    monkeypatch.setattr(FloatToTf32, "family", "llvm.nvvm.nonsense")
    record = shipped_record(22)
    with pytest.raises(ModelError, match=r"convert_tf32.py:\d+: the family"):
        refuse_missed_table(Specification.of(bind(FloatToTf32, record.dialect), record))


def test_a_model_is_no_mistake_in_a_release_that_lacks_its_intrinsics(tmp_path):
    (tmp_path / "own.py").write_text(
        "from formal.models.nvvm import matrix_moves\nclass Own(matrix_moves.StMatrix): ...\n"
    )
    [op] = formal.prove(["nvvm.stmatrix"], formal.Selection(record=20), models=[tmp_path]).ops
    assert {theorem.status for theorem in op.theorems} == {"proved"}
    assert "covers-table" not in [theorem.name for theorem in op.theorems]


def test_a_model_of_an_op_that_only_another_release_has_is_absent(tmp_path):
    [op] = formal.prove([TF32], formal.Selection(record=17), models=own(tmp_path, "pass")).ops
    assert op.absent


FLAG_MODEL = """
from formal.lang import *

class Fp8ToF32(Op):
    name, family = "rocdl.cvt.pk.f32.fp8", r"llvm\\.amdgcn\\.cvt\\.pk\\.f32\\.fp8"
    wordSel = BoolAttr()
    src, res = Operand(OneOf("i32")), Result(OneOf("vector<2xf32>"))

    @lowering
    def intrinsic(self):
        return Instruction(dotted("llvm.amdgcn.cvt.pk.f32.fp8"), (self.src, {flag}), self.res)

    @target
    def chip(self):
        return "gfx942"
"""


@pytest.mark.parametrize(("flag", "kinds"), [("self.wordSel", []), ("~self.wordSel", ["wrong-output"])])
def test_a_flag_among_a_maps_operands_is_held_to_the_immediate(release, tmp_path, flag, kinds):
    (tmp_path / "own.py").write_text(FLAG_MODEL.format(flag=flag))
    report = formal.check(["rocdl.cvt.pk.f32.fp8"], formal.Selection(llvm=release), models=[tmp_path])
    assert report.ops[0].accepted == 2
    assert [finding.kind for finding in report.findings] == kinds


def test_a_flag_may_be_printed_as_a_number():
    expected = Expected("llvm.x", ("src", "true", "false"), "")
    assert expected.has_operands(("src", "1", "0"))
    assert not expected.has_operands(("src", "0", "0")) and not expected.has_operands(("src", "2", "0"))
