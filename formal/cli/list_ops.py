"""`formal list`."""

import argparse

import formal
from formal.cli._options import Commands, add_toolchain, command, selection


def register(commands: Commands) -> None:
    parser = command(commands, "list", run, "list the modelled ops", "formal list --all --record 22")
    parser.add_argument("--all", action="store_true", help="every op of the toolchain, and how it is checked")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.set_defaults(streams=True)
    add_toolchain(parser)


def run(options: argparse.Namespace) -> int:
    from formal.emit.json import as_json

    listed = formal.list_ops(selection(options), everything=options.all, models=options.models)
    if options.format == "json":
        print(as_json(listed), end="")
    else:
        width = max(len(entry.op) for entry in listed)
        print("\n".join(f"{entry.op:<{width}}  {entry.how:<9}  {entry.summary}" for entry in listed))
    return 0
