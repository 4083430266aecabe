"""The models of NVVM's other families, against what `ptxas` says of PTX that is written without them."""

import re
import subprocess
from functools import cache

import pytest
from ptx_forms import FORMS, REGISTERS

from formal.backends.nvptx.ptxas import cuda_tool
from formal.backends.nvptx.targets import has
from formal.catalog import load_models
from formal.facts import Target
from formal.lang.binding import bind
from formal.logic.listing import Listing
from formal.logic.terms import lift
from formal.records.record import shipped_record

# Those that have sweeps of their own, and those that are no one instruction.
ELSEWHERE = r"(convert|mma|wmma)\..*|(ld|st)matrix|wgmma\.mma_async|inline_ptx|tcgen05\.mma_smem_desc"
OPS = [key[5:] for key in load_models() if key.startswith("nvvm.") and not re.fullmatch(ELSEWHERE, key[5:])]
FAMILY_OF = {op: next(pattern for pattern in FORMS if re.fullmatch(pattern, op)) for op in OPS}
IMMEDIATES = ("offset.value", "scaleInputD.value", "size.value")
GPUS = ("sm_75", "sm_80", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_103a", "sm_110a", "sm_120a")


@cache
def forms_of(family):
    """Each statement, with its op, the rules that it breaks, and its minimum targets."""
    found = {}
    for op in (op for op in OPS if FAMILY_OF[op] == family):
        model = bind(load_models()[f"nvvm.{op}"], shipped_record(22).dialect)
        for config in Listing(model.space, lift(True), widest=0):
            values = model.space.named(config)
            constants = [v for name, v in values.items() if name.endswith(".value") and name not in IMMEDIATES]
            if not values.get("predicate") and not any(constants) and (statement := FORMS[family](op, values)):
                broken = tuple(rule.name for rule in model.rules_in(model.broken(config)))
                found[statement, op, broken, model.targets(config)] = None
    return [form for form in found if len(form[2]) <= 1]


def says_why_not(op, rule):
    """Where a rule is stricter than ptxas, its docstring goes on to say so."""
    return "ptxas" in (getattr(getattr(load_models()[f"nvvm.{op}"], rule, None), "__doc__", None) or "")


def refusals(ptxas, gpu, statements):
    """A syntax error ends a run, so the rest is assembled again."""
    statements, refused = list(dict.fromkeys(statements)), {}
    while statements:
        functions = (f".visible .func g{i}() {{ {REGISTERS} {text} }}\n" for i, text in enumerate(statements))
        text = f".version 9.0\n.target {gpu}\n.address_size 64\n{''.join(functions)}"
        command = [ptxas, f"-arch={gpu.replace('sm', 'compute')}", "-c", "-o", "/dev/null", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        errors = re.findall(r"line (\d+); (error|fatal) *: (.*)", done.stderr)
        assert errors or done.returncode == 0, done.stderr
        refused |= {statements[int(line) - 4]: message for line, _, message in errors}
        statements = statements[next((int(line) - 3 for line, kind, _ in errors if kind == "fatal"), len(statements)) :]
    return refused


@pytest.fixture(scope="module")
def ptxas(installation):
    return cuda_tool("ptxas", installation)


def test_each_op_has_a_legal_form():
    assert {op for family in FORMS for _, op, broken, _ in forms_of(family) if not broken} == set(OPS)


@pytest.mark.parametrize("family", FORMS)
def test_ptxas_takes_just_the_legal_forms(ptxas, family):
    forms = forms_of(family)
    statements = [statement for statement, *_ in forms]
    on_blackwell = refusals(ptxas, "sm_100a", statements)
    refused = refusals(ptxas, "sm_90a", [text for text in on_blackwell if text.startswith("wgmma")])
    refused |= {text: error for text, error in on_blackwell.items() if not text.startswith("wgmma")}
    wrong = [
        f"{statement} breaks {broken}: {refused.get(statement, 'ptxas takes it')}"
        for statement, op, broken, _ in forms
        if bool(broken) != (statement in refused) and not (broken and says_why_not(op, *broken))
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("gpu", GPUS)
def test_ptxas_takes_each_legal_form_on_just_the_stated_gpus(ptxas, gpu):
    legal = [(text, targets) for family in FORMS for text, _, broken, targets in forms_of(family) if not broken]
    refused = refusals(ptxas, gpu, [text for text, _ in legal])
    wrong = [
        f"{text} {refused.get(text, 'ptxas takes it')}"
        for text, targets in legal
        if any(has(Target(gpu), minimum) for minimum in targets) == (text in refused)
    ]
    assert not wrong, "\n".join(wrong)
