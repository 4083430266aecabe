"""`formal audit`."""

import argparse

from formal.cli._options import Commands, add_known, add_ops, add_toolchain, command, output_file, selection


def register(commands: Commands) -> None:
    summary = "write the consistency report, as one HTML file"
    parser = command(commands, "audit", run, summary, "formal audit nvvm --record 22 --out audit.html")
    add_ops(parser)
    parser.add_argument("--out", required=True, type=output_file, metavar="FILE", help="the page to write")
    add_known(parser)
    parser.add_argument("--baseline", metavar="FILE", help="show the findings that this file lists as known")
    add_toolchain(parser)


def run(options: argparse.Namespace) -> int:
    from formal.api.audit import audit
    from formal.cli._progress import progress_bar
    from formal.emit.html import as_html
    from formal.emit.text import verdict
    from formal.files import write_whole

    with progress_bar() as progress:
        audited = audit(
            options.ops,
            selection(options),
            known=not options.no_known,
            baseline=options.baseline,
            models=options.models,
            progress=progress,
        )
    write_whole(options.out, as_html(audited).encode())
    print(f"wrote {options.out}: {verdict(audited.report)}")
    return 2 if audited.report.undecided else 0
