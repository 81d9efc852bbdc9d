"""What an input of a test is like at present, in a few characters.

An input is a letter and a name. The letter says what about it matters.
"""

import os
import stat
from collections.abc import Mapping

from burnish.order.frameworks.basics import quick_digest

CONTENTS, LISTING, PRESENCE, VARIABLE = "R", "L", "P", "$"
#: A program or library of which only some functions matter.
FUNCTIONS = "F"

MISSING = "missing"
#: Equal to no fingerprint, for what changed while it was in use.
UNSETTLED = "unsettled"

#: By input: the file's inode, size and times, and its fingerprint when it had those.
Stamps = dict[str, tuple[str, str]]


class Fingerprints:
    def __init__(self, known: Stamps, environment: Mapping[str, str]) -> None:
        self._known, self._environment = known, environment
        #: Those that were asked for.
        self.stamps: Stamps = {}

    def of(self, key: str, unchanged_since_ns: int | None = None) -> str:
        kind, name = key[0], key[1:]
        if kind == VARIABLE:
            return quick_digest(self._environment[name]) if name in self._environment else MISSING
        if kind == FUNCTIONS:
            return self.of(CONTENTS + name)
        try:
            status = os.stat(name)
            if kind != PRESENCE and status.st_ctime_ns > (unchanged_since_ns or status.st_ctime_ns):
                return UNSETTLED
            stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            known = self.stamps.get(key) or self._known.get(key)
            if not known or known[0] != stamp:
                known = stamp, _fingerprint(kind, name, status.st_mode)
        except PermissionError:
            return "forbidden"
        except OSError:
            return MISSING
        self.stamps[key] = known
        return known[1]


def _fingerprint(kind: str, path: str, mode: int) -> str:
    if kind == CONTENTS and stat.S_ISREG(mode):
        import hashlib  # With the processor's help, its SHA-256 is the quickest on large files.

        with open(path, "rb") as file:
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()[:24]}{mode & 0o100:o}"
    if kind == LISTING and stat.S_ISDIR(mode):
        return quick_digest(sorted(os.listdir(path)))
    return quick_digest(stat.S_IFMT(mode), mode & 0o700, os.path.realpath(path))
