"""`formal draft`."""

import argparse

import formal
from formal.cli._options import Commands, add_toolchain, command, output_file, selection


def register(commands: Commands) -> None:
    summary = "write a first model of an op, from its definition and what the toolchain does"
    parser = command(commands, "draft", run, summary, "formal draft nvvm.redux.sync --out redux.py")
    parser.add_argument("op", metavar="OP", help="the op's full name")
    parser.add_argument(
        "--out", type=output_file, metavar="FILE", help="a new file to write (default: standard output)"
    )
    parser.set_defaults(streams=True)
    add_toolchain(parser, models=False)


def run(options: argparse.Namespace) -> int:
    text = formal.draft(options.op, selection(options), out=options.out)
    print(f"wrote {options.out}; check it with --models {options.out}\n" if options.out else text, end="")
    return 0
