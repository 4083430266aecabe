"""Rewrite the list of known findings from the shipped records and from live deep checks. `make records` calls this.

Reports' numbers come from `proofs/upstream.json`, which maps a glob over finding ids to a number.
"""

import json
from fnmatch import fnmatchcase

import msgspec

import formal
from formal.api._choice import EVERYTHING
from formal.files import write_whole
from formal.records.record import shipped_releases
from formal.triage.known import SHIPPED, Known, KnownFile, shipped

OLDEST_FOR_DEEP = 20


def main() -> None:
    found = {
        release: formal.check([EVERYTHING], formal.Selection(record=release), known=False).findings
        for release in shipped_releases()
    }
    write(found)
    # A deep check finds that some faults reach further than the records show.
    for release in (release for release in found if release >= OLDEST_FOR_DEEP):
        deep = formal.check(llvm=formal.Selection(llvm=release), deep=True)
        found[release] += tuple(finding for finding in deep.findings if not finding.known)
    write(found)


def write(found: dict[int, tuple[formal.Finding, ...]]) -> None:
    upstream: dict[str, int] = json.loads(SHIPPED.with_name("upstream.json").read_bytes())
    releases: dict[Known, list[int]] = {}
    for release, findings in found.items():
        for f in findings:
            if f.kind == "inconsistent-model":
                raise SystemExit(f"{f.id} on LLVM {release} is the model's fault, and cannot be known")
            number = next((n for pattern, n in upstream.items() if fnmatchcase(f.id, pattern)), None)
            entry = Known(f.id, f.op, f.kind, f.known_where, (), number, f.intrinsics, f.symptoms)
            releases.setdefault(entry, []).append(release)
    entries = [msgspec.structs.replace(entry, releases=tuple(numbers)) for entry, numbers in releases.items()]
    entries.sort(key=lambda entry: (entry.id, entry.releases))
    # One entry a line keeps changes easy to review.
    text = msgspec.json.encode(KnownFile(tuple(found), tuple(entries))).replace(b'{"id":', b'\n{"id":')
    write_whole(SHIPPED, text + b"\n")
    shipped.cache_clear()


if __name__ == "__main__":
    main()
