"""Runs one test at a time, each in a process of its own, and gives CTest's verdict on it."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from burnish.errors import BurnishError
from burnish.order.frameworks import programs
from burnish.order.frameworks.dialects import dialect_of
from burnish.order.frameworks.fingerprints import Fingerprints
from burnish.order.frameworks.footprints import Traced, footprint, is_ignored
from burnish.order.frameworks.process import Ending, Launch, Level, Watched
from burnish.order.frameworks.properties import environment, judge
from burnish.order.frameworks.serving import ForkPoint, LoadedProgram, reads_command_line
from burnish.order.frameworks.suite import Result, Rules, Verdict
from burnish.order.frameworks.tables import Tables

if TYPE_CHECKING:
    from burnish.order.frameworks.tracing import Common

_Program = TypeVar("_Program", bound=LoadedProgram)

#: A program with fewer tests gains nothing by being kept loaded.
_WORTH_LOADING = 4
#: A packet to native/preload.c must hold the command, at up to four bytes a character.
_LONGEST_COMMAND = 10_000
#: Programs that a worker keeps loaded, ready to fork.
_MOST_SERVERS = 4
#: Breakpoints can cause these, in a program with very small stacks or signal masks of its own.
_SIGNALS_OF_TRACING = (signal.SIGTRAP, signal.SIGSEGV)


class WatchedResult(NamedTuple):
    result: Result
    traced: Traced | None = None
    has_written: bool = False


class Means(NamedTuple):
    """What the workers of one run share."""

    launch: Launch
    tables: Tables
    fingerprints: Fingerprints
    inherited: dict[str, str]
    #: By program.
    test_counts: Mapping[str, int]
    commons: dict[str, "Common"]
    #: Called with each path that a test was kept from writing.
    on_stopped: Callable[[str], None]


class Worker:
    def __init__(self, means: Means) -> None:
        self._means = means
        self._servers: dict[object, LoadedProgram] = {}
        self._environment = cache(lambda rules: environment(rules, means.inherited))
        self._is_traceable = cache(self._can_trace)

    def _can_trace(self, program: str) -> bool:
        has_table = self._means.tables.of(os.path.realpath(program)) is not None
        return has_table and programs.can_preload()

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()

    def run(
        self, command: list[str], rules: Rules, traces: bool = False, forks: bool = False
    ) -> WatchedResult:
        """`forks` says that the test is known to run as a fork as it does otherwise."""
        missing = [
            name
            for name in rules.required_files
            if not os.path.exists(os.path.join(rules.folder, name))
        ]
        if missing or not command:
            fault = (
                f"the required file {missing[0]} is missing"
                if missing
                else "its program is missing"
            )
            return WatchedResult(Result(Verdict.NOT_RUN, fault, started=time.monotonic()))
        try:
            variables = self._environment(rules)
        except BurnishError as error:
            return WatchedResult(Result(Verdict.FAILED, str(error), started=time.monotonic()))
        follows_functions = traces and self._is_traceable(command[0])
        started = time.monotonic()
        traced = self._by_function(command, rules, variables) if follows_functions else None
        if traces and not traced:
            started, started_ns = time.monotonic(), time.time_ns()
            ending = self._plainly(command, rules, variables, Level.FILES)
            fingerprints = self._means.fingerprints
            traced = Traced(
                ending, footprint(ending.accesses, fingerprints, started_ns, variables=())
            )
        if traced:
            ending = traced.ending
        elif forks and programs.can_preload():
            with self._loaded(LoadedProgram, command, rules, variables) as program:
                ending = program.run(command, rules)
        else:
            ending = self._plainly(command, rules, variables, Level.WRITES)
        verdict, reason = self._judged(ending, rules)
        result = Result(verdict, reason, time.monotonic() - started, ending.output, started)
        has_written = any(each[0] in "WC" and not is_ignored(each[1:]) for each in ending.accesses)
        return WatchedResult(result, traced, has_written)

    def _judged(self, ending: Ending, rules: Rules) -> tuple[Verdict, str]:
        for access in ending.accesses:
            if access[0] == "!":
                self._means.on_stopped(access[1:])
            elif access[0] == "E":
                return Verdict.NOT_RUN, access[1:]
            elif access[0] == "U":
                raise BurnishError(
                    "this kernel offers neither Landlock nor seccomp's listener, so tests cannot be "
                    "kept from changing your files; Linux 5.7 or later has one"
                )
        return judge(rules, ending.status, ending.output)

    def _plainly(
        self, command: list[str], rules: Rules, variables: dict[str, str], level: Level
    ) -> Ending:
        with Watched(self._means.launch, command, rules.folder, variables, level) as process:
            return process.wait(rules)

    def _by_function(
        self, command: list[str], rules: Rules, variables: dict[str, str]
    ) -> Traced | None:
        """None if the test may have ended otherwise than it does untraced."""
        from burnish.order.frameworks.tracing import Common, TracedProgram

        means = self._means
        if command[0] not in means.commons:
            means.commons.setdefault(command[0], Common(means.tables, means.fingerprints))
        common = means.commons[command[0]]
        with self._loaded(TracedProgram, command, rules, variables, common) as program:
            traced = program.trace(command, rules)
        status = traced.ending.status or 0
        is_hurt = os.WIFSIGNALED(status) and os.WTERMSIG(status) in _SIGNALS_OF_TRACING
        is_misled = program.has_forked and any(map(reads_command_line, traced.ending.accesses))
        return None if is_hurt or is_misled else traced

    def _fork_point(self, command: list[str]) -> ForkPoint:
        if sum(map(len, command)) + len(command) > _LONGEST_COMMAND:
            return ForkPoint.NEVER
        if (dialect := dialect_of(command[0])) and dialect.selector(command):
            return ForkPoint.MAIN
        is_worth_it = self._means.test_counts.get(command[0], 0) >= _WORTH_LOADING
        return ForkPoint.LOADED if is_worth_it else ForkPoint.NEVER

    @contextmanager
    def _loaded(
        self,
        kind: type[_Program],
        command: list[str],
        rules: Rules,
        variables: dict[str, str],
        *more: "Common",
    ) -> Iterator[_Program]:
        """One that an earlier test left ready, or a new one."""
        point = self._fork_point(command)
        count = len(command) if point == ForkPoint.LOADED else 0
        key = (
            kind,
            point,
            count,
            command[0],
            rules.folder,
            rules.environment,
            rules.environment_changes,
        )
        program = cast(_Program | None, self._servers.pop(key, None))
        if program and program.is_outdated():
            program.close()
            program = None
        program = program or kind(self._means.launch, command, rules, variables, point, *more)
        try:
            yield program
        except BaseException:
            program.close()
            raise
        if program.is_serving:
            self._servers[key] = program
        else:
            program.close()
        if len(self._servers) > _MOST_SERVERS:
            self._servers.pop(next(iter(self._servers))).close()
