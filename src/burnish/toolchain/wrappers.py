"""Scripts that stand in for the compilers at the front of the PATH.

They are how flags reach a build that ignores CFLAGS: first to watch its commands, and in the end
to give the user the winner's flags.
"""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from burnish.files import write_text
from burnish.subjects.sources import Language
from burnish.toolchain.compiler import DRIVER, Compiler

ARCHIVER = re.compile(r"(?:[\w.]+-)*ar(-\d[\d.]*)?")


def tools_on_path(pattern: re.Pattern[str]) -> dict[str, str]:
    """Names that a build might call, with the program that each means today."""
    folders = map(Path, os.get_exec_path())
    names = {
        path.name for folder in folders for path in folder.glob("*") if pattern.fullmatch(path.name)
    }
    return {name: path for name in sorted(names) if (path := shutil.which(name))}


def language_of_driver(name: str) -> Language:
    return "c++" if "++" in name else "c"


def real_command(name: str, path: str, chosen: Compiler | None) -> list[str]:
    """What a driver's name stands for once the user has `chosen` a compiler, if they have."""
    if not chosen:
        return [path]
    return chosen.driver("c++") if language_of_driver(name) == "c++" else chosen.c_driver()


def write_script(path: Path, body: str) -> None:
    # With the stand-ins off the PATH, `ccache gcc` or the like cannot call back into them.
    preamble = (
        '#!/bin/sh\nPATH=$(printf %s "$PATH" | tr : "\\n" | grep -vFx "${0%/*}" | paste -sd: -)\n'
    )
    write_text(path, preamble + body)
    path.chmod(0o755)


def write_drivers(folder: Path, chosen: Compiler | None, body: Callable[[str, str], str]) -> None:
    """`body` makes a script from the driver's name and the command to run in its place."""
    for name, path in tools_on_path(DRIVER).items():
        write_script(folder / name, body(name, shlex.join(real_command(name, path, chosen))))


def write_recorders(folder: Path, log: Path, chosen: Compiler | None) -> None:
    """Each call leaves a file in `log`: the tool's name, the folder and the arguments."""

    def recorder(name: str, command: str) -> str:
        entry = f'"$(mktemp {shlex.quote(str(log))}/"$(date +%s%N)".XXXXXX)"'
        return (
            f"entry={entry}\n"
            f"""printf '%s\\0' {shlex.quote(name)} "$(pwd -P)" "$@" >"$entry"\n"""
            # Ninja deletes a response file as soon as the command ends.
            'for arg; do case $arg in @*) cat -- "${arg#@}" >"$entry.response" 2>/dev/null;; esac; done\n'
            f'exec {command} "$@"\n'
        )

    log.mkdir(parents=True)
    write_drivers(folder, chosen, recorder)
    for name, path in tools_on_path(ARCHIVER).items():
        write_script(folder / name, recorder(name, shlex.quote(path)))
