"""`list`: which ops there are, and how each is checked."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from formal.api._choice import derived_ops
from formal.api._mistakes import refuse_unknown_ops
from formal.catalog import load_models
from formal.lang.binding import definition_of, dialect_of, first_line
from formal.sources import Selection, open_source


class Listed(Struct, frozen=True):
    op: str
    how: str
    summary: str


def list_ops(
    llvm: Selection = Selection(), *, everything: bool = False, models: Sequence[str | Path] = ()
) -> list[Listed]:
    """The modelled ops, which needs no toolchain; with `everything`, each op of the toolchain."""
    modelled = load_models(models)
    if not everything and llvm.llvm is None and llvm.record is None:
        return [Listed(name, "model", first_line(op)) for name, op in modelled.items()]
    with open_source(llvm) as source:
        refuse_unknown_ops(modelled.values(), source.dialect)
        defined = {name: definition_of(op, source.dialect) for name, op in modelled.items()}
        listed = [Listed(name, "model" if defined[name] else "absent", first_line(modelled[name])) for name in defined]
        taken = {definition.name for definition in defined.values() if definition}
        derived = {op.name: op.obstacle for op in derived_ops(source, modelled)} if everything else {}
        for dialect in sorted({*source.backends.dialect_files, *map(dialect_of, modelled)}) if everything else ():
            names = source.dialect(dialect).ops
            listed += [_unmodelled(name, derived.get(name)) for name in names if name not in taken]
        dialects = {dialect_of(entry.op) for entry in listed}
        unreadable = {op: why for dialect in dialects for op, why in source.dialect(dialect).unreadable.items()}
        listed = [entry for entry in listed if entry.op.partition("@")[0] not in unreadable]
        named = {op.name for op in modelled.values()}
        listed += [
            Listed(op, "unchecked", f"formal {why}.") for op, why in unreadable.items() if everything or op in named
        ]
    return sorted(listed, key=lambda entry: entry.op)


def _unmodelled(name: str, obstacle: str | None) -> Listed:
    if obstacle == "":
        return Listed(name, "derived", "Its space comes from its definition; what is accepted must compile.")
    reason = obstacle or f"ops of the {dialect_of(name)} dialect need one to say how they are lowered"
    return Listed(name, "unchecked", f"It has no model, and {reason}.")
