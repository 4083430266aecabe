"""`formal record`."""

import argparse

import formal
from formal.cli._options import Commands, add_ops, add_toolchain, command, selection


def register(commands: Commands) -> None:
    summary = "save what a toolchain defines and does"
    parser = command(commands, "record", run, summary, "formal record --llvm build --out trunk.record")
    add_ops(parser)
    parser.add_argument("--out", required=True, metavar="FILE")
    add_toolchain(parser)


def run(options: argparse.Namespace) -> int:
    from formal.cli._progress import progress_bar
    from formal.emit.text import counted, describe_llvm

    with progress_bar() as progress:
        report = formal.record(options.out, options.ops, selection(options), models=options.models, progress=progress)
    ops = counted(sum(not op.absent for op in report.ops), "op")
    skipped = f"; skipped: {'; '.join(report.skipped)}" if report.skipped else ""
    print(f"recorded {ops} of {describe_llvm(report.llvm)} in {options.out}{skipped}")
    return 0
