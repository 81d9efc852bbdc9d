"""A project's files, and clean copies of them. The user's tree is only ever read."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from burnish.config import Subject
from burnish.errors import BurnishError
from burnish.files import burnishs_own
from burnish.subjects.sources import language_of

MAX_FILES = 500_000

_BUILD_FOLDER_MARKS = ["CMakeCache.txt", "meson-private"]
_CONFIGURED = ["CMakeFiles", *_BUILD_FOLDER_MARKS]
_BOOKKEEPING = {".git", ".hg", ".svn", ".snakemake", *_CONFIGURED}
_OBJECT_SUFFIXES = (".o", ".lo", ".gcda")
_NO_INPUT = re.compile(
    r"/(nohup\.out|slurm-\d+\.out|\.#[^/]*|#[^/]*#)$|(\.log|\.sw[op]|~)$|/(\.cache|\.idea|\.vscode)(/|$)"
)
_EQUALLY_QUOTED = re.compile(
    r"""(?=(?P<quote>['"]))(?:'[^']*'|"(?:[^"\\]|\\.)*")|(?:[^'"\\]|\\.)+""", re.DOTALL
)


def root_of(subject: Subject) -> Path:
    assert subject.directory
    root = subject.path(subject.directory).resolve()
    if not root.is_dir():
        raise BurnishError(f"{root}: no such folder (named in 'directory')")
    return root


def project_files(subject: Subject) -> list[Path]:
    """Files and links, without what an earlier build left: with that, make would do nothing."""
    root = root_of(subject)
    found = list(islice(_walk(root, set(map(str, burnishs_own()))), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise BurnishError(
            f"{root} has more than {MAX_FILES:,} files; name the project's own folder"
        )
    stems = {name for path in found if language_of(path) for name in (path.stem, path.name)}
    built = {
        path
        for path in found
        if path.suffix in _OBJECT_SUFFIXES and {path.stem, path.stem.rpartition("-")[2]} & stems
    }
    if not (exe := root / (subject.exe or "")).is_symlink():
        built.add(exe)
    return [path for path in found if path not in built]


def build_inputs(subject: Subject) -> list[Path]:
    """The project's files, less those of logs and editors, which change while a search runs."""
    root = len(str(root_of(subject)))
    return [path for path in project_files(subject) if not _NO_INPUT.search(str(path)[root:])]


def _walk(folder: Path, left_out: set[str]) -> Iterator[Path]:
    """Also yields empty folders, which a build may expect."""
    entries = [
        each for each in os.scandir(folder) if not (each.path in left_out or _is_foreign(each))
    ]
    if not entries:
        yield folder
    for entry in sorted(entries, key=lambda each: each.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(folder / entry.name, left_out)
        elif entry.is_symlink() or entry.is_file():
            yield folder / entry.name


def _is_foreign(entry: os.DirEntry[str]) -> bool:
    # CMake and Meson record absolute paths, so a copied build folder would write to the original.
    return entry.name in _BOOKKEEPING or (
        entry.is_dir() and any(Path(entry, mark).exists() for mark in _BUILD_FOLDER_MARKS)
    )


def copy_project(subject: Subject, target: Path) -> None:
    root = root_of(subject)
    for path in project_files(subject):
        copy = target / path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            # A link back into the tree would let the build write there.
            points_to = path.resolve()
            if points_to.is_relative_to(root):
                points_to = Path(os.path.relpath(points_to, path.parent))
            copy.symlink_to(points_to)
        elif path.is_dir():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copy2(path, copy)


def copying_script(subject: Subject, target: str) -> str:
    """Shell that makes a clean copy of the tree as it is by then, where Burnish is not installed."""

    def named(patterns: Iterable[str]) -> str:
        return " -o ".join(f"-name {shlex.quote(pattern)}" for pattern in patterns)

    exe, objects = shlex.quote(subject.exe or ""), (f"*{suffix}" for suffix in _OBJECT_SUFFIXES)
    return rf"""# Copies the project to {target}, so that none of an earlier build is used again.
set -e
rm -rf {target}
cp -a {shlex.quote(str(root_of(subject)))} {target}
cd {target}
find . -mindepth 2 \( {named(_BUILD_FOLDER_MARKS)} \) -printf '%h\0' | xargs -0r rm -rf
find . \( {named(_CONFIGURED)} \) -prune -exec rm -rf {{}} +
find . -type f \( {named(objects)} \) -exec touch -d @1 {{}} +
[ -L {exe} ] || rm -f -- {exe}
"""


def in_copy(subject: Subject, line: str) -> str:
    """A command of the user's, with any mention of their tree turned to `$BURNISH_COPY`."""
    paths = [root_of(subject), subject.path(subject.directory or "")]
    spellings = "|".join(re.escape(str(path)).replace(r"\ ", r"\\? ") for path in paths)
    # At the start of a word or after an option such as -I, and not the start of a longer name.
    mention = re.compile(rf"(?:(?<![\w./}})-])|(?<=-[A-Z]))(?:{spellings})(?![\w.+-])")

    def turned(stretch: re.Match[str]) -> str:
        quote = stretch["quote"] or ""
        return mention.sub(f'{quote}"$BURNISH_COPY"{quote}', stretch[0])

    return _EQUALLY_QUOTED.sub(turned, line)
