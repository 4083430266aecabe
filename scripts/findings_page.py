"""Write the manual's page of the findings in the newest shipped release: `findings_page.py FILE`."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from formal.emit.markdown import code, plain, table
from formal.emit.text import counted
from formal.files import write_whole
from formal.records.schema import RecordedFinding
from formal.results.finding import MEANINGS, SEVERITY
from formal.sources import newest_record

_LONGEST_CONDITION = 100


def model_of(finding: RecordedFinding) -> str:
    return finding.id.partition("/")[0]


def row(finding: RecordedFinding) -> list[str]:
    entries = [entry for entry in shipped().findings if entry.id == finding.id]
    releases = sorted({release for entry in entries for release in entry.releases})
    reports = sorted({entry.upstream for entry in entries if entry.upstream})
    where = finding.where if len(finding.where) <= _LONGEST_CONDITION else f"{finding.where[:_LONGEST_CONDITION]}…"
    return [
        finding.kind,
        plain(finding.summary),
        "" if where == "false" else code(where),
        ", ".join(map(str, releases)),
        ", ".join(f"[{number}](https://github.com/llvm/llvm-project/issues/{number})" for number in reports),
    ]


def blocks(version: str, findings: Sequence[RecordedFinding]) -> Iterator[str]:
    unchecked = sorted({model_of(finding) for finding in findings if finding.id.endswith(UNCHECKED)})
    faults = [finding for finding in findings if not finding.id.endswith(UNCHECKED)]
    faults.sort(key=lambda finding: (model_of(finding), SEVERITY[finding.kind], finding.id))
    kinds = Counter(finding.kind for finding in faults)
    yield f"# Findings in LLVM {version}"
    yield (
        f"The shipped record has {counted(len(faults), 'finding')} in"
        f" {counted(len(set(map(model_of, faults))), 'op')}, not counting missing target checks.\n"
        "`make records` writes this page. For the reproducer and the whole condition of a finding, run:"
    )
    yield f"```sh\nformal audit OP --record {version.partition('.')[0]} --out audit.html\n```"
    counts = ([kind, str(kinds[kind]), meaning] for kind, meaning in MEANINGS.items() if kinds[kind])
    yield table(["kind", "findings", "meaning"], counts)
    for model, own in groupby(faults, key=model_of):
        yield f"## {code(model)}"
        yield table(["kind", "finding", "where", "releases", "report"], map(row, own))
    if unchecked:
        yield "## Ops with no target check"
        yield f"Nothing refuses these {len(unchecked)} ops for a target that lacks the instruction:"
        yield ", ".join(map(code, unchecked))


if __name__ == "__main__":
    record = newest_record()
    write_whole(Path(sys.argv[1]), ("\n\n".join(blocks(record.version, record.findings())) + "\n").encode())
