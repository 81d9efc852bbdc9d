"""The files outside the build folder that tests made, and so may change.

native/watcher.c reads and adds to a list of them. A file stays the tests' from one run to the next
only if it is as they left it, and a folder only if all in it is.
"""

import marshal
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from burnish.order.frameworks.basics import contents, identity_of, store

_RECORD = "owned.stamps"
#: Given a path and its status.
Test = Callable[[str, os.stat_result], bool]


def owned_list(state: str) -> str:
    return f"{state}/owned"


def own(state: str, paths: Iterable[str], mode: str = "ab") -> None:
    with open(owned_list(state), mode) as file:
        file.write(os.fsencode("".join(f"{path}\0" for path in paths)))


def last_owned(state: str) -> dict[str, tuple[int, int]]:
    """What was the tests' when the last run ended, with the identity of each."""
    with suppress(EOFError, ValueError, TypeError):  # There is no record, or it is damaged.
        return dict(marshal.loads(contents(f"{state}/{_RECORD}")))
    return {}


@contextmanager
def ownership(state: str) -> Iterator[None]:
    before = last_owned(state)
    own(state, passing(before, lambda path, status: before.get(path) == identity_of(status)), "wb")
    try:
        yield
    finally:
        paths = os.fsdecode(contents(owned_list(state))).split("\0")[:-1]
        after = {
            path: identity_of(status) for path, status in passing(paths, lambda *_: True).items()
        }
        if after != before:
            store(f"{state}/{_RECORD}", marshal.dumps(after))


def passing(
    tops: Iterable[str], test: Test, enters: Callable[[str], bool] = lambda _: True
) -> dict[str, os.stat_result]:
    """What passes the test, at or below `tops`. A folder passes only with all that is in it."""
    found: dict[str, os.stat_result] = {}
    seen: set[str] = set()

    def visit(path: str) -> bool:
        if path not in seen:
            seen.add(path)
            with suppress(OSError):
                status = os.lstat(path)
                is_folder = stat.S_ISDIR(status.st_mode)
                if is_folder and not enters(path):
                    return False
                below = [visit(f"{path}/{name}") for name in os.listdir(path)] if is_folder else []
                if all(below) and test(path, status):
                    found[path] = status
        return path in found

    for top in tops:
        visit(top)
    return found
