"""Write the files that build the tuned program, for you to commit."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from burnish.cli.options import declare_directory, declare_name
from burnish.cli.work_folder import command_in, find_work_folder, shown
from burnish.errors import BurnishError


def declare(command: ArgumentParser) -> None:
    command.epilog = "example: burnish export app --to tuned"
    declare_name(command)
    command.add_argument(
        "--to", type=Path, metavar="FOLDER", help="default: `tuned`, in the project's root"
    )
    command.add_argument(
        "--which",
        default="best",
        metavar="BUILD",
        help="best (default), without_pgo, per_file, first, or an offer's name",
    )
    declare_directory(command)


def run(options: Namespace) -> None:
    from burnish.tune.describe import gain
    from burnish.tune.export.delivering import deliver
    from burnish.tune.export.origin import ORIGIN, Origin, staleness
    from burnish.tune.export.results import confirmed, first_home_of, home_of

    work_folder = find_work_folder(options)
    is_first = options.which == "first"
    home = (first_home_of if is_first else home_of)(work_folder, options.name)
    summary, build = confirmed(home, "best" if is_first else options.which)
    root = (work_folder / Origin.load((home / build["export"]).with_name(ORIGIN)).root).resolve()
    if not (options.to or root.is_dir()):
        raise BurnishError(f"the project is no longer at {root}; give a folder with --to")
    folder = options.to or shown(root / "tuned")
    names = deliver(home / build["export"], folder)
    print(f"Wrote {len(names) + 1} files to {folder}.", end=" ")
    if summary["verdict"] == "improved" or options.which != "best":
        print(f"Their build was confirmed as {gain(build, summary)}.")
    else:
        print("No gain was confirmed, so they make the untuned build.")
    if stale := staleness(home, work_folder):
        words = ["run"] if is_first else ["check", home.name]
        print(f"But {stale}; `{command_in(work_folder, *words)}` says whether it still holds.")
    script = folder.resolve() / "build"
    near = os.path.relpath(script, root)
    typed = ("./" * ("/" not in near) + near) if script.is_relative_to(root) else str(script)
    print(f"To build{f', from {shown(root)}' * (root != Path.cwd())}: {shlex.quote(typed)}")
