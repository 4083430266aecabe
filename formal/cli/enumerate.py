"""`formal enumerate`."""

import argparse
import sys

import formal
from formal.cli._options import Commands, add_target, add_toolchain, command, selection


def register(commands: Commands) -> None:
    summary = "list an op's legal configurations and what each lowers to"
    example = "formal enumerate nvvm.mma.sync --where 'shape.m == 16 and multiplicandAPtxType in (s8, u8)'"
    parser = command(commands, "enumerate", run, summary, example)
    parser.add_argument("op", metavar="OP", help="the op; by default as the newest shipped record defines it")
    parser.add_argument("--where", metavar="EXPR", help="a condition: comparisons, in, and, or, not")
    parser.add_argument("--count", action="store_true", help="print only how many there are")
    parser.add_argument("--format", choices=("table", "csv", "jsonl", "mlir"), default="table")
    parser.set_defaults(streams=True)
    add_target(parser)
    add_toolchain(parser)


def run(options: argparse.Namespace) -> int:
    from formal.emit.rows import FORMATS

    rows = formal.enumerate_legal(
        options.op, selection(options), where=options.where, target=options.target, models=options.models
    )
    sys.stdout.writelines([f"{rows.count()}\n"] if options.count else FORMATS[options.format](rows))
    return 0
