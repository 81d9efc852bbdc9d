"""Calls Snakemake, and follows its progress."""

import ctypes
import getpass
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import NoReturn

import burnish
from burnish.errors import ERROR_PREFIX, BurnishError, tail
from burnish.files import replacing
from burnish.jobs import NOTE_PREFIX

_PACKAGE = Path(burnish.__file__).parent
#: A wheel carries the workflow inside the package; a checkout has it at the top.
ROOT = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]

_SNAKEFILE = """\
# Burnish wrote this so that plain `snakemake --cores N` works here.
from burnish.cli.workflow import ROOT


include: ROOT / "Snakefile"


rule everything:
    default_target: True
    input:
        rules.all.input,
"""

_PR_SET_PDEATHSIG = 1
_SECONDS_TO_STOP = 5


@dataclass
class Job:
    rule: str
    number: str = ""
    wildcards: dict[str, str] = field(default_factory=dict)
    began: float = 0
    ended: float | None = None

    @property
    def experiment(self) -> str:
        return self.wildcards.get("name") or self.wildcards.get("run", "").partition("/")[0]


@dataclass
class Output:
    """What Snakemake has said so far."""

    lines: list[str] = field(default_factory=list)
    #: What jobs have had to tell the user.
    notes: list[str] = field(default_factory=list)
    #: In the order in which they began.
    jobs: list[Job] = field(default_factory=list)
    done: int = 0
    total: int = 0

    def __post_init__(self) -> None:
        self._announced = Job("")

    def add(self, line: str) -> None:
        self.lines.append(line := line.rstrip("\n"))
        if line.startswith(NOTE_PREFIX):
            self.notes.append(line.removeprefix(NOTE_PREFIX))
        elif match := re.match(r"(?:local)?(?:rule|checkpoint) (\w+):", line):
            self._announced = Job(match[1], began=time.time())
        elif match := re.match(r" +jobid: (\d+)", line):
            self._announced.number = match[1]
        elif re.match(r" +wildcards: ", line):
            self._announced.wildcards = dict(re.findall(r"(\w+)=([^,]*)", line))
        elif re.match(r" +resources: ", line):  # The last line of an announcement.
            self.jobs.append(self._announced)
            self._announced = Job("")
        elif match := re.match(r"Finished jobid: (\d+)", line):
            for job in self.jobs:
                if job.number == match[1]:
                    job.ended = time.time()
        elif match := re.match(r"(\d+) of \d+ steps", line):
            self.done = int(match[1])
        elif match := re.match(r"total +(\d+)$", line):
            self.total = int(match[1])


def _command(work_folder: Path, arguments: Sequence[str]) -> list[str]:
    # A bare `slurm` names the profile that Burnish ships, unless the user has one of that name here.
    words = [
        str(ROOT / "profiles" / word) if before == "--profile" and _is_shipped(word) else word
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]
    snakefile = ["--snakefile", str(ROOT / "Snakefile"), "--directory", str(work_folder)]
    return [sys.executable, "-m", "snakemake", *snakefile, *words]


def leave_snakefile(work_folder: Path) -> None:
    """So that plain `snakemake` works there, unless the folder has a workflow already."""
    if not any(
        os.path.lexists(work_folder / name) for name in ["Snakefile", "snakefile", "workflow"]
    ):
        with replacing(work_folder / "workflow") as folder:
            shutil.copytree(ROOT / "profiles/default", folder / "profiles/default")
            (folder / "Snakefile").write_text(_SNAKEFILE)


def _is_shipped(profile: str) -> bool:
    return not Path(profile).exists() and (ROOT / "profiles" / profile).is_dir()


def _environment() -> dict[str, str]:
    """Snakemake fails without a user's name, and under `docker run --user 1234` there is none."""
    try:
        return {"LOGNAME": getpass.getuser(), **os.environ}
    except (KeyError, OSError):
        return {**os.environ, "LOGNAME": str(os.getuid())}


def become_snakemake(work_folder: Path, arguments: Sequence[str]) -> NoReturn:
    leave_snakefile(work_folder)
    os.execve(sys.executable, _command(work_folder, arguments), _environment())


def run_snakemake(
    work_folder: Path, arguments: Sequence[str], watch: Callable[[Output], None]
) -> Output:
    """`watch` is called several times a second. Errors come without Snakemake's own account of them."""
    leave_snakefile(work_folder)
    output, prctl = Output(), ctypes.CDLL(None).prctl
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(
        _command(work_folder, arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        cwd=work_folder,
        env=_environment(),
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # It must not outlive us.
    ) as process:
        reader = Thread(target=lambda: list(map(output.add, process.stdout or [])), daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                watch(output)
                reader.join(0.25)
            watch(output)
        except (KeyboardInterrupt, OSError):  # The progress may have nowhere to go any more.
            _stop(process)
            raise
    if process.returncode:
        own = [
            line.removeprefix(ERROR_PREFIX)
            for line in output.lines
            if line.startswith(ERROR_PREFIX)
        ]
        everything = "\n".join(output.lines)
        raise BurnishError(
            "\n".join(dict.fromkeys(own)) or f"Snakemake failed:\n{tail(everything, 60)}"
        )
    return output


def _stop(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError, subprocess.TimeoutExpired, KeyboardInterrupt):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(_SECONDS_TO_STOP)
    process.kill()
