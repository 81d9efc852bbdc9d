"""The command line. It writes a config and calls Snakemake, and imports little until it must."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from burnish.cli.arguments import parser


def main(argv: Sequence[str] | None = None) -> None:
    options, rest = parser().parse_known_args(argv)
    if rest and options.command != "run":
        parser().parse_args(argv)  # Reports the unknown arguments.
    options.snakemake = rest
    if isinstance(sys.stdout, io.TextIOWrapper):  # Findings quote tools, which print any bytes.
        sys.stdout.reconfigure(errors="backslashreplace")
    from burnish.jobs import plain_errors

    module = "doctor" if options.command == "doctor" else "commands"
    try:
        with plain_errors():
            getattr(import_module(f"burnish.cli.{module}"), options.command)(options)
    except KeyboardInterrupt:
        sys.exit(128 + 2)
