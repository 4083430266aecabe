"""`explain`, of values and of MLIR files."""

import json
from random import Random

import pytest
from liars import toolchain

import formal
from formal.catalog import load_models
from formal.lang.binding import bind
from formal.lang.reader import configuration
from formal.logic.listing import Listing
from formal.writer import Writer

TF32, WGMMA = "nvvm.convert.float.to.tf32", "nvvm.wgmma.mma_async"
RECORD = formal.Selection(record=22)

KERNEL = """\
// Größe: two conversions and a product.
llvm.func @convert(%x: f32) -> i32 {
  %a = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rz>, sat = #nvvm.sat_mode<none>} loc("k.cu":90:1)
  %b = nvvm.convert.float.to.tf32 %x
      {rnd = #nvvm.fp_rnd_mode<rna>, relu = true}
  llvm.return %b : i32
}
// -----
!odd = vector<4x2xi7>
func.func @product(%a: !odd, %c: vector<2x2xi32>) -> vector<2x2xi32> {
  %d = nvgpu.mma.sync(%a, %a, %c) {mmaShape = [16, 8, 16]} : (!odd, !odd, vector<2x2xi32>) -> vector<2x2xi32>
  return %d : vector<2x2xi32>
}
"""


def test_an_illegal_configuration_gets_its_rule_and_its_neighbours(cli):
    done = cli("explain", TF32, "rnd=rna", "relu=true", "--record", 22)
    assert done.returncode == 0
    assert "relu_needs_rn_or_rz: relu does not combine with rna.  [PTX ISA, cvt]" in done.stdout
    assert "relu=false  -> llvm.nvvm.f2tf32.rna\n" in done.stdout
    assert "rnd=rn  -> llvm.nvvm.f2tf32.rn.relu\n" in done.stdout
    assert "the verifier rejects it: Relu not supported" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("illegal, in LLVM 22")


def test_a_partial_configuration_is_completed(cli):
    done = cli("explain", WGMMA, "shape.n=32", "typeA=bf16", "--record", 22, "--format", "json")
    explained = json.loads(done.stdout)
    assert explained["verdict"] == "legal"
    assert explained["lowers_to"] == "wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16"
    [size] = explained["fragments"]
    assert size["count"] == eval(size["formula"], size["inputs"]) == explained["config"]["inouts.count"] == 16


def test_the_nearest_integers_come_first_and_a_record_says_what_it_never_ran():
    explained = formal.explain(WGMMA, {"shape.n": 203, "typeA": "f16"}, RECORD)
    assert [near.changes for near in explained.nearest] == [{"shape.n": n} for n in (200, 208, 192)]
    assert explained.observed is None


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([TF32, "rounding=rn"], "The fields are: rnd, sat, relu"),
        ([TF32, "rnd=rnaa"], "Did you mean rna?"),
        ([TF32, "rnd"], "expected FIELD=VALUE"),
        ([TF32, "rnd=rn", "rnd=rz"], "given twice"),
        ([WGMMA, "shape.n=eight"], "takes an integer"),
        ([WGMMA, "inouts.count=-1"], "ranges from 0"),
        (["missing.mlir"], "cannot read missing.mlir"),
    ],
)
def test_bad_input_is_named(cli, words, said):
    done = cli("explain", *words, "--record", 22)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_each_op_of_a_file_is_explained_at_its_line(tmp_path, release, encode):
    (tmp_path / "k.mlir").write_bytes(encode(KERNEL))
    legal, illegal, odd = formal.explain_file(tmp_path / "k.mlir", formal.Selection(llvm=release)).ops
    assert [(op.line, op.verdict) for op in (legal, illegal, odd)] == [(3, "legal"), (4, "illegal"), (11, "unmodelled")]
    assert legal.lowers_to == legal.observed.instruction == "llvm.nvvm.f2tf32.rz"
    assert ([rule.name for rule in illegal.broken], illegal.observed.verdict) == (["relu_needs_rn_or_rz"], "rejected")
    assert "vector<4x2xi7>" in odd.reason


def test_a_file_that_does_not_parse_gets_the_parsers_message(cli, tmp_path, release):
    (tmp_path / "k.mlir").write_text(KERNEL.replace("return %d", "return %e"))
    done = cli("explain", "k.mlir", "--llvm", release, cwd=tmp_path)
    assert done.returncode == 2
    assert "k.mlir:12:10: use of undeclared SSA value name" in done.stderr


def test_a_release_that_stops_at_an_invalid_op_still_shows_it(tmp_path, installation):
    """Like LLVM 17 and 19, this mlir-opt has no option to parse without verifying."""
    script = f'#!/bin/sh\ncase "$*" in *very-unsafe*) exit 1;; esac\nexec {installation.tool("mlir-opt")} "$@"\n'
    older = toolchain(tmp_path / "older", installation, mlir_opt=script)
    (tmp_path / "k.mlir").write_text(KERNEL.partition("// -----\n")[2].replace("i7", "i8"))
    explained = formal.explain_file(tmp_path / "k.mlir", formal.Selection(llvm=older))
    assert [(op.line, op.verdict, op.observed.verdict) for op in explained.ops] == [(3, "illegal", "rejected")]
    assert explained.stops == (3,)


@pytest.mark.llvm_22
def test_a_record_judges_a_file_and_names_the_faults_and_the_ops_with_no_model(cli, tmp_path):
    (tmp_path / "k.mlir").write_text(
        """func.func @f(%a: vector<1x4xui8>, %c: vector<1x2xi32>, %n: i32) {
          %d = nvgpu.mma.sync(%a, %a, %c) {mmaShape = [8, 8, 16]}
            : (vector<1x4xui8>, vector<1x4xui8>, vector<1x2xi32>) -> vector<1x2xi32>
          gpu.printf "%d", %n : i32
          return
        }"""
    )
    done = cli("explain", "k.mlir", "--record", 22, cwd=tmp_path)
    assert "problem     u8 is lowered as s8" in done.stdout and "k.mlir:4: gpu.printf  unmodelled" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("2 GPU ops, 1 legal, 1 unmodelled; 1 with a problem")


@pytest.mark.llvm_22
def test_what_a_model_writes_is_read_back_from_the_toolchains_print(live):
    models = [model for op in load_models().values() if (model := bind(op, live.dialect))]
    written = [
        (model, writer, config)
        for model in models
        for writer in [Writer(model, live.backends.pipeline(model.pipeline).frame)]
        for config in Listing(model.space, model.legal, widest=64).draws(3, Random(0))
    ]
    texts = [writer.function(config) for _, writer, config in written]
    owners = [index for index, text in enumerate(texts) for _ in range(text.count("\n") + 1)]
    read = set()
    for op in live.parse("// -----\n".join(texts)).ops:
        model, writer, _ = written[index := owners[op.line - 1]]
        if op.name == model.definition.name:
            assert writer.function(configuration(model, op)) == texts[index]
            read.add(model.key)
    assert len(read) >= 0.9 * len(models)
