"""Each proved theorem holds of the shipped models, and is refuted by a model that is broken on purpose."""

import pytest

import formal
from formal.api._judge import judge
from formal.lang import PTX, Instruction, dotted, lowering, rule
from formal.lang.binding import bind
from formal.logic import solver
from formal.models.nvgpu.mma import NvgpuMmaSync
from formal.models.nvvm.convert_tf32 import FloatToTf32
from formal.models.nvvm.mma import MmaSync
from formal.triage.known import KnownFindings

FOUR = ["nvvm.convert.float.to.tf32", "nvvm.mma.sync", "nvvm.wgmma.mma_async", "nvgpu.mma.sync"]


@pytest.fixture
def refuted(recorded):
    """The findings of a model's proved theorems, by theorem."""

    def prove(op):
        judgement = judge(bind(op, recorded.dialect), recorded, KnownFindings.of_release(recorded.release), None)
        new = {finding.theorem: finding for finding in judgement.findings if not finding.known}
        assert set(new) <= {theorem.name for theorem in judgement.report.theorems if theorem.status == "refuted"}
        return new

    return prove


def test_the_shipped_models_are_consistent_and_only_the_kinds_are_out_of_reach():
    report = formal.prove(FOUR, formal.Selection(record=22), known=False)
    [finding] = report.findings
    assert (finding.op, finding.kind, finding.count) == ("nvvm.mma.sync", "unreachable-intrinsic", 50)
    assert all(".kind.f8f6f4." in name for name in finding.intrinsics)
    proved = {theorem.name for op in report.ops for theorem in op.theorems if theorem.status == "proved"}
    assert proved == {
        "satisfiable",
        "rules-independent",
        "lowering-total",
        "lowering-injective",
        "covers-table",
        "refines",
    }


def test_contradictory_rules_refute_satisfiable(refuted):
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def rounds_up(self):
            return self.rnd == "rp"

    assert refuted(Broken)["satisfiable"].kind == "inconsistent-model"


def test_a_rule_that_follows_from_the_others_refutes_rules_independent(refuted):
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def never_rounds_down(self):
            return self.rnd != "rm"

    finding = refuted(Broken)["rules-independent"]
    assert "never_rounds_down" in finding.summary
    assert finding.config["rnd"] == "rm"


def test_a_rule_too_many_refutes_covers_table(refuted):
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def only_rna_saturates(self):
            return ~self.saturates | (self.rnd == "rna")

    expected = {f"llvm.nvvm.f2tf32.{rnd}{relu}.satfinite" for rnd in ("rn", "rz") for relu in ("", ".relu")}
    assert set(refuted(Broken)["covers-table"].intrinsics) == expected


def test_a_dropped_rule_refutes_lowering_total(refuted):
    class Broken(MmaSync):
        c_register_count = None

    finding = refuted(Broken)["lowering-total"]
    assert finding.config["operandC.count"] != finding.expected.partition("->")[2].count(",") + 1


def test_a_dropped_shape_rule_leaves_configurations_without_a_target(refuted):
    class Broken(MmaSync):
        shape_suits_type = None

    assert refuted(Broken)["lowering-total"].id.endswith("/undefined")


def test_a_map_that_forgets_an_attribute_refutes_lowering_injective(refuted):
    class Broken(FloatToTf32):
        @lowering
        def intrinsic(self):
            return Instruction(dotted("llvm.nvvm.f2tf32", self.rnd), operands=(self.src,))

    assert refuted(Broken)["lowering-injective"].config["rnd"] in ("rn", "rz", "rna")


def test_bf16_pairs_that_are_not_packed_refute_refines(refuted):
    from dataclasses import replace

    from formal.lang import choose

    class Broken(NvgpuMmaSync):
        @lowering
        def nvvm_op(self):
            lower = super().nvvm_op()
            unpacked = choose(self.a_type == "bf16", "vector<2xbf16>", lower.fields["operandA.element"])
            return replace(lower, fields={**lower.fields, "operandA.element": unpacked})

    finding = refuted(Broken)["refines"]
    assert finding.config["matrixA.element"] == "bf16"
    assert "a_register_type" in finding.summary


def test_a_solver_that_gives_up_is_no_verdict(monkeypatch):
    monkeypatch.setattr(solver, "STEP_LIMIT", 50)
    report = formal.prove(["nvvm.mma.sync"], formal.Selection(record=22))
    assert "unknown" in {theorem.status for theorem in report.ops[0].theorems}
    assert report.exit_status() == 2
