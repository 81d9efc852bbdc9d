"""Compiles the package's own C files on first use."""

import os
import platform
import shutil
import subprocess
from functools import cache
from pathlib import Path

from burnish.errors import BurnishError, tail
from burnish.files import digest, file_digest, replacing


@cache
def compiled(source: Path, *flags: str) -> Path:
    """The program, or with `-c` or `-shared` the object, that `source` makes on this machine."""
    key = digest(file_digest(source), flags, platform.machine(), platform.libc_ver())
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = cache_home / "burnish" / f"{source.stem}-{key}{'.o' if '-c' in flags else ''}"
    if target.exists():
        return target
    compiler = next(filter(None, map(shutil.which, ["cc", "gcc", "clang"])), None)
    if not compiler:
        raise BurnishError("no C compiler (cc, gcc or clang) is on the PATH; install one")
    with replacing(target) as partial:
        command = [compiler, "-O2", str(source), *flags, "-o", str(partial)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise BurnishError(f"{compiler} cannot compile {source}:\n{tail(done.stderr)}")
    return target
