"""Finds a project's release build and its programs, by trying its build system in a scratch copy."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import digest, read_json, write_json
from burnish.process.native import cache_home
from burnish.process.shell import open_shell
from burnish.subjects.copies import Copy, survey
from burnish.subjects.detection.systems import Release, System, by_building, systems_of
from burnish.subjects.tree import CONFIGURATION, is_unrelated

_SECONDS = 1800
_MOST_LISTED = 30


@dataclass(frozen=True)
class Detected:
    system: str
    release: Release
    #: Those that the name stands for, or all if none was given; nearest the top first.
    programs: list[str]


def detect(
    project: Path,
    exe: str | None = None,
    build: str | None = None,
    writable: Sequence[Path] = (),
    say: Callable[[str], None] = lambda _: None,
) -> Detected:
    """Takes the first build system that works and makes `exe`. A given `build` is the only one tried."""
    systems = (
        [System("your build", [], partial(by_building, build))] if build else systems_of(project)
    )
    if not systems:
        raise BurnishError(
            f"{project} has no CMakeLists.txt, meson.build, configure or Makefile; "
            f"give its build command (--build), or name its source files{_builds_below(project)}"
        )
    problems = []
    for system in systems:
        memory = _memory_of(system, project, build)
        for release in _known(system, project, memory) if exe else []:
            if matching := _named(release, exe):
                return Detected(system.name, release, matching)
        say(f"Looking for the programs of {system.name}, in a copy.")
        try:
            release = _ask(system, project, writable)
        except BurnishError as error:
            problems.append(str(error))
            continue
        if not exe:  # The next command will name one of them, and should not wait for this again.
            write_json(memory, asdict(release))
        if matching := _named(release, exe):
            return Detected(system.name, release, matching)
        others = f"; it makes:\n{listing(_named(release))}" if release.programs else ""
        problems.append(f"{system.name} makes no {exe or 'program'}{others}")
    advice = [] if build else ["To build it another way, give the command (--build)."]
    raise BurnishError("\n".join([*problems, *advice]))


def _named(release: Release, exe: str | None = None) -> list[str]:
    programs = sorted(release.programs, key=lambda path: (path.count("/"), path))
    return [path for path in programs if not exe or is_named(path, exe)]


def _known(system: System, project: Path, memory: Path) -> Iterator[Release]:
    """What can be told without a build."""
    if memory.exists():
        yield Release(**read_json(memory))
    if system.declared:
        yield system.declared(project)


def _memory_of(system: System, project: Path, build: str | None) -> Path:
    """Where the programs of the tree, as it is now, are noted."""
    files = survey(project, lambda name: name == ".git")
    return cache_home() / "burnish/programs" / f"{digest(project, system.name, build, files)}.json"


def _builds_below(project: Path) -> str:
    folders = (path for pattern in ["[!.]*/", "[!.]*/[!.]*/"] for path in project.glob(pattern))
    found = sorted(str(path.relative_to(project)) for path in folders if systems_of(path))
    return f". These folders in it have a build:\n{listing(found)}" * bool(found)


def is_named(path: str, exe: str) -> bool:
    """`exe` is a program's name, or any longer end of its path."""
    return Path(path).parts[-len(Path(exe).parts) :] == Path(exe).parts


def listing(programs: Sequence[str]) -> str:
    lines = [f"    {shlex.quote(path)}" for path in programs[:_MOST_LISTED]]
    if len(programs) > _MOST_LISTED:
        lines.append(f"    and {len(programs) - _MOST_LISTED} more")
    return "\n".join(lines)


def _ask(system: System, project: Path, writable: Sequence[Path]) -> Release:
    def is_left_out(path: Path) -> bool:
        """A configured build names its sources by their absolute paths."""
        return path.name in CONFIGURATION or is_unrelated(path, project)

    with open_shell(writable=writable) as shell:
        copy = Copy.of([project.resolve()], shell.folder / "copy", is_left_out)

        def run(line: str, told_as: str = "") -> None:
            finished = shell.run(["/bin/sh", "-c", line], copy.root, _SECONDS)
            finished.require(f"`{told_as or line}`, in a copy,")

        with copy.among_neighbours():
            return system.ask(copy.root, run)
