"""Finds the folder that holds config/ and results/."""

import os
import re
import shlex
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from burnish.cli.options import project_folder
from burnish.errors import BurnishError

if TYPE_CHECKING:
    from burnish.config import Config

CONFIG = Path("config/config.yaml")

_SECTION = re.compile(r"""^(tune|order|notice):|"(tune|order|notice)":""", re.MULTILINE)


def find_work_folder(options: Namespace) -> Path:
    """For a command that reads or continues earlier work: here, above, or beside a project."""
    if options.directory:
        return Path(options.directory).resolve()
    found = _nearest_work_folder()
    if found != Path.cwd():
        print(f"Using {shown(found)}", file=sys.stderr)
    return found


def _nearest_work_folder() -> Path:
    here = Path.cwd()
    for folder in [here, *here.parents]:
        if found := _work_folder_of(folder):
            return found
        if (folder / CONFIG).exists() and folder == here:
            break  # What is wrong with this config is what the user needs to hear.
    return here


def command_in(work_folder: Path, *words: str) -> str:
    """What to type in the current folder."""
    where = [] if work_folder == _nearest_work_folder() else ["-d", str(shown(work_folder))]
    return shlex.join(["burnish", *words, *where])


def choose_work_folder(options: Namespace) -> Path:
    """For new work. A project's own tree is written to only if the user has asked for that."""
    project = project_folder(options)
    is_built = options.command == "tune" or options.build or options.exe
    if options.directory or not (project and is_built and Path.cwd().is_relative_to(project)):
        return Path(options.directory or ".").resolve()
    chosen = _work_folder_of(project) or _beside(project)
    if chosen != project:
        if not os.access(chosen if chosen.exists() else chosen.parent, os.W_OK):
            raise BurnishError(
                f"cannot write in {chosen}, beside the project; give a folder with -d"
            )
        print(f"Working in {shown(chosen)}, to leave the project untouched.", file=sys.stderr)
    return chosen


def _beside(project: Path) -> Path:
    return project.parent / f"{project.name}-burnish"


def _work_folder_of(folder: Path) -> Path | None:
    """The folder itself or the one beside it, whichever has the later config of Burnish's."""
    found = [each for each in [folder, _beside(folder)] if _is_burnishs(each / CONFIG)]
    return max(found, key=lambda each: (each / CONFIG).stat().st_mtime, default=None)


def _is_burnishs(config: Path) -> bool:
    """Told from the text, because a YAML parser takes longer to import than some commands to run."""
    try:
        return bool(_SECTION.search(config.read_text(encoding="utf-8-sig", errors="replace")))
    except OSError:
        return False


def read_config(work_folder: Path) -> "Config":
    from burnish.config.loading import read_document, validate

    path = work_folder / CONFIG
    if not path.exists():
        raise BurnishError(f"{path}: no such file; start with `burnish init` or `burnish tune`")
    return validate(read_document(path), [path])


def shown(path: Path) -> Path:
    """From the current folder, unless that is the longer way."""
    return min(Path(os.path.relpath(path)), path, key=lambda each: len(str(each)))
