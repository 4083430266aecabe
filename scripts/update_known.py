"""Rewrite the list of known findings from the shipped records. `make records` calls this.

Reports' numbers come from `proofs/upstream.json`, which maps a glob over finding ids to a number.
"""

import json
from fnmatch import fnmatchcase

import msgspec

import formal
from formal.checking.choice import EVERYTHING
from formal.files import write_whole
from formal.findings.known import SHIPPED, Known, KnownFile
from formal.sources.record import shipped_releases


def main() -> None:
    upstream: dict[str, int] = json.loads(SHIPPED.with_name("upstream.json").read_bytes())
    releases: dict[Known, list[int]] = {}
    for release in shipped_releases():
        for finding in formal.check([EVERYTHING], formal.Selection(record=release), known=False).findings:
            if finding.kind == "inconsistent-model":
                raise SystemExit(f"{finding.id} on LLVM {release} is the model's fault, and cannot be known")
            number = next((n for pattern, n in upstream.items() if fnmatchcase(finding.id, pattern)), None)
            entry = Known(
                finding.id,
                finding.op,
                finding.kind,
                finding.known_where,
                (),
                number,
                finding.intrinsics,
                finding.symptoms,
            )
            releases.setdefault(entry, []).append(release)
    entries = [msgspec.structs.replace(entry, releases=tuple(numbers)) for entry, numbers in releases.items()]
    entries.sort(key=lambda entry: (entry.id, entry.releases))
    known = KnownFile(tuple(shipped_releases()), tuple(entries))
    # One entry a line keeps changes easy to review.
    text = msgspec.json.encode(known).replace(b'{"id":', b'\n{"id":')
    write_whole(SHIPPED, text + b"\n")


if __name__ == "__main__":
    main()
