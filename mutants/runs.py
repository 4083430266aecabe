"""The work on one op, and its results on disk, from which an interrupted run resumes."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from hashlib import sha256
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TypeVar

import msgspec

from formal.api._choice import derived_ops
from formal.catalog import load_models
from formal.files import write_whole
from formal.lang.binding import bind, dialect_of
from formal.lang.op import Op
from formal.records.record import shipped_record
from formal.sources import Selection, open_source
from formal.sources.live import Live
from mutants.checkout import ROOT
from mutants.rules import RuleOutcome, rule_trial
from mutants.subject import Subject
from mutants.trial import Trial, trial

T = TypeVar("T")

_SOURCES = ("formal/**/*.py", "models/**/*.py", "models/records/*", "proofs/*.*", "mutants/*.py")
# How many ops with no model get mutants.
UNMODELLED = 30


@dataclass(frozen=True)
class Run:
    release: int
    seed: int
    # Globs for the names of mutants, or of their ops. With none, all run.
    only: tuple[str, ...] = ()
    # Where results are kept, if anywhere.
    cache: Path | None = None
    # With this, only so many ops are drawn.
    sample: int | None = None
    # A checkout of another revision, which gets the same mutants.
    beside: Path | None = None
    # Another build of the release, such as one with assertions.
    build: Path | None = None
    with_deep: bool = False

    def ops(self) -> list[str]:
        """The keys of the chosen ops: by default each that has a model, and some of the others."""
        record, globs = shipped_record(self.release), [glob.partition(":")[0] for glob in self.only or "*"]
        recorded = record.names("ops")
        keys = [key for key in _ops(self.release) if key in recorded and any(fnmatchcase(key, g) for g in globs)]
        if not self.only:
            models = load_models()
            others = (key for key in self._shuffled(keys, "others") if key not in models and self.subject(key).lowering)
            chosen = {*models, *islice(others, UNMODELLED)}
            keys = [key for key in keys if key in chosen]
        if self.sample:
            # Each dialect in turn, or the hundreds of like ops in one of them would be most of the sample.
            by_dialect: dict[str, list[str]] = {}
            for key in self._shuffled(keys, "sample"):
                by_dialect.setdefault(dialect_of(key), []).append(key)
            keys = list(islice(filter(None, chain(*zip_longest(*by_dialect.values()))), self.sample))
        return sorted(keys)

    def _shuffled(self, keys: list[str], purpose: str) -> list[str]:
        """A new op leaves the others in their order."""
        return sorted(keys, key=lambda key: sha256(f"{self.seed} {purpose} {key}".encode()).digest())

    def subject(self, key: str) -> Subject:
        record = shipped_record(self.release)
        model = bind(_ops(self.release)[key], record.dialect)
        assert model is not None
        return Subject(model, record, self.seed)

    def toolchains(self, key: str) -> Trial:
        with open_source(Selection(llvm=self.build or self.release, jobs=1)) as live:
            assert isinstance(live, Live)
            name = f"{key}-{live.version}{'-assertions' * live.has_assertions}{'-deep' * self.with_deep}"
            return self._kept(
                name, Trial, lambda: trial(self.subject(key), live, self._wants, self.beside, self.with_deep)
            )

    def rules(self, key: str) -> tuple[RuleOutcome, ...]:
        return self._kept(f"{key}-rules", tuple[RuleOutcome, ...], lambda: rule_trial(self.subject(key)))

    def _wants(self, name: str) -> bool:
        return any(fnmatchcase(name, glob if ":" in glob else f"{glob}:*") for glob in self.only or "*")

    def _kept(self, name: str, kind: type[T], compute: Callable[[], T]) -> T:
        if self.cache is None:
            return compute()
        file = self.cache / f"{self.release}-{self.seed}-{name}.json"
        if not file.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            write_whole(file, msgspec.json.encode(compute()))
        return msgspec.json.decode(file.read_bytes(), type=kind)


@cache
def _ops(release: int) -> dict[str, type[Op]]:
    models = load_models()
    return models | {op.key(): op for op in derived_ops(shipped_record(release), models)}


def cache_folder() -> Path:
    """A folder for the results of this very code."""
    digest = sha256()
    for path in sorted(path for glob in _SOURCES for path in ROOT.glob(glob)):
        digest.update(path.read_bytes())
    return ROOT / ".mutants_cache" / digest.hexdigest()[:16]
