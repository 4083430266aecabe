"""`formal diff`."""

import argparse

from formal.cli._options import Commands, add_ops, command, wants_colour


def register(commands: Commands) -> None:
    parser = command(
        commands, "diff", run, "show what changed between two toolchains", "formal diff 21 22 nvvm.mma.sync"
    )
    side = "a release number (its shipped record), a record file, or a toolchain's directory"
    parser.add_argument("before", metavar="A", help=side)
    parser.add_argument("after", metavar="B", help="likewise")
    add_ops(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--jobs", "-j", type=int, metavar="N", help="tools to run at once, for a directory")
    parser.add_argument("--models", action="append", default=[], metavar="PATH", help="a file or folder of models")
    parser.set_defaults(streams=True)


def run(options: argparse.Namespace) -> int:
    from formal.api.diff import diff
    from formal.emit.diff_text import diff_as_text
    from formal.emit.json import as_json

    result = diff(options.before, options.after, options.ops, models=options.models, jobs=options.jobs)
    print(as_json(result) if options.format == "json" else diff_as_text(result, wants_colour()), end="")
    return 0
