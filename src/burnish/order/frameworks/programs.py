"""The C programs in native/, compiled on first use."""

import os
from contextlib import suppress
from functools import cache

from burnish.order.frameworks.basics import quick_digest

_NATIVE = os.path.join(os.path.dirname(__file__), "native")
_GUARD = os.path.normpath(f"{_NATIVE}/../../../process")


def _sources() -> list[str]:
    guards = [f"{_GUARD}/{name}" for name in os.listdir(_GUARD) if name.startswith("guard")]
    return sorted([f"{_NATIVE}/{name}" for name in os.listdir(_NATIVE)] + guards)


def _libc() -> str | None:
    with suppress(OSError, ValueError):  # It is not glibc.
        return os.confstr("CS_GNU_LIBC_VERSION")
    return None


@cache
def _program(name: str, *flags: str) -> str:
    """A link that is named by the sources' times spares later runs the reading of them."""
    stamps = [(each.st_ino, each.st_ctime_ns) for each in map(os.stat, _sources())]
    key = quick_digest(stamps, flags, os.uname().machine, _libc())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    link = f"{home}/burnish/{name}-as-of-{key}"
    if os.path.isabs(link) and os.path.exists(link):
        return os.readlink(link)

    from pathlib import Path

    from burnish.files import digest, file_digest
    from burnish.process.native import compiled

    # `compiled` notices edits only to the file that it is given, not to those included.
    parts = f"-DPARTS={digest(list(map(file_digest, _sources())))}"
    program = str(compiled(Path(_NATIVE, f"{name}.c"), parts, *flags))
    if os.path.dirname(program) == os.path.dirname(link):
        with suppress(OSError):
            os.symlink(program, link)
    return program


def watcher() -> str:
    return _program("watcher")


def digester() -> str:
    return _program("digests")


def preload() -> str:
    flags = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,initfirst,-z,now", "-ldl"]
    return _program("preload", *flags)


def can_preload() -> bool:
    """LD_PRELOAD cannot name a file that has a space or a colon in its path."""
    return not {" ", ":"} & set(preload())


def output_of(command: list[str], given: bytes = b"") -> bytes:
    """Nothing if the tool fails, or is not installed."""
    with open(os.memfd_create("in"), "r+b") as source, open(os.memfd_create("out"), "rb") as sink:
        source.write(given)
        source.seek(0)
        streams = [
            (os.POSIX_SPAWN_DUP2, source.fileno(), 0),
            (os.POSIX_SPAWN_DUP2, sink.fileno(), 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        try:
            tool = os.posix_spawnp(command[0], command, os.environ, file_actions=streams)
            status = os.waitpid(tool, 0)[1]
        except (FileNotFoundError, ChildProcessError):
            return b""
        sink.seek(0)
        return b"" if status else sink.read()
