"""A record: what was read and observed of one toolchain, as a zip file of JSON documents."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

import formal.models
from formal.errors import UsageError
from formal.facts import Dialect, Entry, Example, Kind, Observations, Probe
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.pipelines import pipeline_named
from formal.search.guided import Extent
from formal.sources.base import Source
from formal.tools.generic import Parsed
from formal.tools.toolchain import Once

T = TypeVar("T")

FORMAT = 1
LARGEST_DOCUMENT = 256 << 20
SHIPPED = Path(formal.models.__file__).parent / "records"
_DAMAGE = (
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    OSError,
)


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
            content = path.read_bytes()
        except OSError as error:
            raise UsageError(f"cannot read the record {path}: {error.strerror}") from error
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        except _DAMAGE as error:
            raise self._damaged(error) from error
        self.documents = {name.removesuffix(".json") for name in self._archive.namelist()}
        if (version := self._read("manifest", _Version).format) > FORMAT:
            raise UsageError(
                f"the record {path} has format {version}, and this formal reads up to {FORMAT}: upgrade formal"
            )
        self.version = self._read("manifest", Manifest).llvm
        if not self.version.partition(".")[0].isdecimal():
            raise self._damaged(ValueError(f"{self.version!r} is no LLVM version"))

    def dialect(self, name: str) -> Dialect:
        if f"dialects/{name}" not in self.documents:
            raise UsageError(f"the record {self._path} does not hold the {name} dialect")
        return self._once(("dialect", name), lambda: self._read(f"dialects/{name}", Dialect))

    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]] | None:
        name = f"examples/{dialect}"
        if name not in self.documents:
            return None
        return self._once(name, lambda: self._read(name, dict[str, tuple[Example, ...]]))

    def table(self, pipeline: str) -> tuple[Entry, ...]:
        return self.table_named(pipeline_named(pipeline).table_name)

    def table_named(self, name: str) -> tuple[Entry, ...]:
        return self._once(("table", name), lambda: self._read(f"tables/{name}", tuple[Entry, ...]))

    def probe(self, model: Model, config: Config) -> Probe | None:
        if f"ops/{model.key}" not in self.documents:
            return None
        observed = self._once(("ops", model.key), lambda: self.observations(model.key))
        # Under another model, the same values are another configuration.
        probes = observed.probes if observed.fields == model.space.names else ()
        return next((probe for probe in probes if probe.config == config), None)

    def spelled(self, model: Model, probes: Sequence[Probe]) -> Sequence[Probe]:
        return probes

    def parse(self, text: str) -> Parsed:
        raise UsageError("an MLIR file is read by mlir-opt, and a record has none: put it on PATH, or pass --llvm")

    def observe(self, model: Model, extent: Extent) -> tuple[Observations | None, None]:
        if extent != Extent():
            raise UsageError("a record cannot be searched: --exhaustive and --within need a live toolchain")
        if f"ops/{model.key}" not in self.documents:
            return None, None
        observed = self.observations(model.key)
        # What was kept of an op with no model, such as no operands, cannot be held against a user's model of it.
        if model.places and any(probe.trace and probe.trace.digest for probe in observed.probes):
            return None, None
        return self._fitted(observed, model), None

    def observations(self, key: str) -> Observations:
        return self._read(f"ops/{key}", Observations)

    def findings(self) -> list[RecordedFinding]:
        return self._read("findings", list[RecordedFinding])

    def names(self, folder: str) -> set[str]:
        """The `dialects`, `tables` or `ops` that the record holds."""
        return {name.partition("/")[2] for name in self.documents if name.startswith(f"{folder}/")}

    def checksum(self, key: str) -> tuple[int, int]:
        """Equal for an op of which two records hold the same observations."""
        info = self._archive.getinfo(f"ops/{key}.json")
        return info.CRC, info.file_size

    def _fitted(self, observed: Observations, model: Model) -> Observations:
        """The observations in the model's own fields, which may have changed since they were made.

        A field that the record lacks was left at its plainest value.
        """
        fields = model.space.fields
        if lost := set(observed.fields) - set(model.space.names):
            raise UsageError(
                f"the record {self._path} was made with another model of {model.name}, which has the fields"
                f" {', '.join(sorted(lost))}: check it with that model"
            )
        try:
            if observed.fields != model.space.names:
                rows = (dict(zip(observed.fields, probe.config, strict=True)) for probe in observed.probes)
                probes = [replace(p, config=model.space.config(r)) for p, r in zip(observed.probes, rows, strict=True)]
                observed = replace(observed, fields=tuple(field.name for field in fields), probes=tuple(probes))
            return replace(observed, probes=tuple(p for p in observed.probes if model.space.contains(p.config)))
        except (TypeError, ValueError) as error:
            raise self._damaged(error) from error

    def _read(self, name: str, kind: type[T]) -> T:
        try:
            with self._archive.open(f"{name}.json") as file:
                content = file.read(LARGEST_DOCUMENT + 1)
            if len(content) > LARGEST_DOCUMENT:
                raise UsageError(f"the record {self._path} is past the limit of {LARGEST_DOCUMENT >> 20} MB an op")
            document: T = msgspec.json.decode(content, type=kind)
        except (*_DAMAGE, msgspec.MsgspecError) as error:
            raise self._damaged(error) from error
        return document

    def _damaged(self, error: Exception) -> UsageError:
        return UsageError(f"{self._path} is not a whole record: it is cut off, damaged or something else ({error})")
