"""Hands the tests the output that they left outside the build folder when CTest itself ran them.

That is what was last written while CTest ran, and is not tracked by Git. A file that the user saved
in that time looks the same, so a copy is kept of each.
"""

import os
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache

from burnish.order.frameworks.basics import contents, identity_of, is_within, store
from burnish.order.frameworks.discovery import ctest_log
from burnish.order.frameworks.ownership import last_owned, own, passing
from burnish.order.frameworks.programs import output_of
from burnish.order.frameworks.suite import Target

_TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"]
#: Nobody saves more from an editor.
_LARGEST_COPY = 16 << 20
#: A test may run at the top of a vast tree.
_MOST_ENTRIES = 10_000


def adopt_leftovers(target: Target, working_folders: Collection[str], since_ns: int) -> None:
    """CTest makes its log when it starts, which was after `since_ns`, and last writes it when it ends."""
    log, before = ctest_log(target), last_owned(target.state)
    end, start = os.stat(log).st_mtime_ns, cache(lambda: _birth_ns(log))

    def is_during_run(time_ns: int) -> bool:
        return since_ns <= time_ns <= end and 0 < start() <= time_ns

    def is_output(path: str, status: os.stat_result) -> bool:
        is_new = is_during_run(status.st_mtime_ns) and is_during_run(status.st_ctime_ns)
        return (is_new and status.st_uid == os.geteuid()) or before.get(path) == identity_of(status)

    def is_closed(path: str) -> bool:
        is_open = any(is_within(path, each) for each in [*target.writable, target.state])
        return not is_open and os.path.basename(path) not in (".git", ".burnish")

    # The whole of / or /tmp is too much to search.
    folders = set(filter(is_closed, map(os.path.realpath, working_folders))) - {"/", *_TEMPORARY}
    new_in_temporary = [
        path
        for folder in _TEMPORARY
        for path in _entries(folder)
        if is_during_run(_changed_ns(path))
        and not any(is_within(each, path) for each in [target.root, *folders])
    ]
    near = _nearest(folders, is_closed)

    def is_worth_entering(path: str) -> bool:
        return is_closed(path) and (
            path in near or path in before or is_during_run(_changed_ns(path))
        )

    found = passing([*folders, *new_in_temporary, *before], is_output, is_worth_entering)
    in_sources = {path for path in found if any(is_within(path, each) for each in folders)}
    tracked = {path for folder in folders if in_sources for path in _tracked(folder)}

    def may_be_adopted(path: str, status: os.stat_result) -> bool:
        if path not in found or path in tracked or path in folders:
            return False
        return path not in in_sources or _is_safe_to_lose(path, status, target.state)

    own(target.state, passing(found, may_be_adopted))


def _nearest(tops: Collection[str], enters: Callable[[str], bool]) -> set[str]:
    """Folders at or below those, level by level, for as long as that is quick."""
    folders, entries = list(tops), 0
    for done, folder in enumerate(folders):
        if entries > _MOST_ENTRIES:
            return {*tops, *folders[:done]}
        with suppress(OSError):
            below = list(os.scandir(folder))
            entries += len(below)
            folders += filter(
                enters, (each.path for each in below if each.is_dir(follow_symlinks=False))
            )
    return set(folders)


def _entries(folder: str) -> list[str]:
    with suppress(OSError):
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    return []


def _changed_ns(path: str) -> int:
    with suppress(OSError):
        return os.lstat(path).st_ctime_ns
    return 0


def _output_of(*command: str) -> str:
    return os.fsdecode(output_of(list(command)))


def _birth_ns(path: str) -> int:
    """0 if the file system does not keep it. Python's own `stat` does not ask."""
    digits = _output_of("stat", "--format=%.9W", path).strip().replace(".", "").replace(",", "")
    return int(digits) if digits.isdecimal() else 0


def _tracked(folder: str) -> list[str]:
    names = _output_of("git", "-C", folder, "ls-files", "-z", "--recurse-submodules").split("\0")
    return [f"{folder}/{name}" for name in names if name]


def _is_safe_to_lose(path: str, status: os.stat_result, state: str) -> bool:
    """Keeps a copy, if need be."""
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_COPY:
        return True
    copy = f"{state}/left-by-ctest{path}"
    try:
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        store(copy, contents(path))
    except OSError:
        return False
    return True
