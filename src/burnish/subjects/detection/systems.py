"""For each build system: its release build, and the programs that this makes.

Each function works in a scratch copy of the project.
"""

import os
import re
import shlex
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from burnish.files import read_json
from burnish.ledger import leaves

#: Not `build`, which many projects use for their own files, and many users for a debug build.
BUILD_FOLDER = "build-burnish"
_ALL_CORES = '-j"$(nproc)"'
_CONFIGURE_SCRIPTS = ["configure", "configure.sh"]


class LineRunner(Protocol):
    def __call__(self, line: str, told_as: str = "") -> None:
        """Runs a shell line in the copy, and raises if it fails."""


@dataclass(frozen=True)
class Release:
    #: Builds all of the project.
    build: str
    #: Each program's path in the project, with the command that builds only what that one needs.
    programs: dict[str, str]


def cmake(tree: Path, run: LineRunner) -> Release:
    api = tree / BUILD_FOLDER / ".cmake/api/v1"
    (api / "query").mkdir(parents=True, exist_ok=True)
    (api / "query/codemodel-v2").touch()
    configure = f"cmake -S . -B {BUILD_FOLDER} -DCMAKE_BUILD_TYPE=Release"
    run(configure)
    (model,) = map(read_json, api.glob("reply/codemodel-v2-*.json"))
    listed = model["configurations"][0]["targets"]
    targets = [read_json(api / "reply" / each["jsonFile"]) for each in listed]
    build = f"{configure} && cmake --build {BUILD_FOLDER} {_ALL_CORES}"
    # No rule says which plug-ins a program loads, so all that could be one are built with it.
    loadable = [t["name"] for t in targets if t["type"] in ("MODULE_LIBRARY", "SHARED_LIBRARY")]
    return Release(
        build,
        {
            # A path is from the build folder, or absolute if it lies elsewhere.
            os.path.relpath(tree / BUILD_FOLDER / target["artifacts"][0]["path"], tree): (
                f"{build} --target {shlex.join([target['name'], *loadable])}"
            )
            for target in targets
            if target["type"] == "EXECUTABLE"
        },
    )


def meson(tree: Path, run: LineRunner) -> Release:
    configure = f"meson setup {BUILD_FOLDER} --buildtype=release"
    run(configure)
    targets = read_json(tree / BUILD_FOLDER / "meson-info/intro-targets.json")

    def files(*kinds: str) -> list[str]:
        chosen = (target for target in targets if target["type"] in kinds)
        return [os.path.relpath(target["filename"][0], tree / BUILD_FOLDER) for target in chosen]

    build = f"{configure} && ninja -C {BUILD_FOLDER}"
    loadable = files("shared module", "shared library")
    return Release(
        build,
        {
            f"{BUILD_FOLDER}/{path}": f"{build} {shlex.join([path, *loadable])}"
            for path in files("executable")
        },
    )


def configure_and_make(tree: Path, run: LineRunner) -> Release:
    if (tree / "Makefile.am").exists():
        return by_building(_automake_build(tree), tree, run)
    return _by_making([_configuring(tree)], tree, run)


def _configuring(tree: Path) -> str:
    for name in _CONFIGURE_SCRIPTS:
        if (tree / name).is_file():
            return f"./{name}" if os.access(tree / name, os.X_OK) else f"sh {name}"
    return "autoreconf -fi && ./configure"


def _automake_build(tree: Path) -> str:
    """Automake's rules are safe in parallel, but miss a change of flags since an earlier build."""
    return f"{_configuring(tree)} && make clean && make {_ALL_CORES}"


def declared_by_automake(tree: Path) -> Release:
    """The installed programs that no condition or variable decides on, which can be told without a build."""
    build = _automake_build(tree)
    return Release(build, dict.fromkeys(_declared_in(tree, Path()), build))


def _declared_in(tree: Path, folder: Path) -> Iterator[str]:
    rules = tree / folder / "Makefile.am"
    text = rules.read_text(errors="replace") if rules.is_file() else ""
    depth = 0
    for line in re.sub(r"#.*", "", text.replace("\\\n", " ")).splitlines():
        depth += line.startswith("if ") - line.startswith("endif")
        if not depth and (match := re.fullmatch(r"(SUBDIRS|s?bin_PROGRAMS) *\+?=(.*)", line)):
            for name in filter(re.compile(r"\w[\w.+/-]*").fullmatch, match[2].split()):
                is_folder = match[1] == "SUBDIRS"
                yield from _declared_in(tree, folder / name) if is_folder else [str(folder / name)]


def make(tree: Path, run: LineRunner) -> Release:
    return _by_making([], tree, run)


def _by_making(steps: list[str], tree: Path, run: LineRunner) -> Release:
    """On one core: a Makefile that was written by hand often lacks the dependencies to use more.

    Only the names of the programs are wanted for now, so all cores may try first.
    """
    hurried = " && ".join([*steps, f"{{ make {_ALL_CORES} >/dev/null 2>&1 || make; }}"])
    build = " && ".join([*steps, "make"])
    return by_building(build, tree, lambda _: run(hurried, build))


def by_building(build: str, tree: Path, run: Callable[[str], None]) -> Release:
    """The programs are those that `build` links. Any of an earlier build are made to look stale."""
    for program in _programs_in(tree):
        os.utime(program, (1, 1))
    run(build)
    linked = [path for path in _programs_in(tree) if path.stat().st_mtime > 1]
    # libtool hides the program in .libs/, and leaves a script that starts it.
    return Release(
        build, {str(path.relative_to(tree)).replace(".libs/", ""): build for path in linked}
    )


def _programs_in(tree: Path) -> Iterator[Path]:
    for path in leaves(tree):
        if not path.is_symlink() and path.stat().st_mode & stat.S_IXUSR and _is_program(path):
            yield path


def _is_program(path: Path) -> bool:
    """A position-independent program differs from a library in naming a loader."""
    with path.open("rb") as file:
        try:
            elf = ELFFile(file)
            return elf["e_type"] == "ET_EXEC" or bool(list(elf.iter_segments("PT_INTERP")))
        except ELFError:
            return False


@dataclass(frozen=True)
class System:
    name: str
    #: Any of these at the top of a project shows that it has this build.
    marks: list[str]
    ask: Callable[[Path, LineRunner], Release]
    #: Some of its programs, from reading the project itself.
    declared: Callable[[Path], Release] | None = None


_SYSTEMS = [
    System("the CMake build", ["CMakeLists.txt"], cmake),
    System("the Meson build", ["meson.build"], meson),
    System(
        "the configure build",
        [*_CONFIGURE_SCRIPTS, "configure.ac", "configure.in"],
        configure_and_make,
        declared_by_automake,
    ),
    System("the make build", ["GNUmakefile", "makefile", "Makefile"], make),
]


def systems_of(project: Path) -> list[System]:
    """Best first. A Makefile beside another system is that system's output, or only calls it."""
    found = [each for each in _SYSTEMS if any((project / mark).is_file() for mark in each.marks)]
    return [each for each in found if each.ask is not make] or found
