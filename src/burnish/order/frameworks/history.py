"""What earlier runs have shown, in one SQLite file. Losing it costs time, and nothing else."""

import fcntl
import marshal
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from burnish.errors import BurnishError
from burnish.order.frameworks.basics import store
from burnish.order.frameworks.footprints import Footprint
from burnish.order.frameworks.ownership import ownership
from burnish.order.frameworks.suite import Verdict

if TYPE_CHECKING:
    import sqlite3
else:
    import _sqlite3 as sqlite3  # The package around it would import datetime.

#: A new number sets aside all that is stored. So must any change to how digests are made.
_FORMAT = 6
_SCHEMA = f"""
    CREATE TABLE notes (name PRIMARY KEY, value);
    CREATE TABLE tests (id PRIMARY KEY, verdict, seconds, doubt, dialect, cases, startup, writes, forks);
    CREATE TABLE footprints (id PRIMARY KEY, files, functions);
    PRAGMA user_version = {_FORMAT};
"""


class Known(NamedTuple):
    """Of one test, from the last time that it had a process to itself."""

    verdict: str = Verdict.NOT_RUN
    seconds: float = 0
    #: Why it may not end so again. Empty while nothing that it used has changed.
    doubt: str = "it is new, or its command or properties have changed"
    #: If it can share a process: its framework, and the number of cases that it runs.
    dialect: str = ""
    cases: int = 0
    #: The footprint that it has in common with the other tests that were forked from one process.
    startup: str = ""
    writes: bool = False
    #: Whether it ran as a fork of a program that was already loaded, and noticed nothing.
    forks: bool = False


NEW = Known()


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        rows = database.execute("SELECT * FROM tests")
        self.tests = {row[0]: Known._make(row[1:]) for row in rows}

    def update(self, test: str, known: Known) -> None:
        self.tests[test] = known
        self._database.execute("REPLACE INTO tests VALUES (?,?,?,?,?,?,?,?,?)", (test, *known))

    def note(self, name: str, default: Any) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return marshal.loads(row[0]) if row else default

    def set_note(self, name: str, value: Any) -> None:
        self._database.execute("REPLACE INTO notes VALUES (?,?)", (name, marshal.dumps(value)))

    def footprints(self, with_functions: bool = True) -> Iterator[tuple[str, Footprint]]:
        column = "functions" if with_functions else "x''"
        for name, files, functions in self._database.execute(
            f"SELECT id, files, {column} FROM footprints"
        ):
            inputs, outputs, traced = marshal.loads(files)
            yield name, Footprint(inputs, outputs, traced, functions, "")

    def set_footprint(self, name: str, seen: Footprint) -> None:
        files = marshal.dumps([seen.inputs, seen.outputs, seen.traced])
        self._database.execute(
            "REPLACE INTO footprints VALUES (?,?,?)", (name, files, seen.functions)
        )

    def keep_only(self, tests: Iterable[str]) -> None:
        for gone in self.tests.keys() - tests:
            del self.tests[gone]
            self._database.execute("DELETE FROM tests WHERE id = ?", [gone])

    def drop_unused_footprints(self) -> None:
        used = "SELECT id FROM tests UNION SELECT startup FROM tests"
        self._database.execute(f"DELETE FROM footprints WHERE id NOT IN ({used})")

    def commit(self) -> None:
        self._database.commit()


@contextmanager
def open_history(folder: str) -> Iterator[History]:
    """Changes count only once they are committed, so a run that is killed leaves the last state."""
    with (
        _claimed(folder),
        ownership(folder),
        closing(_connect(folder)) as database,
    ):
        try:
            yield History(database)
        except sqlite3.OperationalError as error:
            raise BurnishError(f"{folder}: {error}") from None
        except sqlite3.DatabaseError as error:
            os.unlink(f"{folder}/history.sqlite")
            raise BurnishError(f"{folder}: {error}; the next run starts afresh") from None


@contextmanager
def _claimed(folder: str) -> Iterator[None]:
    ignore, lock = f"{folder}/.gitignore", f"{folder}/burnish.lock"
    try:
        if not os.path.exists(lock) and os.path.exists(folder) and os.listdir(folder):
            raise BurnishError(f"{folder} holds other files; give --state a folder of its own")
        os.makedirs(folder, exist_ok=True)
        claim = open(lock, "ab")  # noqa: SIM115
    except OSError as error:
        raise BurnishError(
            f"{folder}: {error.strerror}; name another folder with --state"
        ) from None
    with claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BurnishError(f"another run is using {folder}; wait for it to end") from None
        if not os.path.exists(ignore):
            store(ignore, b"*\n")
        yield


def _connect(folder: str) -> sqlite3.Connection:
    """A file of another format, or one that was cut short, is replaced."""
    path = f"{folder}/history.sqlite"
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        is_usable = database.execute("PRAGMA user_version").fetchone() == (_FORMAT,)
        database.execute("SELECT count(*) FROM notes, tests")
    except sqlite3.DatabaseError:
        is_usable = False
    if not is_usable:
        database.close()
        with suppress(FileNotFoundError):
            os.unlink(path)
        with suppress(FileNotFoundError):
            for table in os.listdir(f"{folder}/tables"):
                os.unlink(f"{folder}/tables/{table}")
        database = sqlite3.connect(path, check_same_thread=False)
    database.execute("PRAGMA synchronous = OFF")
    if not is_usable:
        database.executescript(_SCHEMA)
    return database
