"""Fills in the `build` and `exe` of a project from what its build system says."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from burnish.cli.options import Entry
from burnish.cli.work_folder import CONFIG, read_config
from burnish.config import Config, Subject
from burnish.errors import BurnishError
from burnish.subjects.detection import Detected, detect, is_named, listing


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def say_choice(system: str, build: str, exe: str) -> None:
    say(f"Chose {system}.\n  Build     {build}\n  Program   {exe}")


def build_and_exe(options: Namespace, project: Path, work_folder: Path) -> Entry:
    """What an earlier command found is kept, with any edits, so that a stopped run goes on at once."""
    if earlier := _recorded(options, project, work_folder):
        return earlier
    if options.build and options.exe:
        return {"build": options.build, "exe": options.exe}
    return detected(options, project)


def detected(options: Namespace, project: Path) -> Entry:
    writable = [Path(path).expanduser().resolve() for path in options.writable or []]
    found, path = program_of(project, options.exe, options.build, writable)
    if not options.exe:
        raise BurnishError(
            f"choose a program with --exe NAME; {project.name} has:\n{listing(found.programs)}"
        )
    needs_everything = getattr(options, "test", None)
    build = found.release.build if needs_everything else found.release.programs[path]
    say_choice(found.system, build, path)
    return {"build": build, "exe": path}


def among_linked(options: Namespace, error: BurnishError) -> Entry | None:
    """The build that made no `--exe` has named some that it did make, so another may not be needed."""
    linked = str(error).partition("the programs that it linked are: ")[2].replace(".libs/", "")
    paths = [path for path in linked.split(", ") if is_named(path, options.exe)]
    if len(paths) != 1:
        return None
    say_choice("your build", options.build, paths[0])
    return {"build": options.build, "exe": paths[0]}


def program_of(
    project: Path, exe: str | None, build: str | None, writable: Sequence[Path] = ()
) -> tuple[Detected, str]:
    """The program that `exe` names, or else the likeliest."""
    exe = exe and str(Path(exe)).removeprefix(f"{project}/")
    found = detect(project, exe, build, writable, say)
    if not exe:  # A project's main program tends to be named like its folder, less a version.
        return found, max(found.programs, key=lambda path: project.name.startswith(Path(path).name))
    path, *others = [exe] if exe in found.programs else found.programs
    if others and others[0].count("/") == path.count("/"):
        raise BurnishError(
            f"several programs are called {exe}; give --exe one of:\n{listing(found.programs)}"
        )
    return found, path


def _recorded(options: Namespace, project: Path, work_folder: Path) -> Entry | None:
    if not (options.exe and (work_folder / CONFIG).exists()):
        return None
    for subject in _subjects_of(read_config(work_folder)):
        if (
            subject.directory
            and (work_folder / subject.base / subject.directory).resolve() == project
            and is_named(subject.exe or "", options.exe)
            and options.build in (None, subject.build)
            and (subject.test or not getattr(options, "test", None))
        ):
            return {"build": subject.build, "exe": subject.exe}
    return None


def _subjects_of(config: Config) -> list[Subject]:
    references = [
        *(each for tune in config.tune.values() for each in tune.subject),
        *(order.subject for order in config.order.values()),
        *config.subjects.values(),
    ]
    return [each for each in references if isinstance(each, Subject)]
