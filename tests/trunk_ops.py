"""The models, bound to the op definitions of LLVM 24.0.0git, and a way to ask its verifiers.

`iree-opt` comes without `.td` files, so the definitions are LLVM 22's with the changes that its Python bindings show.
"""

import os
import re
import subprocess
from functools import cache
from random import Random

from msgspec.structs import replace

from formal.catalog import load_models
from formal.facts import AttributeDefinition, ValueDefinition
from formal.ir.units import SEPARATOR
from formal.lang.binding import bind
from formal.logic.listing import Listing
from formal.logic.solver import Solver
from formal.records.record import shipped_record
from formal.writer import Frame, Writer

NEW_CASES = {"nvvm.sat_mode": {"sat": 2}, "mma_element_wise": {"truncf": 14}}
NEW_ATTRIBUTES = {
    "nvvm.convert.f32x2.to.f16x2": ("pzo",),
    "nvvm.convert.f32x2.to.bf16x2": ("pzo",),
    "nvvm.convert.f32x2.to.f8x2": ("pzo",),
    "nvvm.convert.f32x2.to.f6x2": ("rnd", "pzo"),
    "nvvm.convert.f32x2.to.f4x2": ("rnd", "pzo"),
    "nvvm.convert.f16x2.to.f8x2": ("rnd", "pzo"),
    "nvvm.convert.bf16x2.to.f8x2": ("relu", "pzo"),
    "nvvm.convert.f8x2.to.bf16x2": ("sat", "relu"),
}


def with_cases(dialect, cases):
    """The dialect, in which each enum whose syntax has a key of `cases` has gained those cases."""

    def extended(attribute):
        gained = [new for enum, new in cases.items() if enum in attribute.syntax and attribute.kind == "enum"]
        return replace(attribute, cases=attribute.cases | gained[0]) if gained else attribute

    ops = {name: replace(op, attributes=tuple(map(extended, op.attributes))) for name, op in dialect.ops.items()}
    return replace(dialect, ops=ops)


@cache
def trunk_dialect(name):
    released = shipped_record(22)
    known = {a.name: a for a in released.dialect("nvvm").ops["nvvm.convert.f32x2.to.f8x2"].attributes}
    known |= {"rnd": replace(known["rnd"], default="rn"), "pzo": AttributeDefinition("pzo", "bool", "{}", True, False)}

    def changed(op):
        attributes = [*op.attributes, *(known[new] for new in NEW_ATTRIBUTES.get(op.name, ()))]
        attributes = [replace(a, syntax=re.sub(r"#gpu<(\w+) ", r"#gpu.\1<", a.syntax)) for a in attributes]
        operands = op.operands
        if op.name == "nvvm.convert.bf16x2.to.f8x2":
            operands = (replace(operands[0], name="src"),)
        if op.name == "nvvm.convert.f8x2.to.bf16x2":
            operands += (ValueDefinition("scaleFactor", "optional", ("i16",)),)
        return replace(op, attributes=tuple(attributes), operands=operands)

    dialect = released.dialect(name)
    dialect = replace(dialect, ops={name: changed(op) for name, op in dialect.ops.items()})
    return with_cases(dialect, NEW_CASES)


def trunk_model(key):
    """None for an op that LLVM 22 no longer has."""
    return bind(load_models()[key], trunk_dialect)


def legal_sample(model, count):
    listing = Listing(model.space, model.legal)
    return listing.head(count, steps=200_000) or listing.draws(count, Random(0))


def witnesses(model, legal, count):
    """For each rule, up to `count` configurations that break it alone: single-field mutations of legal ones if any."""
    mutated = {
        (*config[:index], value, *config[index + 1 :]): None
        for config in legal
        for index, field in enumerate(model.space.fields)
        for value in field.values
    }
    found = {rule.name: [] for rule in model.rules}
    for config in filter(model.space.contains, mutated):
        if len(broken := model.rules_in(model.broken(config))) == 1:
            found[broken[0].name].append(config)
    for rule in model.rules:
        if not found[rule.name] and (config := Solver().find(model.breaking_only(rule), model.space.fields)):
            found[rule.name].append(config)
    return {name: Random(0).sample(configs, min(count, len(configs))) for name, configs in found.items() if configs}


def verdicts(tool, model, configs):
    """For each configuration: "accepted", "crashed", or the first error."""
    is_spirv = model.name.startswith("spirv.")
    constant = "spirv.Constant {value} : {type}" if is_spirv else "llvm.mlir.constant({value} : {type}) : {type}"
    writer = Writer(model, Frame("func.func", "func.return", constant))
    return dict(zip(configs, _verify(tool, [writer.function(config, "NAME") for config in configs]), strict=True))


def _verify(tool, functions):
    chunks = [text.replace("@NAME", f"@f{index}") + SEPARATOR for index, text in enumerate(functions)]
    done = subprocess.run(
        [tool, "--split-input-file", "--mlir-print-op-generic", "--mlir-disable-threading"],
        input="".join(chunks),
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        timeout=300,
    )
    if done.returncode not in (0, 1):
        half = len(functions) // 2
        return _verify(tool, functions[:half]) + _verify(tool, functions[half:]) if half else ["crashed"]
    chunk_at_line = [index for index, chunk in enumerate(chunks) for _ in chunk.splitlines()]
    found = {int(index): "accepted" for index in re.findall(r'sym_name = "f(\d+)"', done.stdout)}
    for line, message in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", done.stderr, re.MULTILINE):
        found.setdefault(chunk_at_line[int(line) - 1], message)
    return [found[index] for index in range(len(functions))]
