"""Finds the sources and tests in a program's folder from SIR, the Software-artifact Repository."""

from pathlib import Path

from burnish.config import Subject
from burnish.config.base import suggest
from burnish.errors import BurnishError

#: The programs predate C99, and some use names that POSIX took in 2008.
_OLD_C = ["-std=gnu89", "-fcommon", "-D_XOPEN_SOURCE=600", "-w"]


def as_sources(subject: Subject, version: str | None) -> Subject:
    """A subject with `sir` as one with `sources`."""
    assert subject.sir
    root = subject.path(subject.sir)
    folder = _source_folder(root, version)
    files = sorted(folder.glob("*.c"))
    # The larger programs have one file, named after them, that includes the others.
    named = [file for file in files if file.stem.replace("_", "") == root.name.replace("_", "")]
    return subject.model_copy(
        update={
            "sir": None,
            "sources": [str(file) for file in named or files],
            "flags": [*_OLD_C, *subject.own_flags],
            "libs": [*subject.libs, "-lm"],
        }
    )


def _source_folder(root: Path, version: str | None) -> Path:
    if not root.is_dir():
        raise BurnishError(f"{root}: no such folder (named in 'sir')")
    versions = {file.parent.name: file.parent for file in root.glob("versions.alt/*.orig/v*/*.c")}
    if version:
        if version not in versions:
            raise BurnishError(f"{root} has no version '{version}'; {suggest(version, versions)}")
        return versions[version]
    original = root / "source.alt/source.orig"
    if any(original.glob("*.c")):
        return original
    if not versions:
        raise BurnishError(
            f"{root} is not a folder from SIR: it has no C file in source.alt/source.orig or "
            "versions.alt/versions.orig. For other programs, give source files and --tests"
        )
    return versions[min(versions, key=lambda name: (len(name), name))]


def universe(root: Path) -> Path:
    """The plan that holds all of the program's tests."""
    plans = root / "testplans.alt"
    found = [plans / "universe", *sorted(plans.rglob("*universe*"))]
    for file in found:
        if file.is_file():
            return file
    raise BurnishError(f"{plans}: holds no universe file; name the tests with --tests")


def tests_folder(root: Path) -> Path:
    """From `inputs`, both `name` and `../inputs/name` reach a test's files."""
    return root / "inputs" if (root / "inputs").is_dir() else root
