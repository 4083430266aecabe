"""`formal prove`."""

import argparse

import formal
from formal.cli._options import (
    Commands,
    add_ops,
    add_toolchain,
    add_verdict,
    command,
    print_verdict,
    selection,
)


def register(commands: Commands) -> None:
    summary = "prove the theorems about the models and the instruction tables"
    parser = command(commands, "prove", run, summary, "formal prove --record 22")
    add_ops(parser, "every op that has a model")
    add_verdict(parser)
    parser.add_argument("--smtlib", metavar="DIR", help="write each proved theorem there as SMT-LIB")
    add_toolchain(parser)


def run(options: argparse.Namespace) -> int:
    report = formal.prove(
        options.ops, selection(options), known=not options.no_known, smtlib=options.smtlib, models=options.models
    )
    return print_verdict(report, options)
