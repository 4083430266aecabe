"""The work on one model, and its results on disk, from which an interrupted run resumes."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from formal.catalog import load_models
from formal.files import write_whole
from formal.lang.binding import bind
from formal.records.record import shipped_record
from formal.sources import Selection, open_source
from formal.sources.live import Live
from mutants.rules import RuleOutcome, rule_trial
from mutants.subject import Subject
from mutants.trial import Trial, trial

T = TypeVar("T")

_ROOT = Path(__file__).parents[1]
_SOURCES = ("formal/**/*.py", "models/**/*.py", "models/records/*", "proofs/*.*", "mutants/*.py")


@dataclass(frozen=True)
class Run:
    release: int
    seed: int
    # Globs for the names of mutants, or of their models. With none, all run.
    only: tuple[str, ...] = ()
    # Where results are kept, if anywhere.
    cache: Path | None = None

    def models(self) -> list[str]:
        """The keys of the chosen models that the release has."""
        globs = [glob.partition(":")[0] for glob in self.only or "*"]
        dialect = shipped_record(self.release).dialect
        return [k for k, op in load_models().items() if any(fnmatchcase(k, g) for g in globs) and bind(op, dialect)]

    def subject(self, key: str) -> Subject:
        record = shipped_record(self.release)
        model = bind(load_models()[key], record.dialect)
        assert model is not None
        return Subject(model, record, self.seed)

    def toolchains(self, key: str) -> Trial:
        with open_source(Selection(llvm=self.release, jobs=1)) as source:
            assert isinstance(source, Live)
            tools = source.tools
            return self._kept(f"{key}-{source.version}", Trial, lambda: trial(self.subject(key), tools, self._wants))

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


def cache_folder() -> Path:
    """A folder for the results of this very code."""
    digest = sha256()
    for path in sorted(path for glob in _SOURCES for path in _ROOT.glob(glob)):
        digest.update(path.read_bytes())
    return _ROOT / ".mutants_cache" / digest.hexdigest()[:16]
