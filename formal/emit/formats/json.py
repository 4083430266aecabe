"""Every field of a report, for programs."""

from formal.emit.formats import Style
from formal.emit.json import as_json
from formal.results.report import Report


def render(report: Report, style: Style) -> str:
    return as_json(report)
