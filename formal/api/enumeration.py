"""`enumerate`: the legal configurations of an op."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from formal.api._one_op import one_model
from formal.api._targets import held_to
from formal.logic.bounding import complete_listing
from formal.records.record import shipped_releases
from formal.results.enumeration import Enumeration
from formal.sources import Selection, open_source


def enumerate_legal(
    op: str,
    llvm: Selection = Selection(),
    *,
    where: str | None = None,
    target: str | None = None,
    models: Sequence[str | Path] = (),
) -> Enumeration:
    """The legal configurations of an op that meet the condition `where`, and what each lowers to.

    It is the model's answer. Only the op's definition comes from `llvm`: by default, the newest shipped record.
    """
    if llvm.llvm is None and llvm.record is None and not llvm.dialects:
        llvm = replace(llvm, record=max(shipped_releases()))
    with open_source(llvm) as source:
        model = held_to(one_model(op, source, models), target, source)
    wanted = model.legal if where is None else model.legal & model.where(where)
    return Enumeration(model, complete_listing(model.space, wanted), source.backends.pipeline(model.pipeline).frame)
