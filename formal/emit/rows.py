"""An enumeration in each format, as a stream of text."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TypeVar

import msgspec

from formal.logic.where import unquoted
from formal.results.enumeration import Enumeration
from formal.writer import Writer

T = TypeVar("T")

_LOWERS_TO = "lowers_to"
_CHUNK = 1024
_cell = lru_cache(maxsize=4096, typed=True)(unquoted)


def as_table(rows: Enumeration) -> Iterator[str]:
    model, domains = rows.model, rows.listing.domains
    widths = [max(len(_cell(value, "-")) for value in (name, *domains[name])) for name in model.space.names]
    line = "".join(f"{{:<{width}}}  " for width in widths) + "{}\n"
    yield line.format(*model.space.names, _LOWERS_TO)
    for chunk in _chunks(rows.listing):
        yield "".join([line.format(*[_cell(v, "-") for v in config], model.lowers_to(config)) for config in chunk])


def as_csv(rows: Enumeration) -> Iterator[str]:
    model = rows.model
    yield _csv([[*model.space.names, _LOWERS_TO]])
    for chunk in _chunks(rows.listing):
        yield _csv([*[_cell(value, "") for value in config], model.lowers_to(config)] for config in chunk)


def as_jsonl(rows: Enumeration) -> Iterator[str]:
    encoder = msgspec.json.Encoder()
    return (encoder.encode_lines(chunk).decode() for chunk in _chunks(rows))


def as_mlir(rows: Enumeration) -> Iterator[str]:
    model = rows.model
    for chunk in _chunks(enumerate(rows.listing)):
        # A writer caches what it has printed, so each chunk gets a new one.
        writer = Writer(model, rows.frame)
        yield "".join([f"// {model.lowers_to(c)}\n{writer.function(c, f'config{index}')}\n" for index, c in chunk])


FORMATS: dict[str, Callable[[Enumeration], Iterator[str]]] = {
    "table": as_table,
    "csv": as_csv,
    "jsonl": as_jsonl,
    "mlir": as_mlir,
}


def _csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _chunks(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        yield chunk
