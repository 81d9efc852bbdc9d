"""The command line. It writes a config and calls Snakemake, and imports little until it must."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from burnish.errors import plain_errors


def main(argv: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Findings quote tools, which print any bytes.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if argv is None and _is_daily_test(words):
            _test_and_exit(words[1], changed=len(words) > 2)

        from burnish.cli.arguments import parse

        options = parse(words)
        with plain_errors():
            options.run_command(options)
    except KeyboardInterrupt:
        sys.exit(128 + 2)


def _is_daily_test(words: list[str]) -> bool:
    """`test BUILD_DIR`, with or without `--changed`."""
    has_folder = len(words) > 1 and not words[1].startswith("-")
    return has_folder and words[0] == "test" and words[2:] in ([], ["--changed"])


def _test_and_exit(build: str, changed: bool) -> None:
    """Argparse, and Python's tidying up at the end, would each take longer than a small suite."""
    gc.disable()
    with plain_errors():
        from burnish.order.frameworks.command import run_tests

        status = run_tests(build, changed)
    os._exit(status)
