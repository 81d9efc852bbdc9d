"""Runs a plan's commands with a recipe's flags."""

import errno
import math
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from burnish.config import Subject
from burnish.errors import BurnishError, tail
from burnish.files import CACHE
from burnish.process.launcher import FOLDER, Reason
from burnish.process.shell import Finished, Shell
from burnish.subjects.sources import program_name
from burnish.toolchain import pgo
from burnish.toolchain.compiler import Compiler
from burnish.toolchain.elf import loaded_image
from burnish.toolchain.flags import followed_by, is_level, level_of
from burnish.toolchain.objects import ObjectCache
from burnish.toolchain.plan import Plan, Step
from burnish.toolchain.recipe import Build, Failed, OutOfTime, Recipe

_COMPILER_CRASH = re.compile(
    r"internal compiler error|PLEASE submit a bug report|signal terminated"
)


@dataclass
class Tools:
    """Runs compilers and linkers, a limited number at once, until a deadline."""

    shell: Shell
    threads: int = 1
    #: The `time.monotonic()` at which building is given up.
    deadline: float = math.inf

    def __post_init__(self) -> None:
        self.slots = threading.Semaphore(self.threads)
        self.objects = ObjectCache(CACHE.resolve() / "objects", self.shell)

    def run(self, argv: Sequence[str], cwd: str, seconds: float, folder: Path) -> Finished:
        with self.slots:
            left = self.deadline - time.monotonic()
            if left <= 0:
                raise OutOfTime
            finished = self.shell.run(argv, cwd, min(left, seconds), folder=folder)
        if finished.outcome.reason is Reason.TIMEOUT and left < seconds:
            raise OutOfTime
        return finished


class ProfileMisfit(Exception):
    """A profile that was recorded with other flags does not fit this build."""


@dataclass
class Replay:
    """One pass over a plan's steps, with their outputs sent to a folder of its own."""

    subject: Subject
    plan: Plan
    tools: Tools
    compiler: Compiler
    recipe: Recipe
    link_extra: Sequence[str]
    profile: Path | None = None
    must_fit: bool = False

    def __post_init__(self) -> None:
        self.flags = list(self.recipe.flags)
        if self.profile:
            folder = self.profile if self.compiler.family == "clang" else None
            self.flags += pgo.use_flags(self.compiler, folder)
        self.made: dict[str, str] = {}
        self.cpu_s: list[float] = []

    def into(self, folder: Path) -> Build:
        with tempfile.TemporaryDirectory(dir=self.tools.shell.folder) as scratch:
            self.scratch = Path(scratch)
            for name in ["bin", "lib"]:
                (self.scratch / name).mkdir()
                (folder / name).mkdir(parents=True, exist_ok=True)
            if self.profile:
                for counts in self.profile.rglob("*.gcda"):
                    (self.scratch / counts.name).symlink_to(counts)
            with ThreadPoolExecutor(self.tools.threads) as pool:
                list(pool.map(self._compile, range(len(self.plan.compiles)), self.plan.compiles))
            for index, step in enumerate(self.plan.steps):
                if step.kind != "compile":
                    self._combine(index, step)
            # Flags such as -gsplit-dwarf leave other files beside these.
            for step in self.plan.steps:
                if step.kind in ("library", "program"):
                    made = Path(self.made[step.output])
                    shutil.copy2(made, folder / made.parent.name)
        code, size = loaded_image(sorted(folder.glob("*/*")))
        return Build(folder=str(folder), digest=code, size_bytes=size, compile_s=sum(self.cpu_s))

    def _compile(self, index: int, step: Step) -> None:
        if self.recipe.only is not None and step.source not in self.recipe.only:
            with self.tools.slots:
                kept = self.tools.objects.get(self.plan.compiler, step, self.subject.build_timeout)
            self.made[step.output] = str(kept)
            return
        keeps_level = level_of(step.args) != self.plan.level
        flags = [flag for flag in self.flags if not (keeps_level and is_level(flag))]
        # -w would hide the warning that a shared profile does not fit.
        args = [arg for arg in step.args if arg != "-w" or not self.must_fit]
        # GCC hashes the object's path into its profile, so every candidate uses the same path.
        self._drive(step, [*followed_by(args, flags), "-c"], f"{FOLDER}/{index}.o")
        self.made[step.output] = str(self.scratch / f"{index}.o")

    def _combine(self, index: int, step: Step) -> None:
        args = [self.made.get(arg, arg) for arg in step.args]
        if step.kind == "archive":
            output = self.scratch / f"{index}.a"
            archiver = self.compiler.archiver(self.tools.shell)
            self._run(step, [archiver, "qcs", str(output), *args])
        else:
            # DT_RUNPATH yields to LD_LIBRARY_PATH, by which the candidate's libraries are found.
            has_libraries = any(each.kind == "library" for each in self.plan.steps)
            extra = [
                "-Wl,--enable-new-dtags",
                f"-Wl,-rpath-link,{self.scratch}/lib",
            ] * has_libraries
            if step.kind == "library":
                output = self.scratch / "lib" / step.soname
                extra.append(f"-Wl,-soname,{step.soname}")
            else:
                output = self.scratch / "bin" / program_name(self.subject)
                extra += self.link_extra
            self._drive(step, [*followed_by(args, self.flags), *extra], str(output))
        self.made[step.output] = str(output)

    def _drive(self, step: Step, args: list[str], output: str) -> None:
        quiet = ["-Qunused-arguments"] * (self.compiler.family == "clang")
        argv = [*self.compiler.driver(step.language), *args, *quiet, "-o", output]
        self._run(step, argv)

    def _run(self, step: Step, argv: list[str]) -> None:
        finished = self.tools.run(argv, step.cwd, self.subject.build_timeout, self.scratch)
        outcome, text = finished.outcome, finished.text
        if self.must_fit and pgo.MISFIT.search(text):
            raise ProfileMisfit
        self.cpu_s.append(outcome.cpu_s)
        if outcome.succeeded:
            return
        if os.strerror(errno.ENOSPC) in text or outcome.reason is Reason.NOT_STARTED:
            # The machine's fault must not be recorded as the candidate's.
            raise BurnishError(f"{self.compiler.name} {outcome.describe()}\n{tail(text)}")
        if outcome.reason is Reason.TIMEOUT:
            raise Failed("compiler hung", f"it {outcome.describe()}")
        crashed = outcome.reason is Reason.CRASHED or _COMPILER_CRASH.search(text)
        raise Failed("compiler crashed" if crashed else "compile error", tail(text))
