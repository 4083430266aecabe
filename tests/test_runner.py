"""The batch runner, on the real verifier."""

import pytest

from formal.backends.llvm_stages import Select, Translate
from formal.execute import runner
from formal.execute.mlir import Verify
from formal.execute.scheduler import Job, complete, gather
from formal.generate.effort import Extent
from formal.ir.units import NAME, Unit, assembly_units
from formal.lang.binding import bind
from formal.models.nvgpu.mma import NvgpuMmaSync
from formal.toolchain.process import Runner
from formal.writer import BUILTIN_FUNCTION, Writer

VERIFY = Verify("mlir-opt")


@pytest.fixture(scope="module")
def cases(live):
    """Units with each outcome. A shape with no entries crashes this op's verifier every time."""
    model = bind(NvgpuMmaSync, live.dialect)
    writer, length = Writer(model, BUILTIN_FUNCTION), model.space.names.index("mmaShape.length")
    probes = live.search(model, Extent()).listings.legal[0][:40]
    units = [writer.unit(config) for config in probes]
    answers = complete(live.tools, Job(live.tools).run(VERIFY, units))
    accepted = [config for config, answer in zip(probes, answers, strict=True) if answer.outcome == "passed"][:6]
    position = model.space.names.index("matrixA.element")

    def changed(index, value):
        return [writer.unit((*config[:index], value, *config[index + 1 :])) for config in accepted]

    return {
        "passed": list(map(writer.unit, accepted)),
        "crashed": changed(length, 0),
        "refused": changed(position, "i16"),
    }


def outcomes(live, units, budget=runner.BUDGET):
    return [result.outcome for result in complete(live.tools, Job(live.tools).run(VERIFY, units, budget))]


@pytest.mark.parametrize("batch_size", [1, 2, 5, 8192])
def test_each_case_gets_its_own_answer_whatever_the_size_of_a_batch(live, cases, batch_size, monkeypatch):
    monkeypatch.setattr(Verify, "batch_size", batch_size)
    order = ["passed", "crashed", "refused", "passed", "refused", "crashed", "passed", "refused"]
    remaining = {outcome: iter(units) for outcome, units in cases.items()}
    assert outcomes(live, [next(remaining[outcome]) for outcome in order]) == order


@pytest.mark.parametrize("batch_size", [1, 3, 8192])
def test_what_follows_the_last_crash_of_the_budget_is_not_run(live, cases, batch_size, monkeypatch):
    monkeypatch.setattr(Verify, "batch_size", batch_size)
    units = [cases["passed"][0], *cases["crashed"][:3], cases["refused"][0]]
    assert outcomes(live, units, budget=2) == ["passed", "crashed", "crashed", "not-run", "not-run"]


def test_ops_share_a_process_and_not_a_budget(live, cases, monkeypatch):
    started, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda self, *arguments: started.append(arguments) or run(self, *arguments))
    shared = complete(live.tools, gather(Job(live.tools).run(VERIFY, [unit]) for unit in cases["passed"]))
    assert ([result.outcome for [result] in shared], len(started)) == (["passed"] * len(cases["passed"]), 1)
    requests = [cases["crashed"][:2], cases["passed"][:2]]
    apart = complete(live.tools, gather(Job(live.tools).run(VERIFY, units, 1) for units in requests))
    assert [[result.outcome for result in results] for results in apart] == [["crashed", "not-run"], ["passed"] * 2]


@pytest.mark.parametrize("bad", [(), (0,), (15, 16), (39,)])
def test_a_module_that_fails_takes_no_other_case_along(live, bad):
    good, wrong = (f"llvm.func @{NAME}() {{ {op} llvm.return }}\n" for op in ("", '"llvm.unknown"() : () -> ()'))
    units = [Unit((wrong if index in bad else good) + " " * index) for index in range(40)]
    results = complete(live.tools, Job(live.tools).run(Translate(), units))
    assert [index for index, result in enumerate(results) if result.outcome != "passed"] == list(bad)
    for index in (1, *bad):
        assert results[index] == Translate().alone(live.tools, units[index])


def test_what_llc_finished_before_it_aborted_is_what_it_gives_alone(live):
    def function(call):
        text = f"define i32 @{NAME}(i32 %a) {{\n  %r = {call}\n  ret i32 %r\n}}\n"
        return Unit(text, ("declare i32 @llvm.nvvm.redux.sync.add(i32, i32)\n",))

    select = Select("llc", ("-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_70"))
    units = [function(f"add i32 %a, {number}") for number in range(1, 60)]
    results = select.attempt(live.tools, [*units, function("call i32 @llvm.nvvm.redux.sync.add(i32 %a, i32 1)")], False)
    assert results.pop(len(units)).failure.kind == "cannot-select" and results
    for index in (min(results), max(results)):
        assert code_of(results[index]) == code_of(select.alone(live.tools, units[index]))


def test_an_error_with_no_location_is_not_laid_to_the_function_that_aborts_llc(live):
    def calling(assembly):
        return Unit(f"define void @{NAME}(i32 %a) {{\n  call void asm sideeffect {assembly}(i32 %a)\n  ret void\n}}\n")

    select = Select("llc", ("-mtriple=nvptx64-nvidia-cuda",))
    units = [calling('"mov $0;", "n"'), calling('"mov $tid;", "r"'), calling('"mov $0;", "r"')]
    results = complete(live.tools, Job(live.tools).run(select, units))
    assert [result.failure for result in results] == [select.alone(live.tools, unit).failure for unit in units]
    assert [result.outcome for result in results] == ["refused", "crashed", "passed"]


def code_of(result):
    return [line for line in result.output.text.splitlines() if line.endswith(";")]


def test_the_declarations_of_a_module_go_with_each_function():
    def function(name, declarations=""):
        begin = f"\t// .globl\t{name} // -- Begin function {name}\n"
        return f"{begin}{declarations}   // @{name}\n.visible .func {name}()\n{{\n\t// -- End function\n}}\n"

    declared = ".extern .func callee\n()\n;\n"
    units = assembly_units(".version 8.1\n" + function("probe0", declared) + function("probe1"))
    assert units[0] == units[1] and units[0].opening == f".version 8.1\n{declared}"
