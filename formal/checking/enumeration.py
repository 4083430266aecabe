"""`enumerate`: the legal configurations of an op."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from formal.checking.one_op import one_model
from formal.checking.targets import held_to
from formal.facts import Value
from formal.lang.model import Model
from formal.logic.bounding import complete_listing
from formal.logic.listing import Listing
from formal.sources import Selection, open_source
from formal.sources.record import shipped_releases


class Row(Struct, frozen=True):
    config: dict[str, Value]
    lowers_to: str


@dataclass(frozen=True)
class Enumeration:
    """Iterate over it for the rows. They are made one at a time, in the same order on each run."""

    model: Model
    listing: Listing

    def __iter__(self) -> Iterator[Row]:
        named, lowers_to = self.model.space.named, self.model.lowers_to
        return (Row(named(config), lowers_to(config)) for config in self.listing)

    def count(self) -> int:
        """The exact number of rows, found without listing them."""
        return self.listing.count()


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
        model = held_to(one_model(op, source, models), target)
    wanted = model.legal if where is None else model.legal & model.where(where)
    return Enumeration(model, complete_listing(model.space, wanted))
