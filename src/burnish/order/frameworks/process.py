"""A command under native/watcher.c: its output, its end, and the log of the files that it used."""

import _socket  # The module around it is slow to import.
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NamedTuple, Self

from burnish.order.frameworks import programs
from burnish.order.frameworks.ownership import owned_list
from burnish.order.frameworks.properties import first_match
from burnish.order.frameworks.suite import Rules, Target

#: How long a test's children may go on printing after it has ended.
_GRACE_S = 1
#: Of more output than this, the middle is dropped.
_MOST_OUTPUT = 64 << 20

#: A letter from native/accesses.c, and a path.
Access = str


class Level(IntEnum):
    """How closely a command is followed."""

    WRITES = 0
    FILES = 1
    #: The same two, with native/preload.c in the command.
    PRELOADED_WRITES = 2
    PRELOADED_FILES = 3


class Ending(NamedTuple):
    #: As wait() gives it. None after a timeout.
    status: int | None
    output: bytes
    accesses: list[Access]


class Interrupted(Exception):
    """The run was stopped while a test was being waited for."""


class Launch(NamedTuple):
    """What all the commands of one run share."""

    target: Target
    #: To native/watcher.c, which forks for each command.
    requests: _socket.socket
    #: The ends of a pipe, which is written to when the run is to stop.
    stop: int
    stopper: int


def _socket_pair() -> tuple[_socket.socket, _socket.socket]:
    return _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)


def send(channel: _socket.socket, packet: bytes, *descriptors: int) -> None:
    numbers = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
    channel.sendmsg([packet], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] * bool(numbers))


@contextmanager
def launching(target: Target) -> Iterator[Launch]:
    command = [programs.watcher(), owned_list(target.state), *target.writable]
    ours, theirs = _socket_pair()
    # In a session of its own, it is spared Ctrl-C, and so can end the tests.
    streams = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
    watcher = os.posix_spawn(command[0], command, {}, file_actions=streams, setsid=True)
    theirs.close()
    pipe = os.pipe()
    try:
        yield Launch(target, ours, *pipe)
    finally:
        ours.close()
        for end in pipe:
            os.close(end)
        with suppress(ChildProcessError):  # The caller has SIGCHLD ignored.
            os.waitpid(watcher, 0)


class Watched:
    def __init__(
        self,
        launch: Launch,
        command: Sequence[str],
        folder: str,
        environment: dict[str, str],
        level: Level,
    ) -> None:
        self._stop, self._logged = launch.stop, 0
        self.control, theirs = _socket_pair()
        self._log = os.memfd_create("accesses")
        self._output, printed = os.pipe()
        self._printed = bytearray()
        #: Whether the command itself has ended, and not only a test that it forked.
        self.has_ended = False
        variables = [f"{name}={value}" for name, value in environment.items()]
        words = [str(level), folder, str(len(variables)), *variables, *command, ""]
        request = os.memfd_create("request")
        try:
            os.write(request, os.fsencode("\0".join(words)))
            send(launch.requests, b"R", printed, theirs.fileno(), self._log, request)
        finally:
            theirs.close()
            os.close(printed)
            os.close(request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the command if it is still running. What it left in the background stays."""
        self.control.close()
        os.close(self._log)
        os.close(self._output)

    def read_from(self, pipe: int) -> None:
        """Takes output from another pipe from now on."""
        os.close(self._output)
        self._output = pipe

    def has_printed(self) -> bool:
        return bool(self._printed or select.select([self._output], [], [], 0)[0])

    def accesses(self) -> list[Access]:
        """Those since the last call."""
        data = os.pread(self._log, os.fstat(self._log).st_size - self._logged, self._logged)
        data = data[: data.rfind(b"\0") + 1]
        self._logged += len(data)
        return os.fsdecode(data).split("\0")[:-1]

    def wait(self, rules: Rules, on_packet: Callable[[bytes], None] | None = None) -> Ending:
        """Until a test ends. `on_packet` gets all that native/preload.c says before that."""
        deadline = time.monotonic() + rules.timeout if rules.timeout else None
        patterns, status, is_open = rules.later_timeout_patterns, None, True
        while status is None or is_open:
            events = select.poll()
            events.register(self._stop, select.POLLIN)
            if is_open:
                events.register(self._output, select.POLLIN)
            if status is None:
                events.register(self.control, select.POLLIN)
            left = None if deadline is None else min(deadline - time.monotonic(), 1e6)
            if left is not None and left <= 0:
                break
            ready = dict(events.poll(left and 1000 * left))
            if self._stop in ready:
                raise Interrupted
            if self._output in ready:
                is_open = self._read()
                if status is None and first_match(
                    patterns, bytes(self._printed) if patterns else b""
                ):
                    deadline, patterns = time.monotonic() + rules.later_timeout, ()
            elif self.control.fileno() in ready:
                packet = self._receive()
                if packet[:1] in b"SX":  # Without a word, the watcher itself was killed.
                    self.has_ended = packet[:1] != b"S"
                    status, deadline = (
                        int(packet[1:] or signal.SIGKILL),
                        time.monotonic() + _GRACE_S,
                    )
                elif on_packet:
                    on_packet(packet)
        output, self._printed = bytes(self._printed), bytearray()
        return Ending(status, output, self.accesses())

    def _receive(self) -> bytes:
        try:
            return self.control.recv(8192)
        except ConnectionResetError:
            return b""

    def _read(self) -> bool:
        data = os.read(self._output, 1 << 16)
        self._printed += data
        if len(self._printed) > _MOST_OUTPUT:
            self._printed[_MOST_OUTPUT // 4 : -_MOST_OUTPUT // 4] = b"\n[...]\n"
        return bool(data)
