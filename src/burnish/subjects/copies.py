"""Copies of a project, in which it is built and run.

Where the kernel allows, a copy is shown to its commands at the project's own path, so that every
absolute path in the build means what it does by hand. Otherwise it is used where it lies, among links
to the project's neighbours, so that relative paths still do.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from burnish.files import StrPath, remove
from burnish.records import Record

#: How many folders up a relative path may reach.
_LEVELS_ABOVE = 3

Stamp = tuple[int, int, int] | str | None


class Copy(Record):
    folder: str
    #: The user's folder that `folder` stands for, some way above the project.
    anchor: str
    #: What is really copied, from `anchor`. The first is the project's root.
    places: list[str]
    at_own_path: bool = False
    #: For a copy that builds and runs take turns in: the built tree that a run expects to find.
    built: str = ""

    @classmethod
    def of(
        cls,
        folders: Sequence[Path],
        into: Path,
        leave_out: Callable[[Path], bool] = lambda _: False,
        levels_above: int | None = _LEVELS_ABOVE,
    ) -> Self:
        above = folders[0].parents[:levels_above]
        anchor = Path(os.path.commonpath([*above, *folders]))
        copy = cls(
            folder=str(into),
            anchor=str(anchor),
            places=[os.path.relpath(each, anchor) for each in folders],
        )
        remove(into)
        for folder in filter(Path.is_dir, folders):
            target = into / folder.relative_to(anchor)
            for name in mirror(folder, target, lambda name: leave_out(Path(folder, name))):  # noqa: B023
                _keep_meaning(folder / name, target / name, folders)
        for folder in folders:
            (into / folder.relative_to(anchor)).parent.mkdir(parents=True, exist_ok=True)
        return copy

    def link_neighbours(self) -> list[Path]:
        """Links to all that lies beside the project, and beside its parents. Returns the new links."""
        above = {parent for place in self.places for parent in Path(place).parents}
        links = []
        for parent in [] if self.at_own_path else above:
            with suppress(PermissionError, FileNotFoundError):  # A parent need not be readable.
                real, own = Path(self.anchor, parent), Path(self.folder, parent)
                taken = {each.name for each in own.iterdir()}
                taken |= {Path(each).name for each in self.places if Path(each).parent == parent}
                for name in {each.name for each in os.scandir(real)} - taken:
                    links.append(own / name)
                    links[-1].symlink_to(real / name)
        return links

    @contextmanager
    def among_neighbours(self) -> Iterator[None]:
        """The links do not stay, because a tool that packs the results would follow them."""
        links = self.link_neighbours()
        try:
            yield
        finally:
            unlink_all(links)

    @property
    def root(self) -> Path:
        """The project's root, as its commands see it."""
        return self.seen(self.places[0])

    def seen(self, place: str) -> Path:
        return Path(self.anchor if self.at_own_path else Path(self.folder).resolve(), place)

    def on_disk(self, name: str = ".") -> Path:
        """`name` is from the project's root."""
        return Path(os.path.normpath(Path(self.folder, self.places[0], name)))

    def name_of(self, seen: StrPath) -> str:
        return os.path.relpath(seen, self.root)

    @property
    def shown(self) -> dict[Path, Path]:
        folder = Path(self.folder).resolve()
        return {self.seen(each): folder / each for each in self.places if self.at_own_path}

    @property
    def writable(self) -> list[Path]:
        return list(self.shown) or [Path(self.folder)]

    @property
    def variables(self) -> dict[str, str]:
        """BURNISH_ROOT holds every folder that a compiler may run in."""
        common = os.path.commonpath(list(map(self.seen, self.places)))
        return {"BURNISH_PROJECT": str(self.root), "BURNISH_ROOT": common, "PWD": str(self.root)}

    def elsewhere(self, folder: Path, **changes: object) -> Self:
        return self.but(folder=str(folder), **changes)

    def lane(self, number: int) -> Self:
        """One of any number of copies that can be in use at once, since each is shown at the same path."""
        return self.elsewhere(Path(self.built).with_name(f"lane-{number}"))

    def fill_from(self, source: StrPath, without: Container[Path] = ()) -> None:
        """`without` are paths on disk."""
        mirror(Path(source), Path(self.folder), lambda name: Path(self.folder, name) in without)

    @contextmanager
    def taken(self, to_build: bool = False, wait: bool = True) -> Iterator[None]:
        """Keeps other jobs out. Raises BlockingIOError if one is in it, and this one may not `wait`."""
        is_as_built = Path(f"{self.folder}.ready")
        is_as_built.parent.mkdir(parents=True, exist_ok=True)
        with Path(f"{self.folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if to_build:
                is_as_built.unlink(missing_ok=True)
            elif self.built and not is_as_built.exists():
                self.fill_from(self.built)
                is_as_built.touch()
            yield


def unlink_all(links: Sequence[Path]) -> None:
    for link in filter(Path.is_symlink, links):
        link.unlink()


def survey(
    folder: StrPath, leave_out: Callable[[str], bool] = lambda _: False, prefix: str = ""
) -> dict[str, Stamp]:
    """Each file's size, time and mode, each link's target, and None for each folder, before its contents."""
    found: dict[str, Stamp] = {}
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if leave_out(name):
            continue
        if entry.is_symlink():
            found[name] = os.readlink(entry)  # noqa: PTH115 (making a Path costs more than the call)
        elif entry.is_dir():
            found[name] = None
            with suppress(PermissionError):
                found |= survey(entry, leave_out, f"{name}/")
        elif entry.is_file():
            status = entry.stat()
            found[name] = status.st_size, status.st_mtime_ns, status.st_mode
    return found


def mirror(source: Path, target: Path, leave_out: Callable[[str], bool]) -> list[str]:
    """Makes `target` like `source`, by copying only what differs. Returns the links that it made."""
    target.mkdir(parents=True, exist_ok=True)
    wanted, present, links = survey(source, leave_out), survey(target), []
    for name in [name for name, stamp in present.items() if wanted.get(name, ...) != stamp]:
        with suppress(NotADirectoryError):
            remove(target / name)
    for name, stamp in wanted.items():
        if present.get(name, ...) == stamp:
            continue
        if stamp is None:
            (target / name).mkdir()
        elif isinstance(stamp, str):
            (target / name).symlink_to(stamp)
            links.append(name)
        else:
            shutil.copy2(source / name, target / name)
    return links


def _keep_meaning(link: Path, copy: Path, folders: Sequence[Path]) -> None:
    """A link into the project must stay within the copy, and any other must lead where it did."""
    target = Path(os.path.normpath(link.parent / link.readlink()))
    is_inside = any(target.is_relative_to(folder) for folder in folders)
    copy.unlink()
    copy.symlink_to(os.path.relpath(target, link.parent) if is_inside else target)
