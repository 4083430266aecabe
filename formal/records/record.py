"""A record: what was read and observed of one toolchain, as a zip file of JSON documents."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

import formal.models
from formal.backends import pipeline_named
from formal.consistency import check_dialect, check_observations, check_spellings, check_table
from formal.errors import UsageError
from formal.execute.parsing import Parsed
from formal.facts import Dialect, Entry, Example, Kind, Observations, Probe
from formal.files import in_units, read_bytes
from formal.generate.effort import Extent
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.records.source import Source
from formal.toolchain.tools import Once

T = TypeVar("T")

FORMAT = 1
# In bytes: of the file, of each document in it, and of all of them.
LARGEST_FILE, LARGEST_DOCUMENT, LARGEST_CONTENT = 256 << 20, 256 << 20, 1 << 30
SHIPPED = Path(formal.models.__file__).parent / "records"
_DAMAGE = (
    msgspec.MsgspecError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    OverflowError,
    ValueError,
    RuntimeError,
)
# `zipfile` unpacks all that it reads of an LZMA stream, whatever size the archive declares. So it reads little at once.
_CHUNK = 4096
# With bzip2, one such chunk can hold gigabytes.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA)
_VERSION = re.compile(r"\d{1,4}\.\d[!-~]{0,80}", re.ASCII)
_SORTS = {"bool": bool, "int": int, "symbol": str}


class _Version(msgspec.Struct):
    format: int


class Manifest(msgspec.Struct):
    format: int
    llvm: str


class RecordedFinding(msgspec.Struct, frozen=True):
    """A finding as it was judged when the record was made. `diff` reads these; `check` judges afresh."""

    id: str
    op: str
    kind: Kind
    where: str
    summary: str


def shipped_releases() -> list[int]:
    return sorted(int(path.stem) for path in SHIPPED.glob("*.record"))


@cache
def shipped_record(release: int) -> "Record":
    if release not in shipped_releases():
        raise UsageError(
            f"there is no shipped record of LLVM {release}; there are: {', '.join(map(str, shipped_releases()))}"
        )
    return Record(SHIPPED / f"{release}.record", place="shipped")


def shipped_with(dialect: str) -> Iterator["Record"]:
    """The shipped records that hold the dialect, the newest first."""
    records = map(shipped_record, reversed(shipped_releases()))
    return (record for record in records if dialect in record.names("dialects"))


def encode_record(
    version: str,
    dialects: Mapping[str, Dialect],
    tables: Mapping[str, tuple[Entry, ...]],
    observations: Mapping[str, Observations],
    findings: Sequence[RecordedFinding],
    examples: Mapping[str, Mapping[str, tuple[Example, ...]]],
) -> bytes:
    documents: dict[str, object] = {"manifest": Manifest(FORMAT, version), "findings": findings}
    folders = ("dialects", dialects), ("tables", tables), ("ops", observations), ("examples", examples)
    for folder, contents in folders:
        documents |= {f"{folder}/{name}": contents[name] for name in sorted(contents)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, document in documents.items():
            # A ZipInfo has a fixed date, so equal facts give equal bytes.
            archive.writestr(zipfile.ZipInfo(f"{name}.json"), msgspec.json.encode(document), zipfile.ZIP_LZMA)
    return buffer.getvalue()


class Record(Source):
    kind = "record"

    def __init__(self, path: Path, place: str | None = None) -> None:
        self._path, self.place = path, place or str(path)
        self._once = Once()
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(read_bytes(path, LARGEST_FILE)))
        except _DAMAGE as error:
            raise self._damaged(str(error)) from error
        self._documents = {
            info.filename.removesuffix(".json"): info
            for info in self._archive.infolist()
            if info.filename.endswith(".json")
        }
        sizes = [info.file_size for info in self._documents.values()]
        if max(sizes, default=0) > LARGEST_DOCUMENT or sum(sizes) > LARGEST_CONTENT:
            raise UsageError(
                f"the record {path} is past the limit of {in_units(LARGEST_DOCUMENT)} a document"
                f" and {in_units(LARGEST_CONTENT)} in all"
            )
        if (version := self._read("manifest", _Version).format) > FORMAT:
            raise UsageError(
                f"the record {path} has format {version}, and this formal reads up to {FORMAT}: upgrade formal"
            )
        self.version = self._read("manifest", Manifest).llvm
        if version < 1 or not _VERSION.fullmatch(self.version):
            raise self._damaged(f"there is no format {version} of an LLVM {self.version[:80]!r}")

    def dialect(self, name: str) -> Dialect:
        if f"dialects/{name}" not in self._documents:
            raise UsageError(f"the record {self._path} does not hold the {name} dialect")
        return self._once(
            ("dialect", name), lambda: self._read(f"dialects/{name}", Dialect, partial(check_dialect, name))
        )

    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]] | None:
        name = f"examples/{dialect}"
        if name not in self._documents:
            return None
        return self._once(name, lambda: self._read(name, dict[str, tuple[Example, ...]]))

    def table(self, pipeline: str) -> tuple[Entry, ...]:
        return self.table_named(pipeline_named(pipeline).table_name)

    def table_named(self, name: str) -> tuple[Entry, ...]:
        return self._once(("table", name), lambda: self._read(f"tables/{name}", tuple[Entry, ...], check_table))

    def probe(self, model: Model, config: Config) -> Probe | None:
        if f"ops/{model.key}" not in self._documents:
            return None
        observed = self._once(("ops", model.key), lambda: self.observations(model.key))
        # Under another model, the same values are another configuration.
        probes = observed.probes if observed.fields == model.space.names else ()
        return next((probe for probe in probes if probe.config == config), None)

    def spelled(self, model: Model, probes: Sequence[Probe]) -> Sequence[Probe]:
        return probes

    def parse(self, text: str) -> Parsed:
        raise UsageError("an MLIR file is read by mlir-opt, and a record has none: put it on PATH, or pass --llvm")

    def vouch(self) -> None:
        """That was seen to when the record was made."""

    def observe(self, model: Model, extent: Extent) -> tuple[Observations | None, None]:
        if extent != Extent():
            raise UsageError("a record cannot be searched: --deep, --exhaustive and --within need a live toolchain")
        if f"ops/{model.key}" not in self._documents:
            return None, None
        observed = self.observations(model.key)
        # What was kept of an op with no model, such as no operands, cannot be held against a user's model of it.
        if model.places and any(probe.trace and probe.trace.digest for probe in observed.probes):
            return None, None
        try:
            check_spellings(model.definition.name, observed.probes)
        except ValueError as error:
            raise self._damaged(f"in ops/{model.key}.json: {error}") from error
        return self._fitted(observed, model), None

    def observations(self, key: str) -> Observations:
        return self._read(f"ops/{key}", Observations, check_observations)

    def findings(self) -> list[RecordedFinding]:
        return self._read("findings", list[RecordedFinding])

    def names(self, folder: str) -> set[str]:
        """The `dialects`, `tables` or `ops` that the record holds."""
        return {name.partition("/")[2] for name in self._documents if name.startswith(f"{folder}/")}

    def checksum(self, key: str) -> tuple[int, int]:
        """Equal for an op of which two records hold the same observations."""
        info = self._documents[f"ops/{key}"]
        return info.CRC, info.file_size

    def _fitted(self, observed: Observations, model: Model) -> Observations:
        """The observations in the model's own fields, which may have changed since they were made.

        A field that the record lacks was left at its plainest value. A probe that the model cannot write is left out.
        """
        space = model.space
        if lost := set(observed.fields) - set(space.names):
            raise self._of_another_model(model, f"which has the fields {', '.join(sorted(lost))}")
        probes = observed.probes
        for position, field in enumerate(map(space.field, observed.fields)):
            # All values of a field that are there have one type, so the first will do.
            value = next((p.config[position] for p in probes if p.config[position] is not None), None)
            if value is not None and type(value) is not _SORTS[field.sort]:
                raise self._of_another_model(model, f"in which {field.name} can be {value!r:.80}")
            if field.sort != "symbol" and None not in field.values and any(p.config[position] is None for p in probes):
                raise self._of_another_model(model, f"in which {field.name} can be absent")
        if observed.fields != space.names:
            rows = (dict(zip(observed.fields, probe.config, strict=True)) for probe in probes)
            probes = tuple(replace(probe, config=space.config(row)) for probe, row in zip(probes, rows, strict=True))
        return replace(observed, fields=space.names, probes=tuple(p for p in probes if space.contains(p.config)))

    def _read(self, name: str, kind: type[T], check: Callable[[T], None] = lambda document: None) -> T:
        if (info := self._documents.get(name)) is None:
            raise self._damaged(f"it lacks {name}.json")
        if info.compress_type not in _METHODS:
            raise self._damaged(f"{name}.json is packed with neither LZMA nor deflate")
        try:
            with self._archive.open(info) as file:
                document: T = msgspec.json.decode(b"".join(iter(partial(file.read, _CHUNK), b"")), type=kind)
            check(document)
        except _DAMAGE as error:
            raise self._damaged(f"in {name}.json: {error}") from error
        return document

    def _damaged(self, problem: str) -> UsageError:
        return UsageError(f"{self._path} is not a whole record: it is cut off, damaged or something else ({problem})")

    def _of_another_model(self, model: Model, difference: str) -> UsageError:
        return UsageError(
            f"the record {self._path} was made with another model of {model.name}, {difference}:"
            " check it with that model"
        )
