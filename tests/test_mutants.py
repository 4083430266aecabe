"""The mutation harness: a seeded slice of the score, and that its toolchains are faulty just as they claim."""

import subprocess
import sys
from dataclasses import replace

import pytest
from conftest import ROOT, cli_environment

from formal.ir.units import Batch
from mutants.faults import Accept, Change, Crash, Drop, ExchangeOperands, Reject
from mutants.generation import PER_MODEL, Generator
from mutants.llc_faults import CannotSelect, WrongOpcode
from mutants.mutant import Mutant
from mutants.rules import rule_trial
from mutants.runs import UNMODELLED, Run
from mutants.subject import with_value
from mutants.toolchain import wrapped
from mutants.trial import BESIDE, DEEP, LIT, trial
from mutants.uses import Scanner

TF32, WGMMA = "nvvm.convert.float.to.tf32", "nvvm.wgmma.mma_async"


@pytest.fixture(scope="module")
def run(release):
    return Run(release, seed=0)


@pytest.fixture(scope="module")
def tf32(run, live):
    with wrapped(run.subject(TF32), live) as toolchain:
        yield toolchain


def single(toolchain, fault, **values):
    witness = toolchain.subject.model.space.config(values)
    return Mutant(toolchain.subject, "", fault, witness, tuple(range(len(witness))))


def batch_of(subject, configs):
    return Batch(list(map(subject.writer.unit, configs))).text


def tool(toolchain, mutant, text, *command):
    (file := toolchain.prefix / "input.mlir").write_text(text)
    return toolchain.run(mutant, [*command, file])


def test_check_catches_each_mutant_of_an_op_that_it_runs_whole(run, live):
    result = trial(run.subject(TF32), live, lambda name: True)
    assert result.false_alarms == ()
    assert len(result.outcomes) == PER_MODEL
    assert [outcome.description for outcome in result.outcomes if outcome.escape] == []
    assert len({outcome.kind for outcome in result.outcomes}) == PER_MODEL
    assert any(outcome.others[LIT] for outcome in result.outcomes)


def test_a_fault_outside_the_search_survives(run, live, monkeypatch):
    """A harness that called everything caught would pass all the other tests."""
    subject = run.subject("spirv.FNegate")
    odd = {"rows": 1234, "columns": 4321}
    witness = subject.model.space.config({f"{v}.{part}": n for v in ("result", "operand") for part, n in odd.items()})
    mutants = [Mutant(subject, "", Reject(), witness, tuple(range(len(witness))))]
    monkeypatch.setattr(Generator, "mutants", lambda self: mutants)
    result = trial(subject, live, lambda name: True)
    assert result.false_alarms == ()
    [outcome] = result.outcomes
    assert outcome.is_legal
    assert (outcome.escape, outcome.others) == ("never probed", {DEEP: False, LIT: False})


def test_only_a_deep_check_catches_one_neighbour_among_thousands(run, live, monkeypatch):
    subject = run.subject("spirv.FNegate")
    legal = subject.legal[5]
    rows = subject.model.space.names.index("result.rows")
    witness = with_value(legal, rows, legal[rows] + 1)
    mutants = [Mutant(subject, "", Accept(legal), witness, tuple(range(len(witness))))]
    monkeypatch.setattr(Generator, "mutants", lambda self: mutants)
    result = trial(subject, live, lambda name: True)
    assert result.false_alarms == ()
    assert [(o.is_legal, o.escape, o.others[DEEP]) for o in result.outcomes] == [(False, "never probed", True)]


def test_faults_in_an_op_with_no_model_are_caught_and_a_revision_that_finds_nothing_scores_nothing(
    run, live, monkeypatch, tmp_path
):
    subject, intrinsic = run.subject("rocdl.s.barrier"), "llvm.amdgcn.s.barrier"
    faults = Drop(), CannotSelect(intrinsic), WrongOpcode(intrinsic, "s_barrier", "")
    monkeypatch.setattr(Generator, "mutants", lambda self: [Mutant(subject, "", fault, (), ()) for fault in faults])
    (tmp_path / "formal.py").touch()
    result = trial(subject, live, lambda name: True, beside=tmp_path)
    assert result.false_alarms == ()
    assert [(o.has_model, o.escape, o.others) for o in result.outcomes] == [(False, "", {BESIDE: False})] * 3


def test_a_mutant_inside_a_known_finding_is_one_that_the_record_has_with_a_milder_fault(run, live):
    with wrapped(run.subject("nvgpu.ldmatrix"), live) as toolchain:
        mutant = Generator(toolchain)._effective("known")
        assert toolchain.alone(None, mutant.witness, lower=True).returncode in (0, 1)
        assert toolchain.alone(mutant, mutant.witness, lower=True).returncode > 128
    [probe] = [probe for probe in mutant.subject.recorded if probe.config == mutant.witness]
    assert (probe.verdict, mutant.is_legal) == ("accepted", False)


@pytest.mark.parametrize(("op", "kind"), [(TF32, "target"), ("nvgpu.ldmatrix", "arithmetic")])
def test_faults_of_a_target_and_of_arithmetic_are_caught(run, live, monkeypatch, op, kind):
    monkeypatch.setattr(Generator, "mutants", lambda self: [self._effective(kind)])
    result = trial(run.subject(op), live, lambda name: True)
    assert (result.false_alarms, [(o.kind, o.escape) for o in result.outcomes]) == ((), [(kind, "")])


def test_ops_with_no_model_get_mutants_too_and_the_seed_decides_a_sample(run):
    assert sum(not run.subject(key).model.is_specified for key in run.ops()) == UNMODELLED
    first, again, other = (replace(run, seed=seed, sample=4).ops() for seed in (0, 0, 1))
    assert len(first) == 4 and first == again != other


def test_the_same_seed_gives_the_same_mutants(tf32):
    first, again = ([str(mutant) for mutant in Generator(tf32).mutants()] for _ in range(2))
    assert first == again and len(set(first)) == PER_MODEL


@pytest.mark.llvm_22
def test_every_ops_legal_configurations_are_recognised(run, live):
    for key in run.ops():
        subject = run.subject(key)
        configs = subject.legal[:8]
        uses = Scanner(subject.model, live.tools).uses(batch_of(subject, configs))
        assert [use.config for use in uses] == configs, key


def test_a_mutant_rejects_its_configuration_however_it_is_written_and_no_other(tf32):
    mutant, writer = single(tf32, Reject(), rnd="rn", relu=True), tf32.subject.writer
    others = [
        config for config in tf32.subject.legal if config != mutant.witness and tf32.alone(None, config, False).stdout
    ]
    generic = writer.function(mutant.witness)
    custom = tool(tf32, None, generic, "mlir-opt").stdout
    batch = batch_of(tf32.subject, [*others, mutant.witness])
    assert f"= {TF32} " in custom and len(others) > 2
    for text in (generic, custom, batch):
        for command in (["mlir-opt"], ["mlir-translate", "--mlir-to-llvmir"]):
            done = tool(tf32, mutant, text, *command)
            assert (done.returncode, done.stderr.count(f"error: '{TF32}' op is not supported")) == (1, 1)
            assert tf32.met == {mutant.witness}
    assert f"p:{len(others)}:1: error" in done.stderr
    assert tool(tf32, mutant, batch_of(tf32.subject, others), "mlir-opt").returncode == 0


def test_a_crash_comes_after_the_errors_before_it_and_hides_those_after(tf32):
    mutant, space = single(tf32, Crash(in_lowering=False), rnd="rz"), tf32.subject.model.space
    illegal = space.config({"rnd": "rna", "relu": True})
    done = tool(tf32, mutant, batch_of(tf32.subject, [illegal, mutant.witness, illegal]), "mlir-opt")
    assert done.returncode < 0 and "p:0:1: error" in done.stderr and done.stderr.count("error:") == 1
    late = replace(mutant, fault=Crash(in_lowering=True))
    assert [tf32.alone(late, late.witness, lower).returncode != 0 for lower in (False, True)] == [False, True]


def test_an_accepted_op_and_a_changed_modifier_reach_the_output(tf32):
    space = tf32.subject.model.space
    accepting = single(tf32, Accept(space.config({"rnd": "rz"})), rnd="rna", relu=True)
    changing = single(tf32, Change(space.names.index("rnd"), "rz"), rnd="rn")
    for mutant in (accepting, changing):
        assert "f2tf32.rz(" not in tf32.alone(None, mutant.witness, lower=True).stdout
        assert "f2tf32.rz(" in tf32.alone(mutant, mutant.witness, lower=True).stdout


@pytest.mark.llvm_22
def test_exchanged_operands_reach_the_output(run, live):
    subject = run.subject(WGMMA)
    witness = next(config for config in subject.legal if subject.model.space.named(config)["typeA"] == "f16")
    mutant = Mutant(subject, "", ExchangeOperands(("%descriptorA", "%descriptorB")), witness, ())
    with wrapped(subject, live) as toolchain:
        assert "i64 %1, i64 %2" in toolchain.alone(None, witness, lower=True).stdout
        assert "i64 %2, i64 %1" in toolchain.alone(mutant, witness, lower=True).stdout


def test_each_tightened_rule_of_an_op_is_noticed():
    outcomes = rule_trial(Run(22, seed=0).subject("nvvm.wmma.mma"))
    assert {outcome.verdict for outcome in outcomes if outcome.kind != "dropped"} == {"new finding"}
    assert any(outcome.verdict == "new finding" for outcome in outcomes if outcome.kind == "dropped")


def test_results_are_kept_and_a_run_resumes_from_them(tmp_path, monkeypatch):
    kept = Run(22, seed=0, cache=tmp_path)
    first = kept.rules(TF32)
    monkeypatch.delattr("mutants.runs.rule_trial")
    assert first and kept.rules(TF32) == first


@pytest.mark.parametrize(
    ("glob", "status", "said"), [(TF32, 0, "| tightened | 2 | 2 (100%)"), ("no.op", 2, "no op of")]
)
def test_the_command(glob, status, said):
    command = [sys.executable, "-m", "mutants", "rules", "--only", glob]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=cli_environment())
    assert done.returncode == status and said in done.stdout + done.stderr
