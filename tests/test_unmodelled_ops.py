"""Ops with no model: their spaces, what is found in them, and what must not be."""

import subprocess

import pytest
from liars import Liar

import formal
from formal import Selection
from formal.api._choice import choose
from formal.backends import SHIPPED_BACKENDS
from formal.catalog import load_models
from formal.errors import UsageError
from formal.facts import AttributeDefinition, Dialect, Entry, OpDefinition, ValueDefinition
from formal.lang.binding import bind
from formal.lang.derivation import derive
from formal.logic.evaluate import predicate
from formal.sources import open_source
from formal.writer import Writer

OWN_THEOREMS = ("verifier-sound", "attributes-matter", "round-trip")


@pytest.fixture(autouse=True)
def without_nvvm_models(without_models):
    """NVIDIA's and AMD's ops are the best known, so they stand for ops that have no model."""
    without_models(*(key for key in load_models() if key.startswith(("nv", "amdgpu"))))


def checked(ops, llvm, **options):
    report = formal.check(ops, Selection(llvm=llvm), known=False, **options)
    return report, [finding for finding in report.findings if finding.theorem in OWN_THEOREMS]


def statuses(report, op):
    return {theorem.name: theorem.status for entry in report.ops if entry.op == op for theorem in entry.theorems}


def model_of(source, name):
    [op] = choose(source, {}, [name], None).ops
    return bind(op, source.dialect)


def values_of(source, name):
    return {field.name: field.values for field in model_of(source, name).space.fields}


def test_types_come_from_the_constraints(live):
    values = values_of(live, "nvvm.tcgen05.st")
    assert set(values["val"]) == {"i32", *(f"vector<{2**n}xi32>" for n in range(1, 8))}
    assert values["offset"] == (None, "i64")
    assert None in values["offset.value"] and 1 in values["offset.value"]
    assert "shape_16x32bx2" in values["shape"]


def test_a_dialects_own_types_vary_in_each_parameter(live):
    types = values_of(live, "nvgpu.tma.prefetch.descriptor")["tensorMapDescriptor"]
    assert all(text.startswith("!nvgpu.tensormap.descriptor<tensor = memref<") for text in types)
    assert any("swizzle = swizzle_128b" in text for text in types) and any("oob = nan" in text for text in types)


def test_an_intrinsic_gives_an_open_variadic_operand_its_types():
    anything = {"types": ("i32", "f32"), "open": True}
    definition = OpDefinition(
        "rocdl.toy",
        operands=(ValueDefinition("args", "variadic", **anything),),
        results=(ValueDefinition("res", **anything),),
        intrinsic="amdgcn_toy",
    )
    entry = Entry("llvm.amdgcn.toy", ("vector<4xf16>", "i32"), ("f32",), immediates=(1,))
    model = bind(derive(definition, [entry]), lambda name: Dialect(name, {definition.name: definition}))
    text = Writer(model, SHIPPED_BACKENDS.pipeline("rocdl").frame).function(model.space.config({"args_1.value": 1}))
    assert "%args_1 = llvm.mlir.constant(1 : i32)" in text
    assert '"rocdl.toy"(%args_0, %args_1) : (vector<4xf16>, i32) -> f32' in text


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        (OpDefinition("nvvm.toy", nested=True), "region"),
        (OpDefinition("nvvm.toy", attributes=(AttributeDefinition("text", "other"),)), "attribute text"),
        (OpDefinition("nvvm.toy", operands=(ValueDefinition("handle"),)), "handle"),
    ],
)
def test_an_op_with_no_space_says_why(definition, reason):
    assert reason in derive(definition).obstacle


def test_a_field_named_like_a_keyword_can_be_searched(live):
    model = model_of(live, "nvgpu.rcp")
    assert model.where('in_operand == "vector<8xf32>"').sort == "bool"


@pytest.mark.llvm_22
def test_list_says_how_each_op_is_checked(release):
    listed = {entry.op: entry for entry in formal.list_ops(Selection(llvm=release), everything=True)}
    assert listed["nvvm.mma.sync"].how == "model"
    assert {entry.how for op, entry in listed.items() if op.startswith("nvvm.")} == {"model"}
    assert {listed[op].how for op in ("rocdl.ballot", "rocdl.cos")} == {"derived"}
    assert [op for op, entry in listed.items() if op.startswith("nv") and entry.how == "unchecked"] == []


@pytest.mark.parametrize(
    ("op", "said"), [("nvvm.inline_ptx", "without a model"), ("nvvm.shfl.snyc", "Did you mean nvvm.shfl.sync?")]
)
def test_an_op_that_cannot_be_checked_is_an_error(release, op, said):
    with pytest.raises(UsageError, match=said):
        checked([op], release)


def test_each_op_gets_a_target_that_has_it(release):
    # No one target has both NVIDIA ops, nor both AMD ones. Only some AMD chips heed boundsCheck.
    ops = ["nvvm.wgmma.fence.aligned", "nvvm.tcgen05.wait", "nvgpu.mbarrier.arrive"]
    ops += ["rocdl.s.wait.dscnt", "rocdl.cvt.scalef32.pk32.f32.fp6", "amdgpu.raw_buffer_load"]
    report, findings = checked(ops, release)
    assert findings == []
    assert [statuses(report, op)["verifier-sound"] for op in ops] == ["held"] * len(ops)
    assert statuses(report, "amdgpu.raw_buffer_load")["attributes-matter"] == "held"


def test_a_constant_of_our_own_choice_is_no_finding(release):
    # ptxas takes no size but 128, and the search tries 1 as well.
    _, findings = checked(["nvvm.fence.proxy.acquire"], release)
    assert [(finding.kind, finding.where) for finding in findings] == [("invalid-ir", "size.value == null")]


def test_a_reproducer_shows_its_fault(release, installation, live, tmp_path):
    _, findings = checked(["nvvm.wgmma.wait.group.sync.aligned", "nvgpu.warpgroup.mma.store"], release)
    assert {finding.kind for finding in findings} == {"illegal-ptx", "invalid-ir"}
    tools = f"{installation.tool('mlir-opt').resolve().parent}:{live.tools.find('ptxas').parent}"
    for finding in findings:
        (tmp_path / "probe.mlir").write_text(finding.reproducer.mlir)
        command = f'PATH="{tools}:$PATH"; {finding.reproducer.command.replace("%s", "probe.mlir")}'
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert finding.reproducer.output in done.stderr


LIES = {
    "lost/aligned": Liar("mlir-translate", "", ("wrong-output",), before="text.replace('<{aligned}>', '<{}>')"),
    "round-trip/changed": Liar("mlir-opt", "", ("wrong-output",), after="text.replace('arrive {aligned}', 'arrive')"),
    "round-trip/refused": Liar(
        "mlir-opt", "", ("invalid-ir",), after="text.replace('arrive {aligned}', 'arrive {aligned')"
    ),
    "illegal-ptx/": Liar("llc", "", ("illegal-ptx",), after="text.replace('arrive.aligned', 'arrive.askew')"),
}


@pytest.mark.parametrize("group", LIES)
def test_a_broken_tool_is_caught(group, installation, tmp_path):
    _, findings = checked(["nvvm.cluster.arrive"], LIES[group].install(tmp_path, installation))
    assert [(f.kind, f.where) for f in findings] == [(LIES[group].kinds[0], "aligned == true")]
    assert findings[0].id.startswith(f"nvvm.cluster.arrive/{group}")


def test_the_same_op_holds_with_honest_tools(release):
    report, _ = checked(["nvvm.cluster.arrive"], release)
    assert [statuses(report, "nvvm.cluster.arrive")[name] for name in OWN_THEOREMS] == ["held"] * 3
    assert report.ops[0].evidence == "exhaustive"


def test_an_attribute_is_not_lost_while_a_case_that_might_heed_it_was_never_lowered():
    # `abs` matters only to the float reductions, which need two open types changed at once.
    report = formal.check(["nvvm.redux.sync"], Selection(record=21), known=False)
    assert statuses(report, "nvvm.redux.sync")["verifier-sound"] == "refuted"
    assert [finding.id for finding in report.findings if "/lost/" in finding.id] == []


def test_an_op_that_never_compiles_is_not_called_sound(installation, release, tmp_path):
    liar = Liar("llc", "", (), before="text.replace('amdgcn.s.wait.dscnt(i16', 'amdgcn.s.wait.dscnt(i7')")
    within = "count == 0" if release >= 22 else "id == 0"
    report, findings = checked(["rocdl.s.wait.dscnt"], liar.install(tmp_path, installation), within=within)
    assert findings == [] and statuses(report, "rocdl.s.wait.dscnt")["verifier-sound"] == "skipped"


def test_an_exhaustive_search_finds_what_the_sample_does(release):
    sampled, whole = (checked(["nvvm.tcgen05.st"], release, exhaustive=e, within="val == i32")[1] for e in (0, 1))
    assert [finding.id for finding in sampled] == [finding.id for finding in whole] != []


def test_a_record_gives_what_the_live_run_did_whatever_the_jobs(release, tmp_path):
    ops = ["nvvm.tcgen05.st", "rocdl.ballot"]
    live = formal.record(tmp_path / "r", ops, Selection(llvm=release, jobs=1))
    recorded = formal.check(ops, Selection(record=tmp_path / "r"), known=False)
    assert live.findings == recorded.findings == checked(ops, release)[0].findings != ()
    assert live.ops == recorded.ops


def test_a_fault_of_llvm_21_that_22_fixed():
    op, group, config = "rocdl.wmma.f16.16x16x16.f16", "immarg", {"args_3.value": None}

    def found(release):
        report = formal.check([op], Selection(record=release), known=False)
        return [f for f in report.findings if f.id.startswith(f"{op}/invalid-ir/{group}")]

    [finding] = found(21)
    with open_source(Selection(record=21)) as source:
        model = model_of(source, op)
    assert predicate(model.space.fields, model.where(finding.where))(model.space.config(config))
    assert found(22) == []
