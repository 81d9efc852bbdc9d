"""Run a CMake build's tests, in place of ctest."""

import gc
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace


def declare(command: ArgumentParser) -> None:
    command.epilog = "example: burnish test build --changed"
    add = command.add_argument
    add("build", metavar="BUILD_DIR", help="a CMake build folder, or a test program")
    add("--changed", action="store_true", help="only tests that what has changed can affect")
    add("-R", dest="include", metavar="REGEX", help="only tests whose names match")
    add("-E", dest="exclude", metavar="REGEX", help="no tests whose names match")
    add("--cases", action="store_true", help="split a test that is a whole program into its cases")
    add(
        "--list",
        dest="lists",
        action="store_true",
        help="name the tests that would run, and run none",
    )
    add("--junit", metavar="FILE", help="write the results there as JUnit's XML")
    add("-j", "-c", "--cores", type=_positive, metavar="N", help="default: all")
    add(
        "-C", dest="configuration", metavar="CONFIG", help="such as Debug, if the build has several"
    )
    add(
        "--writable",
        action="append",
        default=[],
        metavar="PATH",
        help="tests may change it",
    )
    add("--state", metavar="FOLDER", help="what runs learn (default: BUILD_DIR/.burnish)")


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1024:
        raise ArgumentTypeError(f"'{text}' is not a number from 1 to 1024")
    return int(text)


def run(options: Namespace) -> None:
    gc.disable()  # A run makes many small objects and no cycles, and looking for those takes time.
    from burnish.order.frameworks.command import run_tests

    status = run_tests(
        options.build,
        options.changed,
        options.include,
        options.exclude,
        options.cases,
        options.lists,
        options.junit,
        options.cores,
        options.configuration,
        options.writable,
        options.state,
    )
    sys.exit(status)
