"""A test program with native/preload.c in it, which is loaded once and forked for each test."""

import os
from enum import Enum

from burnish.order.frameworks import programs
from burnish.order.frameworks.basics import identity
from burnish.order.frameworks.footprints import is_ignored
from burnish.order.frameworks.process import Access, Ending, Launch, Level, Watched, send
from burnish.order.frameworks.suite import Rules


class ForkPoint(Enum):
    NEVER = 0
    #: Before any constructor, since one may read the arguments. Every test must have as many.
    LOADED = 1
    MAIN = 2


class LoadedProgram:
    level = Level.PRELOADED_WRITES

    def __init__(
        self,
        launch: Launch,
        command: list[str],
        rules: Rules,
        environment: dict[str, str],
        fork_point: ForkPoint,
    ) -> None:
        self._program, self._folder, self._fork_point = command[0], rules.folder, fork_point
        self._before_fork: list[Access] = []
        self._identities = {self._folder: identity(self._folder)}
        #: Whether another test can be run, and whether the last one was a fork.
        self.is_serving = self.has_forked = False
        libraries = ":".join(filter(None, [programs.preload(), environment.get("LD_PRELOAD")]))
        environment = environment | {"LD_PRELOAD": libraries}
        self._process = Watched(launch, command, rules.folder, environment, self.level)

    def close(self) -> None:
        self._process.close()

    def is_outdated(self) -> bool:
        """Whether a test has built it again, or has made its working folder anew."""
        return any(identity(path) != seen for path, seen in self._identities.items())

    def run(self, command: list[str], rules: Rules) -> Ending:
        """The first call is for the command that the program was started with."""
        if self.is_serving:
            self._fork(command)
        ending = self._process.wait(rules, lambda packet: self._answer(packet, command))
        self.is_serving &= not (ending.status is None or self._process.has_ended)
        if self.has_forked:
            return ending
        return ending._replace(accesses=self._before_fork + ending.accesses)

    def _answer(self, packet: bytes, command: list[str]) -> None:
        kind, text = packet[:1], os.fsdecode(packet[1:])
        path = os.path.join(self._folder, text or self._program)
        if kind == b"T":
            word = b"E" if self._fork_point == ForkPoint.LOADED else b"T"
            send(self._process.control, word, *self._trace_memory())
        elif kind == b"M":
            self._fork_or_go_on(command, can_fork=text == "F")
        elif kind == b"L":
            self._identities[path] = identity(path)
            self._on_loaded(path)
        else:
            self._on_armed(path)

    def _trace_memory(self) -> list[int]:
        return []

    def _on_loaded(self, path: str) -> None:
        """Only a program that is being traced waits for an answer."""

    def _on_armed(self, path: str) -> None:
        """Likewise, only such a program says this."""

    def _fork_or_go_on(self, command: list[str], can_fork: bool) -> None:
        """What constructors print or write, each test must see them do."""
        self._before_fork = self._process.accesses()
        has_effects = self._process.has_printed() or any(
            (access[0] in "WC!" and not is_ignored(access[1:])) or reads_command_line(access)
            for access in self._before_fork
        )
        self.is_serving = self._fork_point != ForkPoint.NEVER and can_fork and not has_effects
        if self.is_serving:
            self._fork(command)
        else:
            send(self._process.control, b"G")

    def _fork(self, command: list[str]) -> None:
        output, printed = os.pipe()
        self._process.read_from(output)
        self.has_forked = True
        try:
            send(self._process.control, b"F" + os.fsencode("\0".join([*command, ""])), printed)
        finally:
            os.close(printed)


def reads_command_line(access: Access) -> bool:
    """The kernel would give a forked test the first test's arguments."""
    return access.startswith("R/proc/") and access.endswith("/cmdline")
