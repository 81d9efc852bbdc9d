"""Talks to launcher.c, which runs one command at a time under limits."""

import errno
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import IO

from burnish.errors import BurnishError
from burnish.files import StrPath
from burnish.process.native import compiled

SOURCE = Path(__file__).with_name("launcher.c")

#: The name by which a command reaches its `Command.folder`, wherever that is.
FOLDER = "/proc/self/fd/9"

_SETTINGS = ["cwd", "seconds", "stdin", "stdout", "stderr", "memory", "output", "folder", "samples"]


class Reason(StrEnum):
    """Why a run ended."""

    EXITED = "exited"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    OUTPUT = "output"
    NOT_STARTED = "not-started"


def clean_environment() -> dict[str, str]:
    """All that a measured program sees of the environment."""
    kept = {name: os.environ[name] for name in ["PATH", "LD_LIBRARY_PATH"] if name in os.environ}
    return {"PATH": os.defpath, **kept, "LC_ALL": "C", "TZ": "UTC"}


@dataclass(frozen=True)
class Command:
    """A process to start. A stream without a file is /dev/null; 0 bytes is no limit."""

    argv: Sequence[StrPath]
    cwd: StrPath
    seconds: float
    env: Mapping[str, str] = field(default_factory=clean_environment)
    stdin: StrPath | None = None
    stdout: StrPath | None = None
    stderr: StrPath | None = None
    memory: float = 0
    output: float = 0
    folder: StrPath | None = None
    #: Files to copy into `samples` while it runs; a relative name is under /proc/PID.
    watch: Sequence[str] = ()
    samples: StrPath | None = None

    def encode(self) -> bytes:
        fields = [f"{key}={value}" for key in _SETTINGS if (value := getattr(self, key))]
        fields += [f"arg={word}" for word in self.argv]
        fields += [f"env={name}={value}" for name, value in self.env.items()]
        fields += [f"watch={name}" for name in self.watch]
        if any("\0" in each for each in fields):
            raise BurnishError(f"a command cannot hold a NUL character: {self.argv!r}")
        return os.fsencode("\0".join([*fields, "", ""]))


@dataclass(frozen=True)
class Outcome:
    reason: Reason
    #: The exit code, minus the signal, or the errno of a command that did not start.
    status: int
    wall_s: float
    cpu_s: float
    memory_bytes: int

    @property
    def succeeded(self) -> bool:
        return self.reason is Reason.EXITED and self.status == 0

    def describe(self) -> str:
        match self.reason:
            case Reason.EXITED:
                return f"exited with status {self.status}"
            case Reason.CRASHED:
                return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
            case Reason.TIMEOUT:
                return f"was still running after {self.wall_s:.1f} s"
            case Reason.NOT_STARTED:
                return f"could not be started: {os.strerror(self.status)}"
            case limit:
                return f"went over the {limit} limit"


@dataclass(frozen=True)
class Launcher:
    """The two pipes to a launcher, on this machine or in a container."""

    requests: IO[bytes]
    replies: IO[bytes]
    #: Called when the launcher is lost, to raise the deeper cause if it knows one.
    explain: Callable[[], object] = lambda: None

    def run(self, command: Command) -> Outcome:
        with suppress(BrokenPipeError):  # Then there is no reply either.
            self.requests.write(command.encode())
            self.requests.flush()
        reply = self.replies.readline().decode()
        if not reply:
            self.explain()
            raise BurnishError(f"the launcher, or its container, ended while {command.argv[0]} ran")
        reason, status, wall, cpu, peak = reply.split()
        return Outcome(Reason(reason), int(status), float(wall), float(cpu), int(peak))

    def close(self) -> None:
        with suppress(BrokenPipeError):  # A lost launcher has left a request unsent.
            self.requests.close()
        self.replies.close()


@contextmanager
def local_launcher() -> Iterator[Launcher]:
    # In a session of its own it survives whatever kills this job, and then kills its command.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [compiled(SOURCE)], stdin=pipe, stdout=pipe, start_new_session=True
    ) as process:
        assert process.stdin and process.stdout
        with closing(Launcher(process.stdin, process.stdout)) as launcher:
            yield launcher


def open_pipe(path: Path, mode: str) -> IO[bytes]:
    """Does not wait for the other end of the named pipe, which may never come."""
    descriptor = os.open(path, (os.O_RDONLY if mode == "rb" else os.O_WRONLY) | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return os.fdopen(descriptor, mode)


def open_once_read(pipe: Path, seconds: float) -> IO[bytes] | None:
    """The writing end of a named pipe, if a launcher opens the other in time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            return open_pipe(pipe, "wb")
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(0.002)
    return None
