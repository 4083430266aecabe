"""What a specification or an op's description allows is not excused: a verifier that rejects it has a fault."""

import subprocess

import pytest

from formal.backends.spirv.tools import spirv_tool
from formal.catalog import load_models
from formal.lang.binding import bind
from formal.logic.solver import Solver

F64 = "res.element == f64"


@pytest.mark.parametrize(
    ("op", "where"),
    [
        ("nvgpu.mma.sync", "matrixA.element in (f8E4M3FN, f8E5M2, ui8, si4) or matrixC.element == si32"),
        ("nvgpu.mma.sp.sync", "matrixA.element in (f8E4M3FN, f8E5M2, ui8, si4) or matrixC.element == si32"),
        ("nvvm.wmma.mma", "eltypeB == f16 and res.element == f32"),
        ("nvvm.wmma.load", "eltype == f64 and res.bare == true"),
        ("gpu.subgroup_mma_compute@gpu-nvvm", F64),
        ("gpu.subgroup_mma_elementwise@gpu-nvvm", F64),
        ("gpu.subgroup_mma_constant_matrix@gpu-nvvm", F64),
        ("gpu.subgroup_mma_constant_matrix@gpu-spirv", F64),
        ("gpu.subgroup_mma_compute@gpu-spirv", "opA.element == si8 and opB.element == ui8"),
        ("spirv.MatrixTimesScalar", "matrix.element == si32"),
        ("spirv.IAdd", "operand1.element == si32 and result.element == i32"),
    ],
)
def test_a_legal_configuration_must_be_accepted(recorded, op, where):
    model = bind(load_models()[op], recorded.dialect)
    legal = model.legal & model.where(where)
    assert Solver().find(legal) is not None
    assert Solver().find(legal & model.may_reject) is None


@pytest.mark.parametrize(
    ("op", "where"),
    [
        ("spirv.MatrixTimesScalar", "matrix.element == i32 and scalar == ui32"),
        ("spirv.IAdd", "operand1.element == i32 and result.element == ui32"),
        ("nvvm.wmma.load", "eltype == f64 and res.count == 1 and res.bare == false"),
    ],
)
def test_a_second_way_to_write_one_instruction_may_be_rejected(recorded, op, where):
    model = bind(load_models()[op], recorded.dialect)
    legal = model.legal & model.where(where)
    assert Solver().find(legal) is not None
    assert Solver().find(legal & ~model.may_reject) is None


@pytest.mark.parametrize("instruction", ["OpMatrixTimesScalar %signed_matrix %m %one", "OpIAdd %unsigned_matrix %m %m"])
def test_the_validator_takes_what_mlir_rejects(installation, instruction):
    module = f"""
        OpCapability Shader OpCapability Linkage OpCapability VulkanMemoryModel OpCapability CooperativeMatrixKHR
        OpExtension "SPV_KHR_cooperative_matrix" OpMemoryModel Logical Vulkan
        %signed = OpTypeInt 32 1  %unsigned = OpTypeInt 32 0  %one = OpConstant %signed 1
        %subgroup = OpConstant %unsigned 3  %size = OpConstant %unsigned 16  %use = OpConstant %unsigned 2
        %signed_matrix = OpTypeCooperativeMatrixKHR %signed %subgroup %size %size %use
        %unsigned_matrix = OpTypeCooperativeMatrixKHR %unsigned %subgroup %size %size %use
        %void = OpTypeVoid  %type = OpTypeFunction %void %signed_matrix
        %f = OpFunction %void None %type  %m = OpFunctionParameter %signed_matrix  %entry = OpLabel
        %result = {instruction}
        OpReturn OpFunctionEnd"""
    assemble, validate = (spirv_tool(name, installation) for name in ("spirv-as", "spirv-val"))
    binary = subprocess.check_output([assemble, "-o", "-", "-"], input=module.encode())
    done = subprocess.run([validate, "-"], input=binary, capture_output=True)
    assert done.returncode == 0, done.stderr
