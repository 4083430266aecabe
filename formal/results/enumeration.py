"""The result of `enumerate`."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import Struct

from formal.facts import Value
from formal.lang.model import Model
from formal.logic.listing import Listing
from formal.writer import Frame


class Row(Struct, frozen=True):
    config: dict[str, Value]
    lowers_to: str


@dataclass(frozen=True)
class Enumeration:
    """Iterate over it for the rows. They are made one at a time, in the same order on each run."""

    model: Model
    listing: Listing
    frame: Frame

    def __iter__(self) -> Iterator[Row]:
        named, lowers_to = self.model.space.named, self.model.lowers_to
        return (Row(named(config), lowers_to(config)) for config in self.listing)

    def count(self) -> int:
        """The exact number of rows, found without listing them."""
        return self.listing.count()
