"""What several commands share."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import formal
from formal.emit.formats import FORMATS, render
from formal.errors import UsageError

if TYPE_CHECKING:
    from formal.results.report import Report

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int], summary: str, example: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    # A command that `streams` has lost nothing when its reader stops early.
    parser.set_defaults(run=run, streams=False)
    return parser


def add_ops(parser: argparse.ArgumentParser, default: str = "every op") -> None:
    parser.add_argument("ops", nargs="*", metavar="OP", help=f"a name, a glob or a dialect (default: {default})")


def add_toolchain(parser: argparse.ArgumentParser, models: bool = True) -> None:
    group = parser.add_argument_group("toolchain (default: mlir-opt on PATH, else the newest shipped record)")
    group.add_argument("--llvm", metavar="DIR|N", help="a prefix, its bin or a build tree; or a release number")
    group.add_argument("--source", metavar="DIR", help="llvm-project, for a record or a build that does not say")
    group.add_argument("--record", metavar="FILE|N", help="a saved or a shipped record; runs no tool")
    group.add_argument("--dialect", action="append", default=[], metavar="FILE", help="add your own dialect (TOML)")
    group.add_argument(
        "--jobs", "-j", type=int, metavar="N", help="tools and workers to run at once (default: all cores)"
    )
    group.add_argument("--timeout", type=float, metavar="S", help="seconds that one run of a tool may take")
    if models:
        parser.add_argument("--models", action="append", default=[], metavar="PATH", help="a file or folder of models")


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="GPU", help="only what this target has: sm_90a, or sm_90a+ptx84")


def add_opt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opt", metavar="TOOL", help="your own mlir-opt, to read the syntax of your own dialects")


def names_a_file(word: str) -> bool:
    """As against an op. A folder is written with a slash, since it may be called like a dialect."""
    return word in ("-", ".") or "/" in word or word.lower().endswith((".mlir", ".mlirbc"))


def output_file(text: str) -> Path:
    from formal.files import require_writable_place

    try:
        require_writable_place(Path(text))
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return Path(text)


def _format_and_file(text: str) -> tuple[str, Path]:
    name, equals, file = text.partition("=")
    if not equals or name not in FORMATS:
        raise argparse.ArgumentTypeError(f"{text} is not FORMAT=FILE, with one of {', '.join(FORMATS)}")
    return name, output_file(file)


def add_known(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-known", action="store_true", help="count the reference's findings as new too")


def add_verdict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="of standard output (default: text)")
    parser.add_argument(
        "--write",
        action="append",
        default=[],
        type=_format_and_file,
        metavar="FORMAT=FILE",
        help="write the result to a file as well; may be repeated",
    )
    parser.add_argument("--all", action="store_true", help="print every op, and the known findings in full too")
    add_known(parser)
    parser.add_argument(
        "--strict", action="store_true", help="also fail on known findings, drift, skipped stages and unchecked ops"
    )


def selection(options: argparse.Namespace) -> formal.Selection:
    limits = {} if options.timeout is None else {"timeout": options.timeout}
    return formal.Selection(
        options.llvm, options.record, options.jobs, dialects=tuple(options.dialect), source=options.source, **limits
    )


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def print_verdict(report: Report, options: argparse.Namespace) -> int:
    from formal.emit.text import first_few
    from formal.files import write_whole
    from formal.sources import in_ci

    for name, file in options.write:
        write_whole(file, render(report, name, strict=options.strict, everything=options.all).encode())
    sys.stdout.write(
        render(report, options.format, strict=options.strict, colour=wants_colour(), everything=options.all)
    )
    status = report.exit_status(options.strict, in_ci())
    if status == 2:
        reasons = report.undecided or [f"a stage was skipped: {reason}" for reason in report.skipped]
        print(f"formal: no verdict: {first_few(reasons, '; ')}", file=sys.stderr)
    return status
