"""Follows a test function by function, through native/tracer.c."""

import os
import struct
import threading
import time
from array import array
from collections.abc import Collection

from burnish.order.frameworks import programs
from burnish.order.frameworks.basics import contents, quick_digest
from burnish.order.frameworks.fingerprints import FUNCTIONS, Fingerprints
from burnish.order.frameworks.footprints import Footprint, Startup, Traced, footprint
from burnish.order.frameworks.process import Access, Launch, Level, send
from burnish.order.frameworks.serving import ForkPoint, LoadedProgram
from burnish.order.frameworks.suite import Rules
from burnish.order.frameworks.tables import Tables, library_functions, without_tracing

#: `struct trace`, from native/tracer.c.
_HEADER = struct.Struct("4Q")
_FUNCTIONS_AT = _HEADER.size + (1 << 16)
_TRACE_SIZE = _FUNCTIONS_AT + (8 << 22)
#: Tests of a program that are traced in full, to learn what is common to them.
_SAMPLE = 4


class Common:
    """The functions of a program that are counted for every test, and so need no breakpoint.

    A framework runs thousands of functions before main, and thousands of its own around each test.
    Those that all of the first few tests ran are taken to be run by the rest, which errs on the safe side.
    """

    def __init__(self, tables: Tables, fingerprints: Fingerprints) -> None:
        self.tables, self.fingerprints = tables, fingerprints
        #: None until enough tests have been seen.
        self.functions: set[int] | None = None
        self._samples: list[tuple[bytes, bytes]] = []
        self._marked: dict[str, bytes] = {}
        self._startups: dict[str, Startup] = {}
        self._lock = threading.Lock()

    def learn(self, tables: Collection[str], before_main: bytes, in_main: bytes) -> None:
        with self._lock:
            self._samples.append((before_main, in_main))
            if len(self._samples) == _SAMPLE:
                early, late = (
                    set.intersection(*(set(array("Q", each)) for each in part))
                    for part in zip(*self._samples, strict=True)
                )
                self.functions = early.union(*(late & library_functions(each) for each in tables))

    def marked(self, table: str) -> bytes:
        with self._lock:
            if table not in self._marked:
                self._marked[table] = without_tracing(table, self.functions or ())
            return self._marked[table]

    def startup(self, seen: Footprint, is_marked: bool) -> Startup:
        key = quick_digest(seen.inputs, seen.traced, seen.functions.hex(), is_marked)
        with self._lock:
            if key not in self._startups:
                functions = (
                    seen.functions
                    + array("Q", sorted((is_marked and self.functions) or ())).tobytes()
                )
                self._startups[key] = Startup(
                    quick_digest(key, functions.hex()), seen._replace(functions=functions)
                )
            return self._startups[key]


class TracedProgram(LoadedProgram):
    level = Level.PRELOADED_FILES

    def __init__(
        self,
        launch: Launch,
        command: list[str],
        rules: Rules,
        environment: dict[str, str],
        fork_point: ForkPoint,
        common: Common,
    ) -> None:
        self._common, self._is_marked = common, common.functions is not None
        self._memory = os.memfd_create("trace")
        os.ftruncate(self._memory, _TRACE_SIZE)
        self._started_ns = time.time_ns()
        #: The tables of the files that are being traced.
        self._armed: dict[str, str] = {}
        #: By the size of the list of variables, which grows as tests read more of them.
        self._startups: dict[int, Startup] = {}
        super().__init__(launch, command, rules, environment, fork_point)

    def close(self) -> None:
        super().close()
        os.close(self._memory)

    def is_outdated(self) -> bool:
        """It also is if a new process would have fewer breakpoints."""
        return (not self._is_marked and self._common.functions is not None) or super().is_outdated()

    def trace(self, command: list[str], rules: Rules) -> Traced:
        started_ns, fingerprints = time.time_ns(), self._common.fingerprints
        ending, header = self.run(command, rules), os.pread(self._memory, _HEADER.size, 0)
        early, count, is_incomplete, variables_size = _HEADER.unpack(header)
        self.is_serving &= not is_incomplete
        traced = [] if is_incomplete else list(self._armed)
        functions = self._functions(early, count)
        if not self._is_marked:
            self._common.learn(self._armed.values(), self._functions(0, early), functions)
        if self.has_forked and not is_incomplete:
            own = footprint(ending.accesses, fingerprints, started_ns)
            if variables_size not in self._startups:
                seen = self._footprint(self._before_fork, traced, variables_size)
                self._startups[variables_size] = self._startup(seen, early)
            startup = self._startups[variables_size]
        else:
            accesses = self._before_fork * self.has_forked + ending.accesses
            own = self._footprint(accesses, traced, variables_size)
            startup = self._startup(Footprint({}, {}, traced, b"", ""), early)
        builds = [(FUNCTIONS + path, os.path.basename(self._armed[path])) for path in traced]
        own = own._replace(traced=traced, functions=functions)
        return Traced(ending, own, startup, builds, self.is_serving)

    def _functions(self, start: int, end: int) -> bytes:
        return os.pread(self._memory, 8 * max(end - start, 0), _FUNCTIONS_AT + 8 * start)

    def _startup(self, seen: Footprint, early: int) -> Startup:
        return self._common.startup(
            seen._replace(functions=self._functions(0, early)), self._is_marked
        )

    def _footprint(
        self, accesses: list[Access], traced: list[str], variables_size: int
    ) -> Footprint:
        names = os.fsdecode(os.pread(self._memory, variables_size, _HEADER.size)).split("\0")
        fingerprints, tracer = self._common.fingerprints, os.path.basename(programs.preload())
        accesses = [access for access in accesses if not access.endswith(tracer)]
        return footprint(accesses, fingerprints, self._started_ns, traced, filter(None, names))

    def _trace_memory(self) -> list[int]:
        return [self._memory]

    def _table(self, path: str) -> str | None:
        return self._common.tables.of(os.path.realpath(path)) if os.path.isfile(path) else None

    def _on_loaded(self, path: str) -> None:
        if not (table := self._table(path)):
            send(self._process.control, b"L")
            return
        with open(os.memfd_create("table"), "wb", buffering=0) as file:
            file.write(self._common.marked(table) if self._is_marked else contents(table))
            send(self._process.control, b"L", file.fileno())

    def _on_armed(self, path: str) -> None:
        if table := self._table(path):
            self._armed[os.path.realpath(path)] = table
