"""`explain`: why a configuration is legal or not, and what becomes of it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from formal.catalog import load_models
from formal.checking.one_op import one_model
from formal.checking.report import Llvm
from formal.checking.targets import held_to
from formal.errors import UsageError
from formal.facts import Failure, Value, Verdict
from formal.files import read_text
from formal.lang.binding import bind
from formal.lang.model import Expected, Model
from formal.logic.evaluate import evaluator
from formal.logic.nearest import Completions
from formal.logic.terms import Config
from formal.logic.where import parse_value, spell
from formal.sources import Selection, open_source
from formal.sources.base import Source
from formal.tools.generic import GenericOp
from formal.tools.reader import Unmodelled, configuration

_MOST_NEAREST = 3


class BrokenRule(Struct, frozen=True):
    name: str
    text: str
    citation: str


class Neighbour(Struct, frozen=True):
    """A legal configuration. `changes` holds the values that differ from the given ones."""

    changes: dict[str, Value]
    config: dict[str, Value]
    lowers_to: str


class Fragment(Struct, frozen=True):
    name: str
    count: Value
    formula: str
    inputs: dict[str, Value]


class Observed(Struct, frozen=True):
    """What the toolchain does with a configuration."""

    verdict: Verdict
    message: str = ""
    instruction: str = ""
    assembly: tuple[str, ...] = ()
    failure: Failure | None = None
    skipped: str = ""


class Explanation(Struct, frozen=True):
    """`config` completes the `given` values in the plainest way that breaks the fewest rules."""

    op: str
    llvm: Llvm
    verdict: Literal["legal", "illegal", "unmodelled"]
    given: dict[str, Value] = {}
    config: dict[str, Value] = {}
    broken: tuple[BrokenRule, ...] = ()
    nearest: tuple[Neighbour, ...] = ()
    lowers_to: str = ""
    instruction: str = ""
    assembly: str = ""
    target: str = ""
    fragments: tuple[Fragment, ...] = ()
    # None if the record never ran this configuration.
    observed: Observed | None = None
    # For an op in a file: where it is, and what of it lies outside the model.
    line: int | None = None
    reason: str = ""


class FileExplanation(Struct, frozen=True):
    llvm: Llvm
    ops: tuple[Explanation, ...]
    # The lines of invalid ops at which a release before 20 stopped reading.
    stops: tuple[int, ...]


def explain(
    op: str,
    values: Mapping[str, Value] = {},
    llvm: Selection = Selection(),
    *,
    target: str | None = None,
    models: Sequence[str | Path] = (),
) -> Explanation:
    """Explain the configuration with these values. A field that is left out is free; a value may be its spelling."""
    with open_source(llvm) as source:
        model = held_to(one_model(op, source, models), target)
        given = {
            name: parse_value(model.space.field(name), value if isinstance(value, str) else spell(value))
            for name, value in values.items()
        }
        return _explanation(model, given, source)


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
        bound = [held_to(model, target) for op in wanted if (model := bind(op, source.dialect))]
        explained = cache(lambda model, config: _explanation(model, model.space.named(config), source))
        ops = [
            _in_file(model, op, source, explained)
            for op in parsed.ops
            for model in bound
            if model.definition.name == op.name
        ]
        return FileExplanation(_llvm(source), tuple(ops), tuple(parsed.stops))


def _llvm(source: Source) -> Llvm:
    return Llvm(source.version, source.kind, source.place)


def _in_file(
    model: Model, op: GenericOp, source: Source, explained: Callable[[Model, Config], Explanation]
) -> Explanation:
    try:
        config = configuration(model, op)
    except Unmodelled as error:
        return Explanation(model.key, _llvm(source), "unmodelled", line=op.line, reason=str(error))
    return replace(explained(model, config), line=op.line)


def _explanation(model: Model, given: dict[str, Value], source: Source) -> Explanation:
    around = Completions(model.space, given)
    config = around.least_broken([rule.term for rule in model.rules])
    if config is None:
        raise UsageError(_outside(model, given))
    broken = model.rules_in(model.broken(config))
    expected = Expected("", (), "") if broken else model.expected(config)
    nearest = around.nearest(model.legal, _MOST_NEAREST) if broken else ()
    return Explanation(
        model.key,
        _llvm(source),
        "illegal" if broken else "legal",
        given,
        model.space.named(config),
        broken=tuple(BrokenRule(rule.name, rule.text, str(rule.citation)) for rule in broken),
        nearest=tuple(_neighbour(model, given, near) for near in nearest),
        lowers_to="" if broken else model.lowers_to(config),
        instruction=expected.instruction,
        assembly=expected.assembly,
        target="" if broken else model.floor(config),
        fragments=_fragments(model, config),
        observed=_observed(model, config, source),
    )


def _outside(model: Model, given: Mapping[str, Value]) -> str:
    for name, value in given.items():
        field = model.space.field(name)
        if Completions(model.space, {name: value}).least_broken([]) is None:
            ranged = field.sort == "int" and field.values != (None,)
            return f"{name} cannot be {spell(value)}" + f": it ranges from {field.low} to {field.high}" * ranged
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


def _observed(model: Model, config: Config, source: Source) -> Observed | None:
    if (probe := source.probe(model, config)) is None:
        return None
    if (trace := probe.trace) is None:
        return Observed(probe.verdict, probe.message.partition("\n")[0])
    return Observed(probe.verdict, "", trace.instruction, trace.assembly, trace.failure, trace.skipped)
