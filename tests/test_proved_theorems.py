"""Each proved theorem holds of the shipped models, and is refuted by a model that is broken on purpose."""

from dataclasses import replace

import pytest

import formal
from formal.checks.specification import Specification
from formal.lang import PTX, Instruction, OneOf, Op, Operand, Result, choose, dotted, lift, lowering, rule
from formal.lang.binding import bind
from formal.logic import solver
from formal.models.nvgpu.mma import NvgpuMmaSync
from formal.models.nvvm.convert_tf32 import FloatToTf32
from formal.models.nvvm.matrix_moves import LdMatrix, StMatrix
from formal.models.nvvm.mma import MmaSync
from formal.models.nvvm.wmma_memory import WmmaLoad
from formal.proofs import prove
from formal.records.record import shipped_record

FOUR = ["nvvm.convert.float.to.tf32", "nvvm.mma.sync", "nvvm.wgmma.mma_async", "nvgpu.mma.sync"]


def specification(op, release=22):
    return Specification.of(bind(op, shipped_record(release).dialect), shipped_record(release))


def statuses(op):
    return {proof.theorem.name: proof.status for proof in prove(specification(op))}


def refuted(op):
    """The faults of each theorem that the model refutes."""
    return {proof.theorem.name: proof.faults for proof in prove(specification(op)) if proof.status == "refuted"}


def values(op, fault):
    return specification(op).model.space.named(fault.config)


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


def test_contradictory_rules_refute_satisfiable():
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def rounds_up(self):
            return self.rnd == "rp"

    assert refuted(Broken)["satisfiable"][0].kind == "inconsistent-model"


def test_a_rule_that_follows_from_the_others_refutes_rules_independent():
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def never_rounds_down(self):
            return self.rnd != "rm"

    [fault] = refuted(Broken)["rules-independent"]
    assert "never_rounds_down" in fault.summary
    assert values(Broken, fault)["rnd"] == "rm"


def test_a_rule_too_many_refutes_covers_table():
    class Broken(FloatToTf32):
        @rule(PTX("cvt"))
        def only_rna_saturates(self):
            return ~self.saturates | (self.rnd == "rna")

    expected = {f"llvm.nvvm.f2tf32.{rnd}{relu}.satfinite" for rnd in ("rn", "rz") for relu in ("", ".relu")}
    assert {fault.entry for fault in refuted(Broken)["covers-table"]} == expected


def test_a_dropped_rule_refutes_lowering_total():
    class Broken(MmaSync):
        c_register_count = None

    [fault] = refuted(Broken)["lowering-total"]
    assert values(Broken, fault)["operandC.count"] != fault.expected.partition("->")[2].count(",") + 1


def test_a_dropped_shape_rule_leaves_configurations_without_a_target():
    class Broken(MmaSync):
        shape_suits_type = None

    assert refuted(Broken)["lowering-total"][0].group.endswith("/undefined")


def test_a_map_that_forgets_an_attribute_refutes_lowering_injective():
    class Broken(FloatToTf32):
        @lowering
        def intrinsic(self):
            return Instruction(dotted("llvm.nvvm.f2tf32", self.rnd), operands=(self.src,))

    assert values(Broken, refuted(Broken)["lowering-injective"][0])["rnd"] in ("rn", "rz", "rna")


def test_bf16_pairs_that_are_not_packed_refute_refines():
    class Broken(NvgpuMmaSync):
        @lowering
        def nvvm_op(self):
            lower = super().nvvm_op()
            unpacked = choose(self.a_type == "bf16", "vector<2xbf16>", lower.fields["operandA.element"])
            return replace(lower, fields={**lower.fields, "operandA.element": unpacked})

    [fault] = refuted(Broken)["refines"]
    assert values(Broken, fault)["matrixA.element"] == "bf16"
    assert "a_register_type" in fault.summary


def test_a_pointer_in_another_address_space_refutes_lowering_total():
    class Init(Op):
        name, family = "nvvm.mbarrier.init", r"llvm\.nvvm\.mbarrier\.init\.shared"
        addr, count = Operand(OneOf("!llvm.ptr<3>", "!llvm.ptr")), Operand(OneOf("i32"))

        @lowering
        def intrinsic(self):
            return Instruction(dotted("llvm.nvvm.mbarrier.init.shared"), (self.addr, self.count))

    class Mended(Init):
        @rule(PTX("mbarrier.init"))
        def is_shared(self):
            return self.addr.type == "!llvm.ptr<3>"

    [fault] = refuted(Init)["lowering-total"]
    assert (values(Init, fault)["addr"], fault.expected) == ("!llvm.ptr", "(!llvm.ptr<3>, i32) -> ()")
    assert statuses(Mended)["lowering-total"] == "proved"


def test_an_integer_in_place_of_an_overloaded_pointer_refutes_lowering_total():
    class Broken(WmmaLoad):
        @lowering
        def intrinsic(self):
            return replace(super().intrinsic(), operands=(self.stride, self.stride))

    assert refuted(Broken)["lowering-total"][0].expected.startswith("(anyptr, i32)")


def test_the_types_of_an_entry_outside_the_family_count_too():
    class Broken(FloatToTf32):
        @lowering
        def intrinsic(self):
            usual = super().intrinsic()
            return replace(
                usual, name=dotted(choose(self.rnd == "rz", "llvm.nvvm.f2bf16", "llvm.nvvm.f2tf32"), self.rnd)
            )

    assert "llvm.nvvm.f2bf16.rz" in refuted(Broken)["lowering-total"][0].summary


def test_a_map_with_no_field_leaves_nothing_to_prove():
    class LaneId(Op):
        name, family = "nvvm.read.ptx.sreg.laneid", r"llvm\.nvvm\.read\.ptx\.sreg\.laneid"
        res = Result(OneOf("i32"))

        @rule(PTX("laneid"))
        def anything(self):
            return lift(True)

        @lowering
        def intrinsic(self):
            return Instruction(dotted("llvm.nvvm.read.ptx.sreg.laneid"), (), self.res)

    class Mistyped(LaneId):
        res = Result(OneOf("i64"))

    assert statuses(LaneId) == {}
    assert statuses(Mistyped) == {"lowering-total": "refuted"}


def test_injectivity_is_left_out_where_only_one_meaning_is_legal():
    class One(FloatToTf32):
        @rule(PTX("cvt"))
        def is_plain(self):
            return (self.rnd == "rn") & ~self.relu & (self.sat == "none")

    assert statuses(FloatToTf32)["lowering-injective"] == "proved"
    assert "lowering-injective" not in statuses(One)


def test_nothing_is_proved_of_a_model_with_no_legal_configuration():
    class Broken(MmaSync):
        @rule(PTX("mma"))
        def never(self):
            return self.shape.m != self.shape.m

    assert "proved" not in statuses(Broken).values()


@pytest.mark.parametrize(("op", "release"), [(FloatToTf32, 22), (StMatrix, 20)], ids=["whole", "inline-ptx"])
def test_no_legal_configuration_is_untabled(op, release):
    assert specification(op, release).untabled() == {}


def test_legal_configurations_that_the_table_lacks_are_counted():
    spec = specification(LdMatrix)
    name = "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16"
    assert name not in spec.untabled()
    lacking = replace(spec, table={key: entry for key, entry in spec.table.items() if key != name})
    # From a shared and from a generic address.
    assert lacking.untabled() == spec.untabled() | {name: 2}


def test_a_solver_that_gives_up_is_no_verdict(monkeypatch):
    monkeypatch.setattr(solver, "STEP_LIMIT", 50)
    report = formal.prove(["nvvm.mma.sync"], formal.Selection(record=22))
    assert "unknown" in {theorem.status for theorem in report.ops[0].theorems}
    assert report.exit_status() == 2
