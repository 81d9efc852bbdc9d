"""Tables of a program's functions, which native/digests.c makes, and how two of them differ."""

import os
import threading
from collections.abc import Collection
from typing import NamedTuple

from burnish.order.frameworks import programs
from burnish.order.frameworks.basics import contents, store
from burnish.order.frameworks.fingerprints import FUNCTIONS, Fingerprints

#: From native/table.h.
_ENTRY_SIZE, _PLACE_OF_ROLE = 16, 12
_TRACED, _TRACED_LIBRARY, _USED_BY_ALL = range(3)


class Piece(NamedTuple):
    role: int
    name: bytes


class _Table:
    """By columns: of a hundred thousand entries, few are ever looked at."""

    def __init__(self, path: str) -> None:
        self.data = contents(path)
        self._end = _ENTRY_SIZE * (1 + memoryview(self.data)[:8].cast("Q")[0])
        self.digests = memoryview(self.data)[_ENTRY_SIZE : self._end].cast("Q")[::2].tolist()
        self.roles = self.data[_ENTRY_SIZE + _PLACE_OF_ROLE : self._end : _ENTRY_SIZE]

    def names(self) -> list[bytes]:
        return self.data[self._end :].split(b"\0")

    def places_of(self, digests: Collection[int]) -> list[int]:
        return [at for at, digest in enumerate(self.digests) if digest in digests]


def library_functions(path: str) -> set[int]:
    """The digests of those that belong to a test framework or the standard library."""
    table = _Table(path)
    pairs = zip(table.digests, table.roles, strict=True)
    return {digest for digest, role in pairs if role == _TRACED_LIBRARY}


def without_tracing(path: str, digests: Collection[int]) -> bytes:
    """The table, with those functions marked as used by all."""
    table = _Table(path)
    data = bytearray(table.data)
    for at in table.places_of(digests):
        data[(1 + at) * _ENTRY_SIZE + _PLACE_OF_ROLE] = _USED_BY_ALL
    return bytes(data)


class Difference(NamedTuple):
    """What an older build had, and a newer one has no longer or in another form."""

    functions: dict[int, Piece]
    #: The name of something that no test can be shown not to use.
    common: bytes | None


class Tables:
    """Each is named by the fingerprint of its program. An empty one stands for no table."""

    def __init__(self, folder: str, root: str, fingerprints: Fingerprints) -> None:
        self._folder, self._root, self._fingerprints = folder, f"{root}/", fingerprints
        self._lock = threading.Lock()
        self._found: dict[str, str | None] = {}
        os.makedirs(folder, exist_ok=True)

    def _place(self, program: str) -> str:
        return f"{self._folder}/{self._fingerprints.of(FUNCTIONS + program)}"

    def of(self, program: str) -> str | None:
        """`program` has no links in it. The table is of the build that this run first saw."""
        if not program.startswith(self._root):
            return None
        with self._lock:
            if program not in self._found:
                table = self._place(program)
                if not os.path.exists(table):
                    store(table, programs.output_of([programs.digester(), program]))
                self._found[program] = table if os.path.getsize(table) else None
            return self._found[program]

    def difference(self, fingerprint: str, program: str) -> Difference | None:
        """From the build that had that fingerprint. None if they cannot be compared."""
        old, new = f"{self._folder}/{fingerprint}", self.of(program)
        if not new or not os.path.exists(old) or new != self._place(program):
            return None
        before, after = _Table(old), _Table(new)
        places, names = (
            before.places_of(set(before.digests).difference(after.digests)),
            before.names(),
        )
        gone = {before.digests[at]: Piece(before.roles[at], names[at]) for at in places}
        # GoogleTest makes and destroys a factory for every case, whichever it runs. A function that
        # is no longer there at all cannot have gone without a change to what called it.
        if any(piece.role == _TRACED_LIBRARY for piece in gone.values()):
            left = set(after.names())
            gone = {k: v for k, v in gone.items() if v.role != _TRACED_LIBRARY or v.name in left}
        common = (piece.name for piece in gone.values() if piece.role == _USED_BY_ALL)
        return Difference(gone, max(common, default=None))

    def keep_only(self, fingerprints: Collection[str]) -> None:
        for table in os.listdir(self._folder) if os.path.isdir(self._folder) else []:
            if table not in fingerprints:
                os.unlink(f"{self._folder}/{table}")


def demangled(names: Collection[bytes]) -> dict[bytes, str]:
    """As the source has them, if binutils is there to tell."""
    lines = b"\n".join(names)
    if names:
        lines = programs.output_of(["c++filt", "--no-params"], lines) or lines
    return dict(zip(names, os.fsdecode(lines).split("\n"), strict=False))
