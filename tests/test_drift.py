"""Drift: what has changed beside a shipped release, and which part of an op its model goes on judging."""

import dataclasses
import re

import drifted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import formal
from formal.catalog import load_models
from formal.checks.specification import Specification
from formal.errors import ModelError
from formal.facts import AttributeDefinition, Entry, ValueDefinition
from formal.lang.binding import bind
from formal.logic.listing import Listing
from formal.logic.solver import Solver
from formal.proofs import prove
from formal.records.drift import bind_known, drifted_entries, op_changes, renamed_arguments, table_changes, unknown_part
from formal.records.record import shipped_record, shipped_releases
from formal.sources import Selection
from formal.writer import LLVM_FUNCTION, Writer

MODELS = load_models()
TF32, HALVES, TO_F8 = "nvvm.convert.float.to.tf32", "nvvm.convert.f32x2.to.f16x2", "nvvm.convert.f32x2.to.f8x2"
STOCK = shipped_record(22)


def stock(name):
    return STOCK.dialect(name.partition(".")[0]).ops[name]


def changed(op, name, **changes):
    """The definition with one argument changed, or with no changes, removed."""

    def edited(arguments):
        return tuple(replace(a, **changes) if a.name == name else a for a in arguments if changes or a.name != name)

    changes = {key.removeprefix("new_"): value for key, value in changes.items()}
    return replace(op, attributes=edited(op.attributes), operands=edited(op.operands), results=edited(op.results))


def with_case(op, name, case):
    cases = next(attribute.cases for attribute in op.attributes if attribute.name == name)
    return changed(op, name, cases=cases | {case: 2 * max(cases.values())})


def with_attribute(op, attribute):
    return replace(op, attributes=(*op.attributes, attribute))


def dialects_with(*ops):
    def dialect(name):
        shipped = STOCK.dialect(name)
        return replace(shipped, ops=shipped.ops | {op.name: op for op in ops if op.name in shipped.ops})

    return dialect


def configs(model, formula=None):
    return [model.space.named(c) for c in Listing(model.space, model.space.term if formula is None else formula)]


def written(model):
    writer = Writer(model, LLVM_FUNCTION)
    return {writer.function(config) for config in Listing(model.space, model.space.term)}


def parts(op, model=None):
    model = MODELS[model or op.name]
    return bind_known(model, dialects_with(op)), unknown_part(model, dialects_with(op))


def statuses(model, release=22):
    spec = Specification(model, {entry.name: entry for entry in STOCK.table(model.pipeline)}, release, "nvvm")
    return {proof.theorem.name: proof.status for proof in prove(spec)}


@pytest.mark.parametrize("release", shipped_releases())
def test_a_shipped_release_has_no_drift(release):
    record = shipped_record(release)
    for op in MODELS.values():
        whole, known = bind(op, record.dialect), bind_known(op, record.dialect)
        assert (known and (known.definition, known.space.fields)) == (whole and (whole.definition, whole.space.fields))
        assert unknown_part(op, record.dialect) is None
    assert not any(drifted_entries(record.table_named(name), name, release) for name in record.names("tables"))


def test_a_live_release_has_no_drift_from_its_record(live):
    record = shipped_record(live.release)
    for name in record.names("dialects"):
        before, after = record.dialect(name).ops, live.dialect(name).ops
        assert before.keys() == after.keys()
        assert [change for op in before for change in op_changes(before[op], after[op])] == []
    assert table_changes(record.table("nvvm"), live.table("nvvm")) == {}


@pytest.mark.parametrize(
    ("after", "sort", "what"),
    [
        (changed(stock(TF32), "src", new_name="a"), "renamed", "the operand src of OP is now called a"),
        (changed(stock(TF32), "rnd", new_name="mode"), "renamed", "the attribute rnd of OP is now called mode"),
        (changed(stock(TF32), "relu"), "lost", "OP has lost the attribute relu"),
        (with_case(stock(TF32), "rnd", "ro"), "gained", "the attribute rnd of OP has gained the case ro"),
        (changed(stock(TF32), "rnd", default="rn"), "lost", "the attribute rnd of OP now has the default rn"),
        (changed(stock(TF32), "res", types=("i32", "f32")), "gained", "the result res of OP has gained the type f32"),
        (changed(stock(TF32), "src", arity="optional"), "gained", "the operand src of OP is now optional"),
        (
            changed(stock(TF32), "relu", kind="int"),
            "lost",
            "the attribute relu of OP has changed its kind from bool to int",
        ),
    ],
)
def test_each_change_is_one_sentence(after, sort, what):
    assert op_changes(stock(TF32), after) == [(sort, what.replace("OP", TF32))]


def test_arguments_that_differ_in_kind_or_place_are_not_a_rename():
    before = stock(HALVES)
    assert renamed_arguments(before, changed(before, "src_hi", new_name="x", types=("i64",))) == {}
    moved = replace(before, attributes=(replace(before.attributes[-1], name="ftz"), *before.attributes[:-1]))
    assert renamed_arguments(before, moved) == {}
    both = changed(changed(before, "src_hi", new_name="a"), "src_lo", new_name="b")
    assert renamed_arguments(before, both) == {"src_hi": "a", "src_lo": "b"}


def test_changes_of_a_table():
    def entry(name, *parameters, details=()):
        return Entry(f"llvm.nvvm.{name}", parameters, ("i32",), details=details)

    shared, generic = {"details": ("!llvm.ptr<3>",)}, {"details": ("!llvm.ptr",)}
    before = [entry("same"), entry("grows", "f32"), entry("load", "any", **shared), entry("gone", "i8")]
    after = [entry("same"), entry("grows", "f32", "i1"), entry("load", "any", **generic), entry("new", "i16")]
    changes = table_changes([*before, entry("cvt.rna", "f16")], [*after, entry("cvt.rnaway", "f16")])
    assert {name.removeprefix("llvm.nvvm."): change.sort for name, change in changes.items()} == {
        "grows": "gained", "new": "gained", "load": "lost", "gone": "lost",
        "cvt.rna": "renamed", "cvt.rnaway": "renamed",
    }  # fmt: skip
    assert changes["llvm.nvvm.load"].what.endswith("from (!llvm.ptr<3>) -> (i32) to (!llvm.ptr) -> (i32)")


def test_a_missing_entry_has_drifted_only_in_a_newer_release():
    table = [entry for entry in STOCK.table("nvvm") if entry.name != "llvm.nvvm.f2tf32.rn"]
    assert drifted_entries(tuple(table), "nvvm", 22) == set()
    assert drifted_entries(tuple(table), "nvvm", 23) == {"llvm.nvvm.f2tf32.rn"}


def test_renamed_arguments_keep_the_models_field_names():
    op = changed(changed(stock(HALVES), "rnd", new_name="mode"), "random_bits", new_name="bits")
    known, unknown = parts(op)
    before = bind(MODELS[HALVES], STOCK.dialect)
    assert configs(known, known.legal) == configs(before, before.legal)
    assert written(known) == {text.replace("rnd =", "mode =") for text in written(before)}
    assert unknown is None


@pytest.mark.parametrize(("name", "attribute"), [(TF32, "rnd"), (TF32, "sat"), ("nvvm.ldmatrix", "eltType")])
def test_a_new_case_is_left_to_the_derived_model(name, attribute):
    known, unknown = parts(with_case(stock(name), attribute, "novel"))
    assert known.space.fields == bind(MODELS[name], STOCK.dialect).space.fields
    assert unknown.key == f"{name}@drift" and not unknown.rules
    values = unknown.space.field(attribute).values
    assert [v for v in values if Listing(unknown.space, unknown.where(f"{attribute} == '{v}'")).count()] == ["novel"]


def test_a_new_flag_is_left_to_the_derived_model():
    name = "spirv.KHR.CooperativeMatrixMulAdd"
    known = bind_known(MODELS[name], dialects_with(with_case(stock(name), "matrix_operands", "Novel")))
    assert known.space.fields == bind(MODELS[name], STOCK.dialect).space.fields


def test_a_new_default_is_not_taken_for_the_old_one():
    known, unknown = parts(changed(with_case(stock(TF32), "sat", "clamp"), "sat", default="clamp"))
    assert all(re.search(r"sat_mode<(none|satfinite)>", text) for text in written(known))
    assert {config["sat"] for config in configs(unknown)} == {"clamp"}


def test_new_optional_arguments_are_absent_and_counted_in_the_segments():
    op = with_attribute(stock(HALVES), AttributeDefinition("ftz", "unit", optional=True))
    scale = ValueDefinition("scale", "optional", ("f16",))
    known, unknown = parts(replace(op, operands=(scale, *op.operands), segments="operandSegmentSizes"))
    assert {re.search(r"array<i32: (.*?)>", text)[1] for text in written(known)} == {"0, 1, 1, 0", "0, 1, 1, 1"}
    assert not any("ftz" in text for text in written(known))
    assert {(c["ftz"], c["scale"]) for c in configs(unknown)} == {(True, None), (True, "f16"), (False, "f16")}


def test_a_lost_type_leaves_the_space_and_a_gained_one_is_derived():
    known, unknown = parts(changed(stock(TO_F8), "dst", types=("i16", "i32")))
    assert {config["dst"] for config in configs(known, known.legal)} == {"i16"}
    assert {config["dst"] for config in configs(unknown)} == {"i32"}


def test_a_lost_attribute_stays_at_its_default():
    known, unknown = parts(changed(stock(TF32), "sat"))
    assert {config["sat"] for config in configs(known, known.legal)} == {"none"}
    assert not any("sat" in text for text in written(known)) and unknown is None


@pytest.mark.parametrize(
    "op",
    [
        with_attribute(stock(TF32), AttributeDefinition("lanes", "int", "{} : i32")),
        replace(stock(TF32), operands=(*stock(TF32).operands, ValueDefinition("seed", "one", ("i16",)))),
        changed(stock(TF32), "relu", kind="int", default=0),
        changed(stock(TF32), "res", types=("f32",)),
        changed(stock(TF32), "src"),
        changed(stock(TF32), "rnd"),
    ],
    ids=["required-attribute", "required-operand", "kind", "type", "lost-operand", "nothing-legal"],
)
def test_an_op_that_the_model_cannot_write_is_derived_whole(op):
    known, unknown = parts(op)
    assert known is None
    assert (unknown.definition, unknown.key) == (op, f"{TF32}@drift")
    assert unknown.space.contains(unknown.space.config({}))


def test_a_rule_that_a_lost_case_makes_unbreakable_is_no_inconsistency():
    cases = {case: n for case, n in stock(TF32).attributes[0].cases.items() if case != "rna"}
    known, _ = parts(changed(stock(TF32), "rnd", cases=cases))
    verdicts = statuses(known)
    assert verdicts["rules-independent"] == verdicts["covers-table"] == "skipped"
    assert verdicts["lowering-injective"] == "proved"


def test_drift_does_not_excuse_what_is_refuted_without_it():
    known, _ = parts(with_case(stock("nvvm.mma.sync"), "layoutA", "novel"))
    assert statuses(known, release=24)["covers-table"] == "refuted"


def test_a_higher_op_is_judged_though_its_lower_op_has_drifted():
    known, unknown = parts(changed(stock("nvvm.ldmatrix"), "num", kind="enum", cases={"x1": 1}), "nvgpu.ldmatrix")
    assert statuses(known)["refines"] == "proved" and unknown is None


@pytest.mark.parametrize("declared", ["rnd = IntAttr()", "novel = IntAttr()"])
def test_a_users_mistake_is_still_an_error_under_drift(tmp_path, declared):
    (tmp_path / "own.py").write_text(
        "from formal.lang import IntAttr\nfrom formal.models.nvvm import convert_tf32\n"
        f"class Own(convert_tf32.FloatToTf32):\n    {declared}\n"
    )
    op = with_attribute(stock(TF32), AttributeDefinition("novel", "unit", optional=True))
    with pytest.raises(ModelError, match=r"own.py:4: .* not as int"):
        bind_known(load_models([tmp_path])[TF32], dialects_with(op))


@pytest.mark.llvm_22
def test_every_model_is_consistent_with_llvm_23s_table(installation, tmp_path):
    report = formal.prove(["nvvm", "nvgpu"], Selection(llvm=drifted.toolchain(tmp_path, installation, "llvm-23-table")))
    assert report.exit_status() == 0
    assert {theorem.status for op in report.ops for theorem in op.theorems} == {"proved", "refuted"}


@pytest.mark.parametrize("release", [20, 21])
def test_an_older_release_that_reports_a_newer_version_refutes_no_model(release):
    record = shipped_record(release)
    for model in filter(None, (bind_known(op, record.dialect) for name, op in MODELS.items() if name[:2] == "nv")):
        spec = dataclasses.replace(Specification.of(model, record), release=24)
        assert "inconsistent-model" not in {fault.kind for proof in prove(spec) for fault in proof.faults}, model.key


def single_edits(op):
    for a in op.attributes:
        yield from (changed(op, a.name), changed(op, a.name, new_name="other"))
        yield changed(op, a.name, optional=not a.optional, default=None)
        yield changed(op, a.name, kind="other", cases={}, default=None, parts=())
        if a.cases:
            yield with_case(op, a.name, "novel")
            yield changed(op, a.name, cases=dict(list(a.cases.items())[:1]), default=None)
    for value in (*op.operands, *op.results):
        yield from (changed(op, value.name), changed(op, value.name, new_name="other"))
        yield from (changed(op, value.name, arity=arity) for arity in ("one", "optional", "variadic"))
        yield changed(op, value.name, types=("i128", *value.types[1:]))


@given(data=st.data())
def test_no_single_change_ends_a_run_or_refutes_a_model(data):
    op = MODELS[data.draw(st.sampled_from([name for name in MODELS if re.search("convert|matrix$|KHR", name)]))]
    dialects = dialects_with(data.draw(st.sampled_from(list(single_edits(stock(op.name))))))
    known, unknown = bind_known(op, dialects), unknown_part(op, dialects)
    for model in filter(None, (known, unknown)):
        assert Writer(model, LLVM_FUNCTION).function(Solver().find(model.space.term, model.space.fields))
    if known:
        kinds = {fault.kind for proof in prove(Specification.of(known, STOCK)) for fault in proof.faults}
        assert "inconsistent-model" not in kinds
