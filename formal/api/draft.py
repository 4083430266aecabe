"""`draft`: a first model of an op."""

from pathlib import Path
from typing import Any

from formal.emit.draft.evidence import gather
from formal.emit.draft.fields import declarations
from formal.emit.draft.source import inferred_methods, model_file
from formal.errors import UsageError, did_you_mean
from formal.files import write_whole
from formal.generate.effort import Extent
from formal.lang.binding import bind, dialect_of
from formal.lang.derivation import MaybeConstant, derive
from formal.lang.model import Model
from formal.lang.op import Op
from formal.records.source import Source
from formal.sources import Selection, open_source
from formal.sources.live import Live


def draft(op: str, llvm: Selection = Selection(), *, out: str | Path | None = None) -> str:
    """The text of a model file that runs as it is; also written to `out`, which must not exist yet.

    Its fields come from the op's definition. Its rules, map and target are inferred from what a live toolchain
    does, and are marked so. A record gives the fields alone.
    """
    if out is not None and Path(out).exists():
        raise UsageError(f"{out} exists already, and may hold your work: remove it or choose another name")
    with open_source(llvm) as source:
        text = _drafted(_derived(op, source), source)
    if out is not None:
        write_whole(Path(out), text.encode())
    return text


def _derived(op: str, source: Source) -> Model:
    definitions = source.dialect(dialect_of(op)).ops
    if op not in definitions:
        raise UsageError(f"LLVM {source.version} has no op {op}.{did_you_mean(op, definitions)}")
    derived = derive(definitions[op], source.table(dialect_of(op)))
    if derived.obstacle:
        raise UsageError(f"cannot draft {op}: {derived.obstacle}")
    return _bound(derived, source)


def _bound(op: type[Op], source: Source) -> Model:
    model = bind(op, source.dialect)
    assert model is not None
    return model


def _drafted(derived: Model, source: Source) -> str:
    [observed] = source.observe({derived: ()}, Extent()) if isinstance(source, Live) else [None]
    probes = observed.probes if observed else ()
    working = [derived.space.named(p.config) for p in probes if p.trace and p.trace.compiled]
    constant = [
        operand.name
        for operand in derived.operands
        if isinstance(operand, MaybeConstant)
        and (operand.immediate or any(row[f"{operand.name}.value"] is not None for row in working))
    ]
    lines = declarations(derived, constant)
    origin = f"A draft from LLVM {source.version}"
    if not isinstance(source, Live):
        return model_file(derived.name, lines, [], f"{origin}: the fields alone, since a record cannot be probed.")
    fields_only = model_file(derived.name, lines, [], f"{origin}: the fields alone, since no configuration worked.")
    model = _bound(_class_in(fields_only), source)
    accepted = [derived.space.named(probe.config) for probe in probes if probe.verdict == "accepted"]
    starts = [tuple(row.get(field.name, field.values[0]) for field in model.space.fields) for row in accepted]
    evidence = gather(source.search(model, Extent()), list(filter(model.space.contains, starts)))
    if not evidence.traces:
        return fields_only
    extent = f"{'all' if evidence.whole else 'a sample of'} {evidence.probed:,} configurations"
    return model_file(derived.name, lines, inferred_methods(model, evidence), f"{origin}, which was given {extent}.")


def _class_in(text: str) -> type[Op]:
    """Probing the very text that the user gets keeps the inferred conditions true of its fields."""
    names: dict[str, Any] = {"__name__": __name__}
    exec(text, names)
    model: type[Op] = next(reversed(names.values()))
    return model
