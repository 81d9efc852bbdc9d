"""Say whether a gain holds on today's sources: exits 0 if so, 1 if it is lost, 2 if it cannot tell."""

import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress

from burnish.cli.options import declare_directory, declare_name
from burnish.cli.work_folder import command_in, find_work_folder, read_config
from burnish.errors import BurnishError, plain_errors

_CANNOT_TELL = 2


def declare(command: ArgumentParser) -> None:
    declare_name(command)
    command.add_argument(
        "--seconds", type=_seconds, default=4, metavar="N", help="to spend on timing (default: 4)"
    )
    declare_directory(command)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(text.removesuffix("s"))) < math.inf:
            return seconds
    raise ArgumentTypeError(f"'{text}' is not a number of seconds")


def run(options: Namespace) -> None:
    # To CI, the usual status of 1 would mean that the gain is lost.
    with plain_errors(_CANNOT_TELL, "cannot tell"):
        sys.exit(_check(options))


def _check(options: Namespace) -> int:
    from burnish.cli.running import mark_stale_in_report, staleness_of
    from burnish.tune.describe import gain
    from burnish.tune.export.checking import Answer, check
    from burnish.tune.export.results import confirmed, home_of, only_subject

    work_folder = find_work_folder(options)
    config, home = read_config(work_folder), home_of(work_folder, options.name)
    name, tune_again = home.name, command_in(work_folder, "run")
    os.chdir(work_folder)
    summary, best = confirmed(home, "best")
    if summary["verdict"] != "improved":
        raise BurnishError("no gain was confirmed, so there is none to check")
    if name not in config.tune:
        raise BurnishError(f"{work_folder / 'config/config.yaml'} no longer has tune.{name}")
    settings = config.tuning(name)
    subject = only_subject(settings)
    if sys.stderr.isatty():
        print(f"{name}: building today's sources, plain and tuned, to race them", file=sys.stderr)
    answer, found = check(settings, subject, home / "best", summary, options.seconds)
    if not isinstance(found, str):
        today = gain({"ratio": found.ratio, "interval": [found.low, found.high]}, summary)
        found = f"{today} today, and {best['ratio']:.3f}× when it was tuned"
    longer = 4 * max(options.seconds, 1)
    words = {
        Answer.HOLDS: f"the gain holds: {found}",
        Answer.LOST: f"the gain is lost: {found}\nTo tune again: {tune_again}",
        Answer.CANNOT_TELL: f"cannot tell: {found}\nTo time for longer: --seconds {longer:g}",
    }
    print(f"tune {name}: {words[answer]}", flush=True)
    mark_stale_in_report(work_folder, staleness_of(work_folder, config.tune))
    return answer
