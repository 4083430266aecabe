"""What must hold of facts, beyond their types, before the rest of `formal` may rely on them.

Each check raises a `ValueError` that names what is wrong. Its caller knows whose fault that is.
"""

import re
from collections.abc import Iterable, Sequence

from formal.facts import AttributeDefinition, Dialect, Entry, Observations, OpDefinition, Probe

_WIDEST_INTEGER = 4096
# Names end up in paths, in MLIR and in the Python of a draft.
_IDENTIFIER = re.compile(r"(?!__)[A-Za-z_]\w{0,199}", re.ASCII)
_DOTTED = re.compile(r"[A-Za-z_][\w.$-]{0,199}", re.ASCII)
_LOCATION = re.compile(r"(?:[^:\n]+:\d{1,9})?", re.ASCII)
_DETAIL = re.compile(r"=\d{1,9}|[^=]*", re.ASCII)
# `str.format` is called on a syntax, and must find nothing in it to look up or to pad.
_SYNTAX = re.compile(r"[^{}]*\{\}[^{}]*")
_DEFAULTS: dict[str, type] = {"enum": str, "flags": str, "int": int, "bool": int, "unit": int}


def check_dialect(name: str, dialect: Dialect) -> None:
    _require(dialect.name == name, f"the dialect {name} is called {dialect.name!r}")
    for key, op in dialect.ops.items():
        _require(key == op.name and key.startswith(f"{name}."), f"the op {key} of {name} is called {op.name!r}")
        check_op(op)


def check_table(entries: Sequence[Entry]) -> None:
    for entry in entries:
        check_entry(entry)


def check_entry(entry: Entry) -> None:
    _require_all(_DOTTED, [entry.name], "name of an instruction")
    _require_all(_DETAIL, entry.details, "overloaded type")


def check_observations(observed: Observations) -> None:
    fields, probes = observed.fields, observed.probes
    configs = [probe.config for probe in probes]
    _require(len(set(fields)) == len(fields), "it names a field twice")
    _require(set(map(len, configs)) <= {len(fields)}, f"a probe does not have a value for each of {len(fields)} fields")
    _require(len(set(configs)) == len(configs), "it has two probes of one configuration")
    counts_fit = len(probes) <= observed.probed and 0 <= observed.accepted <= observed.probed
    _require(counts_fit and observed.avoided >= 0, "its counts do not fit its probes")
    _require(
        not any(probe.trace for probe in probes if probe.verdict != "accepted"),
        "a probe that was not accepted went down the pipeline",
    )
    _require(all(bool(p.refusal) != (p.verdict == "accepted") for p in probes), "a verdict does not fit its diagnostic")
    trials = [trial for probe in probes if probe.trials for trial in probe.trials]
    _require_all(_IDENTIFIER, (trial.target.chip for trial in trials), "target")
    replies = [reply for trial in trials for reply in (trial.check, trial.selection, trial.assembly)]
    _require_one_line({reply.command for reply in (*replies, *(p.round_trip for p in probes)) if reply})
    traces = [probe.trace for probe in probes if probe.trace] + [t for p in probes for t in p.elsewhere + p.paths]
    _require_one_line({trace.command for trace in traces} | {trace.assembly_command for trace in traces})


def check_custom_assembly(op: str, probes: Iterable[Probe]) -> None:
    custom = (probe.printed.custom for probe in probes if probe.printed and probe.printed.custom)
    _require_all(re.compile(rf"{re.escape(op)}(?![\w.]).*"), custom, f"custom assembly of {op}")


def check_op(op: OpDefinition) -> None:
    _require_all(_DOTTED, [op.name], "name of an op")
    names = [argument.name for argument in op.attributes] + [value.name for value in (*op.operands, *op.results)]
    _require_all(_IDENTIFIER, names, f"name of an argument of {op.name}")
    _require(len(set(names)) == len(names), f"{op.name} has two arguments of one name")
    _require_all(_LOCATION, [op.location], f"place of {op.name}")
    for attribute in op.attributes:
        _check_attribute(f"{attribute.name} of {op.name}", attribute)


def _check_attribute(name: str, attribute: AttributeDefinition) -> None:
    kind, default = attribute.kind, attribute.default
    has_cases = kind in ("enum", "flags")
    syntax = attribute.syntax.replace("{number}", "{}") if has_cases else attribute.syntax
    _require_all(_SYNTAX, [syntax], f"syntax for {name}")
    _require_all(_IDENTIFIER, attribute.parts, f"part of {name}")
    _require(1 <= attribute.bits <= _WIDEST_INTEGER, f"{name} is not from 1 to {_WIDEST_INTEGER} bits wide")
    _require(bool(attribute.cases) or not has_cases, f"{name} has no cases")
    fits = isinstance(default, _DEFAULTS.get(kind, object)) and (not has_cases or default in attribute.cases)
    _require(default is None or fits, f"{name} has a default that it cannot take")


def _require_one_line(commands: Iterable[str]) -> None:
    _require(all(map(str.isprintable, commands)), "a command is not one line of text")


def _require_all(pattern: re.Pattern[str], texts: Iterable[str], noun: str) -> None:
    for text in texts:
        if not pattern.fullmatch(text):
            raise ValueError(f"{text[:80]!r} is no {noun}")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
