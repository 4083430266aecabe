"""The models' legal configurations and rule witnesses, put to the verifiers of LLVM 24.0.0git in `iree-opt`."""

import re

import pytest
from components import iree_opt
from trunk_ops import legal_sample, trunk_model, verdicts, witnesses

from formal.catalog import load_models

# Each accepts the saturation mode `sat`, which `cvt` lacks for these types, and lowers it as no saturation.
IGNORE_SAT = ("float.to.tf32", "f32x2.to.f16x2", "f32x2.to.bf16x2", "f32x2.to.f8x2", "bf16x2.to.f8x2")
CONVERSIONS = [key for key in load_models() if key.startswith("nvvm.convert.")]
# An op: the rules that its verifier does not check.
MISSING_CHECKS = {
    **{op: set() for op in (*CONVERSIONS, "nvvm.ldmatrix", "nvvm.stmatrix", "gpu.subgroup_mma_compute@gpu-nvvm")},
    **{f"nvvm.convert.{op}": {"saturation_is_supported"} for op in IGNORE_SAT},
    "nvvm.wgmma.mma_async": {"d_register_type"},
    "spirv.FConvert": {"dimensions_fit_32_bits", "result_keeps_scope_and_use"},
}
ALL_LEGAL_ACCEPTED = [*MISSING_CHECKS, "nvgpu.mma.sync", "nvvm.mma.block_scale", "spirv.Bitcast"]


@pytest.mark.parametrize("op", ALL_LEGAL_ACCEPTED)
def test_legal_configurations_are_accepted(op):
    model = trunk_model(op)
    required = [config for config in legal_sample(model, 100) if not model.is_optional(config)]
    assert set(verdicts(iree_opt(), model, required).values()) == {"accepted"}


@pytest.mark.parametrize("op", MISSING_CHECKS)
def test_witnesses_are_rejected_but_for_the_missing_checks(op):
    model = trunk_model(op)
    by_rule = witnesses(model, legal_sample(model, 30), 10)
    verdict = verdicts(iree_opt(), model, [config for configs in by_rule.values() for config in configs])
    unchecked = {rule for rule, configs in by_rule.items() if {"accepted", "crashed"} & set(map(verdict.get, configs))}
    assert by_rule and unchecked == MISSING_CHECKS[op]


# Trunk has changed these in ways that are neither imitated nor modelled. There they show as drift.
NOT_IMITATED = (
    r"nvvm\.(barrier.*|inline_ptx|mbarrier\.init|tcgen05\.(alloc|commit|dealloc|mma(\.sp)?(\.block_scale)?))$"
)
ON_TRUNK = [key for key in load_models() if re.match(rf"(?!{NOT_IMITATED})nvvm\.|gpu\..*@gpu-nvvm", key)]


@pytest.mark.parametrize("op", ON_TRUNK)
def test_the_imitated_definitions_have_the_arguments_of_trunk(op):
    """An op in generic form takes any attribute, so its verifier would not tell of a misspelt one."""
    definition = trunk_model(op).definition
    bindings = (iree_opt().parents[1] / "dialects" / f"_{op.partition('.')[0]}_ops_gen.py").read_text(encoding="utf-8")
    constructor = re.search(rf'OPERATION_NAME = "{definition.name}"(?s:.*?)def __init__\(self, (.*)', bindings)[1]
    results = {result.name for result in definition.results} | {"results", "results_", "loc", "ip"}
    arguments = {argument.name for argument in (*definition.attributes, *definition.operands)}
    assert set(re.findall(r"(\w+): ", constructor)) - results == arguments
