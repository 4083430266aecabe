"""`explain`: why a configuration is legal or not, and what becomes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as replace_fields
from pathlib import Path

from msgspec.structs import replace

from formal.api._one_op import one_model
from formal.api._summary import llvm_of
from formal.api._targets import compiled_for, held_to, target_named
from formal.catalog import load_models
from formal.errors import UsageError
from formal.facts import Target, Value
from formal.files import read_text
from formal.ir.mlir_ops import GenericOp
from formal.lang.binding import bind
from formal.lang.model import Expected, Model
from formal.lang.reader import Unmodelled, as_written, configuration
from formal.lang.targets import name_of
from formal.logic.evaluate import evaluator
from formal.logic.nearest import Completions
from formal.logic.space import Space
from formal.logic.terms import Config
from formal.logic.where import parse_value, spell
from formal.records.source import Source
from formal.results.explanation import BrokenRule, Explanation, FileExplanation, Fragment, Neighbour, Observed
from formal.sources import Selection, open_source

_MOST_NEAREST = 3


def explain(
    op: str,
    values: Mapping[str, Value] = {},
    llvm: Selection = Selection(),
    *,
    target: str | None = None,
    models: Sequence[str | Path] = (),
) -> Explanation:
    """Explain the configuration with these values. A field that is left out is free; a value may be given as text."""
    with open_source(llvm) as source:
        model = held_to(one_model(op, source, models), target, source)
        given = {
            name: parse_value(model.space.field(name), value if isinstance(value, str) else spell(value))
            for name, value in values.items()
        }
        return _explanation(model, given, source, target)


def explain_file(
    path: str | Path, llvm: Selection = Selection(), *, target: str | None = None, models: Sequence[str | Path] = ()
) -> FileExplanation:
    """Explain each modelled op in an MLIR file. It takes a live toolchain, whose parser reads the file."""
    text = read_text(Path(path))
    with open_source(llvm) as source:
        parsed = source.parse(text)
        if parsed.errors:
            places = (f"{path}{f':{e.line}:{e.column}' * bool(e.line)}: {e.text}" for e in parsed.errors[:10])
            raise UsageError(f"{path} does not parse:\n" + "\n".join(places))
        used = {op.name for op in parsed.ops}
        wanted = [op for op in load_models(models).values() if used & {op.name, *op.earlier_names}]
        bound = [held_to(model, target, source) for op in wanted if (model := bind(op, source.dialect))]
        explained: dict[object, Explanation] = {}
        ops = [
            _in_file(model, op, source, target, explained)
            for op in parsed.ops
            for model in bound
            if model.definition.name == op.name
        ]
        return FileExplanation(llvm_of(source), tuple(ops), tuple(parsed.stops))


def _in_file(
    model: Model, op: GenericOp, source: Source, target: str | None, explained: dict[object, Explanation]
) -> Explanation:
    try:
        config = configuration(model, op)
    except Unmodelled as error:
        return Explanation(model.key, llvm_of(source), "unmodelled", line=op.line, reason=str(error))
    if (key := (model, config, op.operand_types, op.result_types)) not in explained:
        explained[key] = _explanation(as_written(model, op), model.space.named(config), source, target)
    return replace(explained[key], line=op.line)


def _explanation(model: Model, given: dict[str, Value], source: Source, target: str | None) -> Explanation:
    if (space := model.space.holding(given)) is not model.space:
        model = replace_fields(model, space=space)
    around = Completions(model.space, given)
    config = around.least_broken([rule.term for rule in model.rules])
    if config is None:
        raise UsageError(_outside(model, given))
    broken = model.rules_in(model.broken(config))
    expected = Expected("", (), "") if broken else model.expected(config)
    nearest = around.nearest(model.legal, _MOST_NEAREST) if broken else ()
    return Explanation(
        model.key,
        llvm_of(source),
        "illegal" if broken else "legal",
        given,
        model.space.named(config),
        broken=tuple(BrokenRule(rule.name, rule.text, str(rule.citation)) for rule in broken),
        nearest=tuple(_neighbour(model, given, near) for near in nearest),
        lowers_to="" if broken else model.lowers_to(config),
        instruction=expected.instruction,
        assembly=expected.assembly,
        target="" if broken else " or ".join(map(name_of, model.targets(config))),
        fragments=_fragments(model, config),
        observed=_observed(model, config, source, target),
    )


def _outside(model: Model, given: Mapping[str, Value]) -> str:
    for name, value in given.items():
        field = model.space.field(name)
        if Completions(model.space, {name: value}).least_broken([]) is None:
            ranged = field.sort == "int" and field.values != (None,)
            return f"{name} cannot be {spell(value)}" + f": it ranges from {field.low} to {field.high}" * ranged
    for reason, term in model.assumptions:
        if Completions(Space(model.space.fields, (term,)), dict(given)).least_broken([]) is None:
            return f"the model of {model.name} calls this neither legal nor illegal. {reason}"
    return f"no {model.name} can be written with these values together"


def _neighbour(model: Model, given: Mapping[str, Value], config: Config) -> Neighbour:
    named = model.space.named(config)
    return Neighbour(
        {n: named[n] for n in named if n in given and named[n] != given[n]}, named, model.lowers_to(config)
    )


def _fragments(model: Model, config: Config) -> tuple[Fragment, ...]:
    fragments = []
    for name, size in model.sizes.items():
        count, *inputs = evaluator(model.space.fields, [size.count, *size.inputs.values()])(config)
        fragments.append(Fragment(name, count, size.formula, dict(zip(size.inputs, inputs, strict=True))))
    return tuple(fragments)


def _observed(model: Model, config: Config, source: Source, target: str | None) -> Observed | None:
    """A live toolchain compiles for the target. A record has what it saw there, if anything."""
    wanted = target_named(target, source) if target and model.targets(config) else None
    if (probe := source.probe(compiled_for(model, config, wanted, source) if wanted else model, config)) is None:
        return None
    if (trace := probe.trace) is None:
        return Observed(probe.verdict, probe.message)
    is_lowered = trace.failure is None or trace.failure.stage in ("select", "assemble")
    if is_lowered and wanted and trace.target and wanted not in (trace.target, Target(trace.target.chip)):
        skipped = f"the record compiled it for {name_of(trace.target)}; pass --llvm to compile it for {target}"
        return Observed(probe.verdict, "", trace.instruction, skipped=skipped)
    return Observed(probe.verdict, "", trace.instruction, trace.assembly, trace.failure, trace.skipped)
