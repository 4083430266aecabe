"""Puts a draft together as the text of a Python file."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from formal.emit.draft.evidence import Evidence
from formal.emit.draft.fields import alternatives, bare, call, excluding, holding, literal, member
from formal.emit.draft.mapping import name_segments, operand_list
from formal.execute.diagnostics import normalised
from formal.facts import Target
from formal.ir.llvm_ir import without_overloads
from formal.lang.model import Model
from formal.logic.describe import describe
from formal.logic.terms import Config

_LONGEST_SENTENCE = 100
_HOW_TO_CITE = """\
All that is marked as inferred repeats what that toolchain did, its faults included, and is no specification.
Compare each part with the ISA and correct it. Then give a rule its citation, as in @rule(PTX("cvt")), and
take the mark off the map and the target."""


def model_file(op: str, declarations: Sequence[str], methods: Sequence[str], origin: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", op))
    parts = [_docstring(f"A draft of {op}"), f"name = {literal(op)}", "\n".join(declarations), *methods]
    body = textwrap.indent("\n\n".join(filter(None, parts)), "    ")
    heading = "\n\n".join([origin, *([_HOW_TO_CITE] if methods else [])])
    return f'"""{_escaped(heading)}\n"""\n\nfrom formal.lang import *\n\n\nclass {name}(Op):\n{body}\n'


def inferred_methods(model: Model, evidence: Evidence) -> list[str]:
    return [*_rules(model, evidence), *_lowering(model, evidence), *_target(model, evidence)]


def _rules(model: Model, evidence: Evidence) -> Iterator[str]:
    """One rule for each complaint, but for those that the other rules already see to."""
    complaints: dict[str, list[Config]] = defaultdict(list)
    wording: dict[str, str] = {}
    values = {value for field in model.space.fields for value in field.values}
    for message, configs in evidence.refused.items():
        key = " ".join(word for word in re.findall(r"\w+", normalised(message)) if word not in values)
        complaints[key] += configs
        wording.setdefault(key, re.sub(r"^'[\w.]+' op ", "", message))
    described = {key: describe(model.space.fields, configs, evidence.taken) for key, configs in complaints.items()}
    refused = [config for configs in complaints.values() for config in configs]
    for key in reversed(complaints):
        others = [description for other, description in described.items() if other != key]
        if all(any(other.holds(config) for other in others) for config in filter(described[key].holds, refused)):
            del described[key]
    names: list[str] = []
    for key, description in described.items():
        positions = sorted({condition.position for both in description.alternatives for condition in both})
        about = dict.fromkeys(model.space.names[position].partition(".")[0] for position in positions)
        stem = "_and_".join(list(about)[:3]) + ("_fit" if len(about) > 1 else "_is_allowed")
        names.append(stem)
        conditions = excluding(alternatives(model, complaints[key], evidence.taken))
        result = conditions[0] if len(conditions) == 1 else call("all_of(", ")", conditions, "[]")
        name = stem if names.count(stem) == 1 else f"{stem}_{names.count(stem)}"
        yield _method("@rule(INFERRED)", name, "Term", result, wording[key])


def _lowering(model: Model, evidence: Evidence) -> Iterator[str]:
    traces = evidence.traces
    if not all(trace.instruction for trace in traces.values()):
        return
    # An op may become an intrinsic or inline assembly.
    paths = [[c for c, t in traces.items() if t.instruction.startswith("llvm.") == kind] for kind in (True, False)]
    forms = []
    for own, other in (pair for pair in (paths, paths[::-1]) if pair[0]):
        names = {config: without_overloads(traces[config].instruction) for config in own}
        operands = list(operand_list(model, {config: traces[config].operands or () for config in own}))
        arguments = [call("dotted(", ")", name_segments(model, names), ""), call("operands=", "", operands, "(,)")]
        arguments += [f"result=self.{member(result.name)}" for result in model.results if len(model.results) == 1]
        arguments += [f"when={bare(holding(alternatives(model, own, other)))}"] if other else []
        forms.append(call("Instruction(", ")", arguments, ""))
    yield _method("@inferred\n@lowering", "instruction", "Instruction", " | ".join(forms))


def _target(model: Model, evidence: Evidence) -> list[str]:
    minimums = evidence.minimum_targets or {c: trace.target for c, trace in evidence.traces.items() if trace.target}
    *special, usual = reversed(dict.fromkeys(minimums.values()))
    cases = []
    for minimum in special:
        inside = [config for config in minimums if minimums[config] == minimum]
        minimums = {config: other for config, other in minimums.items() if other != minimum}
        cases.append(f"({bare(holding(alternatives(model, inside, list(minimums))))}, {_written(minimum)})")
    result = call("first(", ")", [*cases, f"otherwise={_written(usual)}"], "") if cases else _written(usual)
    return [_method("@inferred\n@target", "minimum_target", "Like", result)]


def _written(target: Target) -> str:
    if not target.version:
        return literal(target.chip)
    gpu = target.chip.rpartition("_")[2]
    return f'sm({gpu if gpu.isdecimal() else literal(gpu)}, ptx="{target.version / 10}")'


def _method(marks: str, name: str, returns: str, result: str, documentation: str = "") -> str:
    body = [*([_docstring(documentation)] if documentation else []), f"return {result}"]
    return f"{marks}\ndef {name}(self) -> {returns}:\n" + textwrap.indent("\n".join(body), "    ")


def _docstring(sentence: str) -> str:
    text = textwrap.shorten(sentence, _LONGEST_SENTENCE, placeholder=" …").rstrip(".")
    return f'"""{_escaped(text[:1].upper() + text[1:])}."""'


def _escaped(text: str) -> str:
    """Text from a tool, which must stay inside a docstring."""
    return re.sub(r"[\x00-\x09\x0b-\x1f]", " ", text).replace("\\", "\\\\").replace('"""', r"\"\"\"")
