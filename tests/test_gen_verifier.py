"""`gen-verifier`: the C++ is compiled, loaded into the real `mlir-opt`, and held to the models."""

import json
import re
import subprocess
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest
from clang_format import get_executable
from plugins import AHEAD_OF_THE_VERIFIER, build, compiler, errors

import formal
from formal.catalog import load_models, select
from formal.emit.cpp.checks import message_of
from formal.errors import UsageError
from formal.generate.effort import Extent
from formal.generate.neighbours import Neighbours
from formal.lang.reader import readings
from formal.records.drift import bind_known
from formal.records.record import shipped_record
from formal.toolchain.formatter import STYLE
from formal.writer import Writer

# Each plugin is compiled once, by one worker.
pytestmark = pytest.mark.xdist_group("plugins")

WGMMA, RANDOM = "nvvm.wgmma.mma_async", "gpu.subgroup_reduce@gpu-nvvm"
RANDOM_RULES = Path(__file__).with_name("random_rules.py")
RECORD = formal.Selection(record=22)
COMPLETE = ("nvvm", "nvgpu", "amdgpu")
RULE = "breaks the rule"


class Plugin(NamedTuple):
    folder: Path
    library: Path
    ops: dict


def plugin_of(folder, installation, release, ops, **options):
    written = formal.gen_verifier(folder, ops, formal.Selection(record=release), plugin=True, **options)
    return Plugin(folder, build(folder, installation), {op.model: op for op in written.ops})


@pytest.fixture(scope="module")
def every_rule(tmp_path_factory, installation, release):
    ops, folder = [*COMPLETE, "gpu.*@gpu-nvvm"], tmp_path_factory.mktemp("every rule")
    return plugin_of(folder, installation, release, ops, all_rules=True, models=[RANDOM_RULES])


@pytest.fixture(scope="module")
def missing(tmp_path_factory, installation, release):
    ops = [*COMPLETE, "spirv", "gpu.*@gpu-spirv"]
    return plugin_of(tmp_path_factory.mktemp("missing"), installation, release, ops)


def recorded_ops(release, patterns):
    """Each model that has rules, with its writer and its probes by configuration."""
    record = shipped_record(release)
    for op in select(load_models(), patterns):
        if (model := bind_known(op, record.dialect)) and model.rules:
            [observed] = record.observe({model: ()}, Extent())
            writer = Writer(model, record.backends.pipeline(model.pipeline).frame)
            yield model, writer, {probe.config: probe for probe in observed.probes}


def is_ambiguous(model, config):
    """Whether other configurations are written the same. They may break other rules."""
    named = model.space.named(config)
    texts = {
        value.name: value.types.spell(lambda term: named[term.data.name] if term.op == "var" else term.data)
        for value in (*model.operands, *model.results)
    }
    return any(len(readings(model, name, types)) > 1 for name, types in texts.items())


def disagrees(model, config, error):
    broken = model.rules_in(model.broken(config))
    if not (error and broken):
        return bool(error or broken)
    return not error.endswith(message_of(broken[0])) and not is_ambiguous(model, config)


@pytest.mark.llvm_22
def test_the_plugin_agrees_with_the_model_on_every_probe(every_rule, installation, release):
    """A record keeps few of the probes that were rejected, so all the mutations of some legal ones are added."""
    judged, wrong, shown = 0, [], set()
    for model, writer, probes in recorded_ops(release, [*COMPLETE, "gpu.*@gpu-nvvm"]):
        assert every_rule.ops[model.key].rules == tuple(rule.name for rule in model.rules)
        legal = [config for config in probes if not model.broken(config)]
        neighbours = Neighbours(model, model.space, {field.name: field.values for field in model.space.fields})
        around = Random(0).sample(legal, min(len(legal), 6))
        configs = list(dict.fromkeys([*probes, *(near for config in around for near in neighbours.wide(config))]))
        said = errors(every_rule.library, installation, writer, configs, AHEAD_OF_THE_VERIFIER)
        for config in configs:
            error = said.get(config, "")
            if error and RULE not in error:
                # The parser or the op's definition has refused it, as they do with no plugin.
                assert config not in probes or probes[config].verdict != "accepted", (model.key, error)
                continue
            judged += 1
            shown.add(error)
            wrong += [(writer.function(config), error)] if disagrees(model, config, error) else []
    assert not wrong, (len(wrong), wrong[:3])
    assert judged > 40_000 and len(shown) > 300


def test_random_terms_mean_the_same_in_cpp(every_rule, installation, release):
    record, random = shipped_record(release), Random(0)
    model = bind_known(load_models([RANDOM_RULES])[RANDOM], record.dialect)
    assert not every_rule.ops[RANDOM].unwritten
    drawn = ({field.name: random.choice(field.values) for field in model.space.fields} for _ in range(12_000))
    configs = {model.space.config(values | {"result": values["value"]}): None for values in drawn}
    configs = list(filter(model.space.contains, configs))
    writer = Writer(model, record.backends.pipeline(model.pipeline).frame)
    said = errors(every_rule.library, installation, writer, configs, AHEAD_OF_THE_VERIFIER)
    assert not [(model.space.named(c), said.get(c)) for c in configs if disagrees(model, c, said.get(c, ""))][:3]
    assert len(set(said.values())) > 45 and len(said) < 0.8 * len(configs)


@pytest.mark.llvm_22
def test_after_the_stock_verifier_no_check_is_missing_and_nothing_legal_is_refused(missing, installation, release):
    refused, lost = 0, set()
    for model, writer, probes in recorded_ops(release, [*COMPLETE, "spirv", "gpu.*@gpu-spirv"]):
        accepted, crashing = ([c for c in probes if probes[c].verdict == end] for end in ("accepted", "crashed"))
        crashing = list(filter(model.broken, crashing))
        said = errors(missing.library, installation, writer, accepted)
        # An op that crashes the verifier never reaches a pass, unless the pass goes first.
        said |= errors(missing.library, installation, writer, crashing, AHEAD_OF_THE_VERIFIER)
        assert all(map(model.broken, said)), model.key
        refused += len(said)
        for config in filter(model.broken, {*accepted, *crashing} - said.keys()):
            names = {rule.name for rule in model.rules_in(model.broken(config))}
            assert names <= missing.ops[model.key].unwritten.keys(), writer.function(config)
            lost |= names
    assert refused > 1000
    # The type's parser cuts a size down to 32 bits, so no op ever has a larger one.
    assert lost == {"dimensions_fit_32_bits"}


@pytest.mark.llvm_22
def test_each_check_has_a_lit_test_that_fails_without_it(missing, every_rule, lit, tmp_path):
    for plugin in (missing, every_rule):
        # The special registers share their rules.
        outcomes = lit(*(path for path in plugin.folder.glob("*/*.mlir") if not re.search(r"sreg\.(?!tid)", str(path))))
        assert set(outcomes.values()) == {"PASS"}, [name for name in outcomes if outcomes[name] != "PASS"]
    assert [(op.model, op.untested) for op in missing.ops.values() if op.untested] == []
    [op] = formal.gen_verifier(tmp_path, [WGMMA], RECORD).ops
    text = (tmp_path / WGMMA / "invalid.mlir").read_text()
    assert re.findall(r"@breaks_(\w+)", text) == list(op.rules)
    assert text.count(f"= {WGMMA} %") == len(op.rules)
    assert lit(tmp_path) == {f"{WGMMA}/invalid.mlir": "FAIL"}


UNMODELLED = """\
func.func @ordinary(%v: vector<4xf32>, %x: f32, %i: i32, %p: !spirv.ptr<!spirv.array<4x!spirv.array<2xf32>>, Function>,
                    %a: vector<4x1xf32>, %b: vector<2x1xf32>, %c: vector<2x2xf32>, %odd: vector<7xi8>) {
  %0 = spirv.FAdd %v, %v : vector<4xf32>
  %1 = spirv.CompositeConstruct %x, %x : (f32, f32) -> vector<2xf32>
  %2 = spirv.ConvertFToU %x : f32 to i32
  %3 = spirv.Bitcast %v : vector<4xf32> to vector<2xi64>
  %4 = spirv.AccessChain %p[%i, %i] : !spirv.ptr<!spirv.array<4x!spirv.array<2xf32>>, Function>, i32, i32
         -> !spirv.ptr<f32, Function>
  %5 = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 8]}
         : (vector<4x1xf32>, vector<2x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
  %6 = amdgpu.swizzle_bitmode %odd 1 2 4 : vector<7xi8>
  return
}
"""


def test_what_a_model_does_not_speak_of_passes(missing, every_rule, installation):
    for plugin in (missing, every_rule):
        options = f"--load-pass-plugin={plugin.library}", "--pass-pipeline=builtin.module(formal-verify)"
        done = subprocess.run([installation.tool("mlir-opt"), *options], input=UNMODELLED.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr


def unformatted(code):
    return re.sub(r"\s|//", "", code).replace('""', "")


def test_what_is_pasted_is_what_the_plugin_runs(missing, installation, release, tmp_path):
    formal.gen_verifier(tmp_path, [WGMMA, "nvgpu.mma.sync"], formal.Selection(record=release))
    source = tmp_path / WGMMA / "verify.cpp"
    # NVGPU's header is the quickest to compile.
    subprocess.run([*compiler(installation), "-fsyntax-only", tmp_path / "nvgpu.mma.sync" / "verify.cpp"], check=True)
    sources = [source, missing.folder / "FormalVerify.cpp"]
    pasted, plugin = (unformatted(path.read_text()) for path in sources)
    body = re.search(r"WgmmaMmaAsyncOp::verify\(\)\{autoverifyRules=.*?\{(.*)\};if\(failed", pasted)[1]
    assert body in plugin
    for part in ("getSatfinite()", '{"bf16", WGMMATypes::f32}', f'emitOpError("{RULE}: satfinite applies only to s8'):
        assert unformatted(part) in body
    assert unformatted("m is 64") not in body
    subprocess.run([get_executable("clang-format"), f"--style={STYLE}", "--dry-run", "--Werror", *sources], check=True)
    assert all(path.read_bytes().isascii() for path in sources)


OPAQUE = '''\
from formal.lang import *
from formal.models.nvvm.convert_tf32 import FloatToTf32 as Shipped

class Parity(Types):
    def bind(self, scope):
        self.odd = scope.flag("odd")
    def spell(self, read):
        return ("i33" if read(self.odd) else "i32",)

class Opaque(Shipped):
    family = intrinsic = None
    res = Result(Parity())

    @rule(PTX("cvt"))
    def is_even(self):
        """The result has an even width."""
        return ~self.res.odd
'''


def test_a_rule_with_no_form_in_cpp_is_named(cli, tmp_path):
    (tmp_path / "model.py").write_text(OPAQUE)
    op = "nvvm.convert.float.to.tf32"
    done = cli("gen-verifier", op, "--all-rules", "--record", 22, "--models", "model.py", "--out", "o", cwd=tmp_path)
    assert "not in C++, as no accessor or property of a type gives res.odd: is_even" in done.stdout
    source = (tmp_path / "o" / op / "verify.cpp").read_text()
    assert "// TODO: Check by hand" in source and "relu does not combine with rna" in source


def test_the_rules_of_one_lowering_are_not_forced_on_another(tmp_path):
    both = formal.gen_verifier(tmp_path, ["gpu.subgroup_mma_elementwise"], RECORD).ops
    assert len(both) == 2 and all(op.unwritten and not op.rules for op in both)


def test_the_folder_is_kept_up_to_date(cli, tmp_path):
    def run(*arguments):
        return cli("gen-verifier", *arguments, "--record", 22, "--out", tmp_path)

    assert run(WGMMA, "--check").returncode == 1 and not list(tmp_path.iterdir())
    assert "satfinite_needs_8_bit_integers" in run(WGMMA).stdout
    assert run(WGMMA, "--check").returncode == 0
    written = json.loads(run("nvvm.mma.sync", "--plugin", "--format=json").stdout)
    assert sorted(written["obsolete"]) == [f"{WGMMA}/invalid.mlir", f"{WGMMA}/verify.cpp"]
    (tmp_path / "FormalVerify.cpp").write_text("// mine\n")
    with pytest.raises(UsageError, match="was not written by formal gen-verifier"):
        formal.gen_verifier(tmp_path, [WGMMA], RECORD, plugin=True)
    with pytest.raises(UsageError, match="has no model"):
        formal.gen_verifier(tmp_path, ["rocdl.barrier"], RECORD)


def test_a_record_with_no_cpp_names_is_refused(tmp_path):
    old = formal.Selection(record=Path(__file__).with_name("stored") / "format-1.record")
    with pytest.raises(UsageError, match=r"too old to have C\+\+ names"):
        formal.gen_verifier(tmp_path, ["nvvm.convert.float.to.tf32"], old)
    assert not list(tmp_path.iterdir())
