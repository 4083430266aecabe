"""Baselines, a dialect's settings, and the MLIR files that `explain` and `--missing-from` read."""

import tomllib
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from fuzzing import damaged_bytes, damaged_text
from hypothesis import given, settings

import formal
from formal.catalog import load_models
from formal.emit.lit.coverage import uses_in
from formal.errors import UsageError
from formal.ir.mlir_ops import ops_in
from formal.lang.binding import bind
from formal.lang.reader import Unmodelled, configuration
from formal.results.finding import Finding
from formal.sources import newest_record
from formal.sources.own_dialect import read_own_dialect
from formal.toml_file import DEEPEST, TomlFile
from formal.triage.baseline import read_baseline

TF32 = "nvvm.convert.float.to.tf32"
BASELINE = f"""\
version = 1  # ours

# It's "fixed" in 22.
[[finding]]
id = "{TF32}/cannot-select/Cannot-select-intrinsic"
kind = "cannot-select"
where = 'rnd == "rna" and sat == satfinite'
reason = \"""As in:
[[finding]]
# 12\"""
[["finding"]]
'id' = "a.b/unreachable"
kind = "unreachable-intrinsic"
where = "false"
reason = '''
it's so'''
intrinsics = ["llvm.a", 'llvm.b']
"""
SETTINGS = """\
name = "math"
td = "mlir/Dialect/Math/IR/MathOps.td"
opt = "mlir-opt"
includes = ["."]
pipeline = ["--convert-math-to-llvm", '--chip={target}']
ends_in = "amdgcn"
"""
KERNEL = """\
func.func @f(%x: f32, %a: vector<4x2xf16>, %b: vector<2x2xf16>) {
  // expected-error @+1 {{Relu not supported}}
  %0 = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>, relu = true} loc("k.cu":9:1)
  %1 = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [16, 8, 16]}
    : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}
"""
PRINTED = (
    '%1 = "nvgpu.mma.sync"(%a, %b, %b) <{mmaShape = [16, 8, 16], tf32Enabled}>'
    " : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>",
    '%1 = "nvvm.mma.sync"(%a, %a, %a, %c, %c) <{layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,'
    " operandSegmentSizes = array<i32: 2, 1, 2>, shape = #nvvm.shape<m = 16, n = 8, k = 8>}>"
    " : (vector<2xf16>, vector<2xf16>, vector<2xf16>, f32, f32) -> !llvm.struct<(f32, f32)>",
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "file"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def test_a_string_that_looks_like_a_table_or_a_comment_is_a_string(saved):
    path = saved(BASELINE)
    first, second = read_baseline(path).entries
    assert first.known.reason == "As in:\n[[finding]]\n# 12"
    assert first.text.startswith("# It's") and first.text.endswith('# 12"""\n')
    assert (first.known.place, second.known.place) == (f"{path}:7", f"{path}:14")


@given(damaged_text(BASELINE) | damaged_bytes(BASELINE.encode()))
def test_a_baseline_is_refused_or_means_the_same_after_an_update(saved, content):
    path = saved(content)
    try:
        baseline = read_baseline(path)
    except UsageError as error:
        assert str(error).startswith(str(path))
        return
    tables = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("finding", [])
    assert [entry.known.reason for entry in baseline.entries] == [table["reason"] for table in tables]
    baseline.updated([], ()).write(path)
    assert path.read_bytes() == (content if isinstance(content, bytes) else content.encode())

    known = {entry.known.id: entry.known for entry in baseline.entries}.values()
    moved = [Finding(k.id, k.op, "", k.kind, False, 1, "moved", "", None, intrinsics=("llvm.b", "c")) for k in known]
    baseline.updated(moved, {entry.model for entry in baseline.entries}).write(path)
    after = [entry.known for entry in read_baseline(path).entries]
    assert [(k.id, k.reason) for k in after] == [(entry.known.id, entry.known.reason) for entry in baseline.entries]
    assert {k.id for k in after if k.where == "moved" and set(k.intrinsics) == {"llvm.b", "c"}} == {k.id for k in known}


def test_a_missing_verifier_check_in_a_baseline_is_known_however_its_condition_is_spaced(saved):
    path, llvm = saved("version = 1"), formal.Selection(record=22)
    formal.check(["nvgpu.ldmatrix"], llvm, known=False, baseline=path, update_baseline=True)
    text = path.read_text()
    assert "broken == " in text
    report = formal.check(["nvgpu.ldmatrix"], llvm, known=False, baseline=saved(text.replace(" == ", "==")))
    assert (report.exit_status(), report.stale) == (0, ())


@given(damaged_text(SETTINGS) | damaged_bytes(SETTINGS.encode()))
def test_a_dialects_settings_are_read_as_they_stand_or_refused(saved, installation, content):
    path = saved(content)
    try:
        dialect = read_own_dialect(path, installation)
    except UsageError as error:
        assert str(error).startswith(str(path))
    else:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        assert (dialect.name, list(dialect.pipeline.own_passes)) == (written["name"], written["pipeline"])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a = " + "[" * (DEEPEST + 1) + "]" * (DEEPEST + 1), "limit of 50"),
        ("a" + ".a" * 500_000 + " = 1", "limit of 50"),
        ("[a" + ' . "b c"' * 100_000 + "]", "limit of 50"),
        ("a = " + "9" * 100_000, "too long"),
        ('a = """' + '\\"""\n' * 100_000, "not TOML"),
        ('a = "' + '\\"' * 200_000, "not TOML"),
    ],
    ids=["brackets", "dotted", "quoted", "integer", "open-lines", "open-string"],
)
def test_toml_that_would_take_long_is_refused(saved, text, says):
    with pytest.raises(UsageError, match=says):
        TomlFile(saved(text))


def test_what_a_string_or_a_comment_holds_is_no_nesting(saved):
    text = "[a." * 100
    assert TomlFile(saved(f"# {text}\na = '{text}'")).settings == {"a": text}


@settings(max_examples=settings.default.max_examples // 6)
@given(damaged_text(KERNEL))
def test_a_damaged_mlir_file_has_its_ops_at_their_lines_or_gets_a_message(saved, live, text):
    path = saved(text)
    lines = path.read_text().split("\n")
    uses, unread = uses_in([path], [TF32, "nvgpu.mma.sync"], live)
    assert all(use.op.name in "".join(lines[use.op.line - 1 :]) for use in uses)
    assert all(place.startswith(f"{path}:") for place in unread)


@pytest.mark.parametrize(
    "extra",
    ['note = " loc(1) \\" -> {"', "set = affine_set<(d0) : (d0 >= 0)>", f"wide = {'9' * 5000} : i20000"],
    ids=["string", "affine-set", "integer"],
)
def test_other_attributes_hide_no_op(live, extra):
    wide = f"  %w = arith.constant {'9' * 5000} : i20000\n  return"
    parsed = live.parse(KERNEL.replace("relu = true", f"relu = true, {extra}").replace("  return", wide))
    assert [(op.line, op.attributes["relu"]) for op in parsed.ops if op.name == TF32] == [(3, "true")]


@pytest.mark.parametrize(
    "text", ['"' + '\\"' * 500_000, "loc(" * 500_000, "module {" * 100_000], ids=["string", "location", "regions"]
)
def test_an_mlir_file_that_is_all_one_thing_gets_a_message(live, text):
    assert live.parse(text).errors


@pytest.mark.parametrize(
    "comment",
    ["a" * 500_000, "expected-error" + " " * 500_000, f"expected-error @+{'9' * 5000} {{{{x}}}}"],
    ids=["word", "spaces", "offset"],
)
def test_a_long_comment_does_not_hide_what_a_test_expects(saved, live, comment):
    (use,), _ = uses_in([saved(f"{KERNEL}// {comment}")], [TF32], live)
    assert use.errors == ["Relu not supported"]


def test_each_of_many_marks_finds_the_op_below(saved, live):
    marks = "// expected-error @below {{x}}\n" * 50_000
    (use,), _ = uses_in([saved(KERNEL.replace("  // expected", f"{marks}// expected"))], [TF32], live)
    assert len(use.errors) == 50_001


@cache
def model_of(name):
    return name in ("nvgpu.mma.sync", "nvvm.mma.sync") and bind(load_models()[name], newest_record().dialect)


@settings(max_examples=settings.default.max_examples // 2)
@given(damaged_text(*PRINTED))
def test_any_op_has_a_configuration_of_its_space_or_is_unmodelled(text):
    for op in ops_in(text):
        if model := model_of(op.name):
            with suppress(Unmodelled):
                assert model.space.contains(configuration(model, op))


def test_an_attribute_with_many_numbers_is_unmodelled():
    (op,) = ops_in(PRINTED[0])
    assert configuration(model_of(op.name), op)
    with pytest.raises(Unmodelled, match="no mmaShape"):
        configuration(model_of(op.name), replace(op, attributes={"mmaShape": str(list(range(90_000, 100_000)))}))
