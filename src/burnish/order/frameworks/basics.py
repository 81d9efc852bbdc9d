"""What pathlib and `burnish.files` would give, were they not slow to import."""

import os
import stat
from _blake2 import blake2b  # hashlib has the same, but first loads OpenSSL.


def quick_digest(*parts: object) -> str:
    """A short name for strings and numbers, and for lists, tuples and dicts of them."""
    return blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def contents(path: str) -> bytes:
    """Nothing, if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def store(path: str, data: bytes) -> None:
    """Whole or not at all. Only for the state folder, which one run at a time has to itself."""
    with open(f"{path}.partial", "wb") as file:
        file.write(data)
    os.replace(file.name, path)


def identity(path: str) -> tuple[int, int] | None:
    """Changes when a file is written or replaced, and when a folder is replaced."""
    try:
        return identity_of(os.stat(path))
    except OSError:
        return None


def identity_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(os.path.join(folder, ""))
