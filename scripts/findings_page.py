"""Write the manual's page of the findings in the newest shipped release: `findings_page.py FILE`."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from formal import Selection, check
from formal.emit.markdown import code, plain, table
from formal.emit.text import counted
from formal.files import write_whole
from formal.records.record import shipped_record, shipped_releases
from formal.results.finding import MEANINGS, SEVERITY, Finding

_LONGEST_CONDITION = 100


def row(finding: Finding, releases: Mapping[int, set[str]]) -> list[str]:
    where = finding.where if len(finding.where) <= _LONGEST_CONDITION else f"{finding.where[:_LONGEST_CONDITION]}…"
    report = finding.upstream
    return [
        finding.kind,
        plain(finding.summary),
        "" if where == "false" else "seen on " * finding.seen_on + code(where),
        ", ".join(str(release) for release, ids in releases.items() if finding.id in ids),
        f"[{report}](https://github.com/llvm/llvm-project/issues/{report})" if report else "",
    ]


def blocks(version: str, findings: Sequence[Finding]) -> Iterator[str]:
    releases = {n: {finding.id for finding in shipped_record(n).findings} for n in shipped_releases()}
    unchecked = sorted({finding.model for finding in findings if finding.lacks_target_check})
    faults = [finding for finding in findings if not finding.lacks_target_check]
    faults.sort(key=lambda finding: (finding.model, SEVERITY[finding.kind], finding.id))
    kinds = Counter(finding.kind for finding in faults)
    yield f"# Findings in LLVM {version}"
    yield (
        f"The shipped record has {counted(len(faults), 'finding')} in"
        f" {counted(len({finding.model for finding in faults}), 'op')}, not counting missing target checks.\n"
        "`make records` writes this page. For the reproducer and the whole condition of a finding, run:"
    )
    yield f"```sh\nformal audit OP --record {version.partition('.')[0]} --out audit.html\n```"
    counts = ([kind, str(kinds[kind]), meaning] for kind, meaning in MEANINGS.items() if kinds[kind])
    yield table(["kind", "findings", "meaning"], counts)
    for model, own in groupby(faults, key=lambda finding: finding.model):
        yield f"## {code(model)}"
        yield table(["kind", "finding", "where", "releases", "report"], (row(finding, releases) for finding in own))
    if unchecked:
        yield "## Ops with no target check"
        yield f"Nothing refuses these {len(unchecked)} ops for a target that lacks the instruction:"
        yield ", ".join(map(code, unchecked))


if __name__ == "__main__":
    report = check((), Selection(record=max(shipped_releases())))
    write_whole(Path(sys.argv[1]), ("\n\n".join(blocks(report.llvm.version, report.findings)) + "\n").encode())
