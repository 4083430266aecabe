"""`lint` on what real compilers emit, on the user's own shapes, and on the shipped reproducers."""

import components
import kernels
import pytest

import formal

LLVM = formal.Selection(llvm=22)


def saved(folder, texts):
    for name, text in texts.items():
        (folder / f"{name}.mlir").write_text(text)
    return [folder]


def assert_no_false_alarm(result):
    """What is left are real faults: calls that LLVM 22 does not mark convergent, and a store for one warpgroup only."""
    assert (result.problems, result.unread) == ((), ())
    assert all(warning.finding.endswith(("-not-convergent", "/later-warpgroups")) for warning in result.warnings)


@pytest.mark.llvm_22
def test_llvms_own_pipelines_draw_no_false_alarm(live, tmp_path):
    result = formal.lint(saved(tmp_path, kernels.from_llvm(live.tools.find("mlir-opt"))), LLVM)
    assert_no_false_alarm(result)
    assert result.ops > 90 and result.unchecked == ("gpu.shuffle",)


@pytest.mark.llvm_22
def test_irees_compiler_draws_no_false_alarm(tmp_path):
    opt, texts = components.iree_opt(), {}
    for device, target in ("cuda", "--iree-cuda-target=sm_80"), ("hip", "--iree-rocm-target=gfx942"):
        texts[f"{device}-before"], texts[f"{device}-after"] = kernels.from_iree(opt, device, target)
    ops = "nvgpu.mma.sync", "nvvm.mma.sync", "amdgpu.mfma", "rocdl.mfma"
    assert all(op in text for op, text in zip(ops, texts.values(), strict=True))
    result = formal.lint(saved(tmp_path, texts), LLVM, opt=opt)
    assert_no_false_alarm(result)
    assert result.unchecked == ()
    # The target is IREE's own, and it is held to.
    (tmp_path / "hip-before.mlir").write_text(texts["hip-before"].replace('arch = "gfx942"', 'arch = "gfx1100"'))
    problems = formal.lint([tmp_path / "hip-before.mlir"], LLVM, opt=opt).problems
    assert {(problem.op, problem.kind) for problem in problems} == {("amdgpu.mfma", "wrong-target")}


@pytest.mark.llvm_22
def test_operands_are_proved_on_the_users_own_shapes(tmp_path):
    def store(rows, columns):
        sums = f"!nvgpu.warpgroup.accumulator<fragmented = vector<{rows}x{columns}xf32>>"
        tile = f"memref<{rows}x{columns}xf32, 3>"
        return (
            f"func.func @f(%d: {sums}, %m: {tile}) {{\nnvgpu.warpgroup.mma.store %d, %m : {sums} to {tile}\nreturn\n}}"
        )

    # The lowering steps down by half the columns where it should by 64 rows, so 128 columns hide the fault.
    result = formal.lint(saved(tmp_path, {"a": store(192, 40), "b": store(192, 128), "c": store(64, 40)}), LLVM)
    assert [(problem.file[-6:], problem.finding) for problem in result.problems] == [
        ("a.mlir", "nvgpu.warpgroup.mma.store/operands-correct/fragment-rows")
    ]
    assert result.unchecked == ()


@pytest.mark.llvm_22
def test_an_amd_module_is_held_to_its_chip_and_its_constants_are_kept(tmp_path):
    view = "memref<8x8xf32, strided<[32, 1]>>"
    module = f"""gpu.module @m [#rocdl.target<chip = "gfx1100">, #rocdl.target<chip = "gfx90a">] {{
      func.func @f(%a: vector<4xf16>, %c: vector<4xf32>, %m: {view}, %i: i32) -> (f32, f32, f32) {{
        %d = amdgpu.mfma 16x16x16 %a * %a + %c blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
        %0 = arith.constant 0 : i32
        %5 = arith.constant 5 : i32
        %x = amdgpu.raw_buffer_load %m[%5, %0] : {view}, i32, i32 -> f32
        %y = amdgpu.raw_buffer_load %m[%0, %5] : {view}, i32, i32 -> f32
        %z = amdgpu.raw_buffer_load %m[%5, %i] : {view}, i32, i32 -> f32
        return %x, %y, %z : f32, f32, f32
      }}
    }}"""
    result = formal.lint(saved(tmp_path, {"k": module}), LLVM)
    assert [(problem.line, problem.kind) for problem in result.problems] == [(3, "wrong-target"), (6, "wrong-output")]
    assert "gfx1100" in result.problems[0].summary and "the op is gone" in result.problems[1].summary
    assert result.unchecked == () and "gfx90a" in result.targets and "gfx1100" not in result.targets


@pytest.mark.parametrize("op", ["nvvm.mma.sync", "nvgpu.ldmatrix", "nvvm.tcgen05.cp", "rocdl.rcp", "spirv.FConvert"])
@pytest.mark.llvm_22
def test_the_reproducers_of_an_op_are_flagged(tmp_path, op):
    findings = [finding for finding in formal.check([op], formal.Selection(record=22)).findings if finding.reproducer]
    assert findings
    for target in {finding.target for finding in findings}:
        (folder := tmp_path / f"for-{target}").mkdir()
        own = {str(index): finding for index, finding in enumerate(findings) if finding.target == target}
        result = formal.lint(saved(folder, {n: f.reproducer.mlir for n, f in own.items()}), LLVM, target=target or None)
        for name, finding in own.items():
            errors, warnings = (
                [p for p in side if p.file == f"{folder}/{name}.mlir"] for side in (result.problems, result.warnings)
            )
            assert errors or finding.id in {warning.finding for warning in warnings}, finding.id
