"""A report in any of the formats of `--format`."""

from formal.emit.json import as_json
from formal.emit.junit import as_junit
from formal.emit.markdown import as_markdown
from formal.emit.sarif import as_sarif
from formal.emit.text import as_text
from formal.errors import UsageError
from formal.results.report import Report


def render(report: Report, format: str = "text", *, strict: bool = False, colour: bool = False) -> str:
    """The report as `text`, `json`, `sarif`, `junit` or `markdown`."""
    match format:
        case "text":
            return as_text(report, colour)
        case "json":
            return as_json(report)
        case "sarif":
            return as_sarif(report, strict)
        case "junit":
            return as_junit(report, strict)
        case "markdown":
            return as_markdown(report)
    raise UsageError(f"there is no format {format}")
