"""A record: what was read and observed of one toolchain, as a zip file of JSON documents."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import msgspec

import formal.models
from formal.consistency import check_custom_assembly, check_dialect, check_observations, check_table
from formal.errors import UsageError
from formal.execute.parsing import Parsed
from formal.facts import Dialect, Entry, Example, Observations, Probe, Target, model_of
from formal.files import in_units, read_bytes
from formal.generate.effort import Extent
from formal.lang.binding import dialect_of
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.records import format_1
from formal.records.lookup import Lookup, RawColumns
from formal.records.migration import migrated, recounted, with_defaults_of, without_misread_calls
from formal.records.schema import FORMAT, Columns, Manifest, RecordedFinding
from formal.records.source import Source
from formal.toolchain.tools import Once

T = TypeVar("T")

# In bytes: of the file, of each document in it, and of all of them.
LARGEST_FILE, LARGEST_DOCUMENT, LARGEST_CONTENT = 256 << 20, 256 << 20, 1 << 30
SHIPPED = Path(formal.models.__file__).parent / "records"
_DAMAGE = (
    msgspec.MsgspecError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    IndexError,
    OverflowError,
    ValueError,
    RuntimeError,
)
# `zipfile` unpacks all that it reads of an LZMA stream, whatever size the archive declares. So it reads little at once.
_CHUNK = 4096
# With bzip2, one such chunk can hold gigabytes.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA)
_VERSION = re.compile(r"\d{1,4}\.\d[!-~]{0,80}", re.ASCII)
_CHIP = re.compile(r"[\w-]{1,80}", re.ASCII)
_FINDING_ID = re.compile(r"[!-~]+/[!-~]*", re.ASCII)


class _Version(msgspec.Struct):
    format: int


def _check_targets(targets: Sequence[Target]) -> None:
    for target in targets:
        if not _CHIP.fullmatch(target.chip) or not 0 <= target.version < 10_000:
            raise ValueError(f"{target.chip[:80]!r} with version {target.version} is no target")


def _check_findings(findings: Sequence[RecordedFinding]) -> None:
    for finding in findings:
        if not _FINDING_ID.fullmatch(finding.id):
            raise ValueError(f"{finding.id[:80]!r} is no id of a finding")


def shipped_releases() -> list[int]:
    return sorted(int(path.stem) for path in SHIPPED.glob("*.record") if path.stem.isdecimal())


@cache
def shipped_record(release: int) -> "Record":
    if release not in shipped_releases():
        raise UsageError(
            f"there is no shipped record of LLVM {release}; there are: {', '.join(map(str, shipped_releases()))}"
        )
    return Record(SHIPPED / f"{release}.record", place="shipped")


@cache
def assertions_record() -> "Record":
    """That of a stock release which was built with assertions."""
    return Record(max(SHIPPED.glob("*-assertions.record")), place="shipped, with assertions")


def shipped_with(dialect: str) -> Iterator["Record"]:
    """The shipped records that hold the dialect, the newest first."""
    records = map(shipped_record, reversed(shipped_releases()))
    return (record for record in records if dialect in record.names("dialects"))


def encode_observations(observed: Observations) -> bytes:
    return msgspec.json.encode(Columns.of(observed))


def encode_record(
    manifest: Manifest,
    findings: Sequence[RecordedFinding],
    observations: Mapping[str, bytes],
    folders: Mapping[str, Mapping[str, object]],
) -> bytes:
    documents: dict[str, object] = {"manifest": manifest, "findings": findings}
    for folder, contents in {**folders, "ops": {key: msgspec.Raw(observations[key]) for key in observations}}.items():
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
        manifest = self._read("manifest", Manifest)
        self.version, self.has_assertions, self._format = manifest.llvm, manifest.assertions, version
        self._tools = manifest.tools
        if version < 1 or not _VERSION.fullmatch(self.version):
            raise self._damaged(f"there is no format {version} of an LLVM {self.version[:80]!r}")

    def dialect(self, name: str) -> Dialect:
        if f"dialects/{name}" not in self._documents:
            raise UsageError(f"the record {self._path} does not hold the {name} dialect")
        return self._once(("dialect", name), partial(self._dialect, name))

    def _dialect(self, name: str) -> Dialect:
        stored = self._read(f"dialects/{name}", Dialect, partial(check_dialect, name))
        if self._format >= 4 or self.release not in shipped_releases() or self._path.parent == SHIPPED:
            return stored
        shipped = shipped_record(self.release)
        return with_defaults_of(shipped.dialect(name), stored) if name in shipped.names("dialects") else stored

    def examples(self, dialect: str) -> dict[str, tuple[Example, ...]] | None:
        name = f"examples/{dialect}"
        if name not in self._documents:
            return None
        return self._once(name, lambda: self._read(name, dict[str, tuple[Example, ...]]))

    def table(self, pipeline: str) -> tuple[Entry, ...]:
        return self.table_named(self.backends.pipeline(pipeline).table_name)

    def table_named(self, name: str) -> tuple[Entry, ...]:
        return self._once(("table", name), lambda: self._read(f"tables/{name}", tuple[Entry, ...], check_table))

    def chips(self, pipeline: str) -> Collection[str]:
        return self._targets(pipeline).keys()

    def first_version(self, pipeline: str, chip: str) -> int:
        return self._targets(pipeline)[chip]

    def _targets(self, pipeline: str) -> dict[str, int]:
        """Empty in a record of format 1."""
        name = f"targets/{self.backends.pipeline(pipeline).table_name}" if pipeline in self.backends.pipelines else ""
        is_held = name in self._documents
        targets = self._once(name, lambda: self._read(name, list[Target], _check_targets) if is_held else [])
        return {target.chip: target.version for target in targets}

    def probe(self, model: Model, config: Config) -> Probe | None:
        observed = self._once(("probes", model), lambda: self._observed(model))
        return next((probe for probe in observed.probes if probe.config == config), None) if observed else None

    def backtrace(self, finding: str, command: str, mlir: str) -> tuple[str, ...]:
        recorded = self.findings_of(model_of(finding)).get(finding)
        return recorded.frames if recorded else ()

    def version_of(self, tool: str) -> str:
        return self._tools.get(tool, "")

    def parse(self, text: str) -> Parsed:
        raise UsageError("an MLIR file is read by mlir-opt, and a record has none: put it on PATH, or pass --llvm")

    def observe(self, models: Mapping[Model, Sequence[Probe]], extent: Extent) -> list[Observations | None]:
        if extent != Extent():
            raise UsageError("a record cannot be searched: --deep, --exhaustive and --within need a live toolchain")
        return list(map(self._observed, models))

    def _observed(self, model: Model) -> Observations | None:
        if f"ops/{model.key}" not in self._documents:
            return None
        name, stored = model.definition.name, self.observations(model.key)
        with self._reading(f"ops/{model.key}"):
            check_custom_assembly(name, stored.probes)
        observed = migrated(stored, model, self.dialect(dialect_of(name)).ops.get(name, model.definition))
        return recounted(observed, stored, model) if observed.probes or not stored.probes else None

    def observations(self, key: str) -> Observations:
        """In the fields that they were stored with."""
        stored = self._read(f"ops/{key}", format_1.Observed) if self._format == 1 else self._read(f"ops/{key}", Columns)
        with self._reading(f"ops/{key}"):
            check_observations(observed := stored.observations())
        return without_misread_calls(observed) if self._format < 3 else observed

    def lookup(self, model: Model) -> Lookup | None:
        """None unless the record is a shipped one, which needs no checking, and has the model's very fields."""
        stored = self._read(f"ops/{model.key}", RawColumns) if self._path.parent == SHIPPED else None
        return Lookup(stored) if stored and stored.fields == model.space.names else None

    @cached_property
    def findings(self) -> list[RecordedFinding]:
        found = self._read("findings", list[RecordedFinding], _check_findings)
        return list(map(format_1.finding, found)) if self._format == 1 else found

    def findings_of(self, key: str) -> dict[str, RecordedFinding]:
        """Those of one model, by id."""
        return self._findings_by_model.get(key, {})

    @cached_property
    def _findings_by_model(self) -> dict[str, dict[str, RecordedFinding]]:
        found: dict[str, dict[str, RecordedFinding]] = {}
        for finding in self.findings:
            found.setdefault(model_of(finding.id), {})[finding.id] = finding
        return found

    def names(self, folder: str) -> set[str]:
        """The `dialects`, `tables` or `ops` that the record holds."""
        paths = (name.partition("/") for name in self._documents)
        return self._once(("names", folder), lambda: {name for own, _, name in paths if own == folder})

    def checksum(self, key: str) -> tuple[int, int]:
        """Equal for an op of which two records hold the same observations."""
        info = self._documents[f"ops/{key}"]
        return info.CRC, info.file_size

    def _read(self, name: str, kind: type[T], check: Callable[[T], None] = lambda document: None) -> T:
        if (info := self._documents.get(name)) is None:
            raise self._damaged(f"it lacks {name}.json")
        if info.compress_type not in _METHODS:
            raise self._damaged(f"{name}.json is packed with neither LZMA nor deflate")
        with self._reading(name):
            with self._archive.open(info) as file:
                document: T = msgspec.json.decode(b"".join(iter(partial(file.read, _CHUNK), b"")), type=kind)
            check(document)
        return document

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise self._damaged(f"in {name}.json: {error}") from error

    def _damaged(self, problem: str) -> UsageError:
        return UsageError(f"{self._path} is not a whole record: it is cut off, damaged or something else ({problem})")
