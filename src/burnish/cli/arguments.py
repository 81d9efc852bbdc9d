"""Finds the commands, and reads the command line."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from burnish.errors import plain_errors

#: Options whose values begin with a dash, which argparse would take for another option.
_TAKES_FLAGS = ("--flags", "--libs", "--pin", "--exclude")


def parse(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    """A command that sets a default for `others` gets there the arguments that it does not know."""
    given = iter(sys.argv[1:] if arguments is None else arguments)
    words = [f"{word}={next(given, '')}" if word in _TAKES_FLAGS else word for word in given]
    names = sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py"))
    # Only the command that is named is imported, so that none slows the start of another.
    parser = _parser(words[:1] if words and words[0] in names else names)
    with plain_errors():  # --help and --version print from in here.
        options, others = parser.parse_known_args(words)
    if others and "others" not in options:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    options.others = others
    return options


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import (
            version,  # It would double the time that a command takes to start.
        )

        print(f"burnish {version('burnish')}")
        parser.exit()


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="burnish",
        description="Makes C and C++ programs and their test suites faster, and proves it.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f"burnish.cli.commands.{name}")
        summary = str(module.__doc__).splitlines()[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run_command=module.run)
        module.declare(command)
    return parser
