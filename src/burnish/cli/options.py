"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from burnish.errors import BurnishError

#: Each key of the config that an option can set, with None where it was not given.
Entry = dict[str, Any]


def declare_directory(command: ArgumentParser) -> None:
    command.add_argument(
        "-d", "--directory", type=Path, metavar="WORKDIR", help="holds config/ and results/"
    )


def declare_name(command: ArgumentParser) -> None:
    command.add_argument(
        "name", nargs="?", metavar="NAME", help="of the `tune` experiment, if there are several"
    )


def declare_cores(command: ArgumentParser) -> None:
    command.add_argument("-c", "--cores", metavar="N", help="default: all")


def declare_subject(command: ArgumentParser, sources: str) -> None:
    command.add_argument("sources", nargs="*", metavar="SOURCE", help=sources)
    command.add_argument("--name", help="of the experiment (default: the program's)")
    declare_cores(command)
    add = command.add_argument_group("the present build").add_argument
    add("--flags", help="the baseline (default: -O2, or a project's own)")
    add("--libs", help="arguments for the link, such as -lm")
    add("--compiler", help="default: $CC or $CXX, else gcc, or what a project calls")
    add(
        "--build",
        metavar="CMD",
        help="a project's build command (default: found); it runs in a copy",
    )
    add("--exe", metavar="PROGRAM", help="the program that it makes: its name, or its path")
    add("--writable", action="append", metavar="PATH", help="a file or folder that may be changed")


def given(options: Namespace, keys: Iterable[str]) -> Entry:
    return {key: getattr(options, key) for key in keys}


def project_folder(options: Namespace) -> Path | None:
    is_folder = len(options.sources) == 1 and Path(options.sources[0]).is_dir()
    return Path(options.sources[0]).resolve() if is_folder else None


def snakemake_cores(options: Namespace) -> list[str]:
    cores = options.cores or "all"
    if cores != "all" and not (cores.isdecimal() and int(cores)):
        raise BurnishError(f"--cores takes a number from 1 up, or 'all', not '{cores}'")
    return ["--cores", cores]
