"""Runs a recipe's stages, and keeps the builds and profiles that come of them."""

import errno
import math
import os
import re
import shutil
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from burnish.config import Subject
from burnish.errors import BurnishError, tail
from burnish.files import remove, replacing
from burnish.process.launcher import Reason
from burnish.process.shell import Finished, Shell
from burnish.toolchain import pgo
from burnish.toolchain.compiler import Compiler, identify
from burnish.toolchain.elf import loaded_image
from burnish.toolchain.flags.policy import policy_for
from burnish.toolchain.placing import Placing
from burnish.toolchain.plan import Plan
from burnish.toolchain.recipe import BASELINE, Build, Failed, OutOfTime, Placement, Recipe
from burnish.toolchain.stages import SUPPORT, Building, Training, stages_of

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
        # A container, or a project shown at its own path, might not see the package's own folder.
        self.support = shutil.copytree(SUPPORT, self.shell.folder / "support", dirs_exist_ok=True)

    def run(self, argv: Sequence[str], cwd: str, seconds: float, **options: Any) -> Finished:
        with self.slots:
            left = self.deadline - time.monotonic()
            if left <= 0:
                raise OutOfTime
            finished = self.shell.run(argv, cwd, min(left, seconds), **options)
        if finished.outcome.reason is Reason.TIMEOUT and left < seconds:
            raise OutOfTime
        return finished


class ProfileMisfit(Exception):
    """A profile that was recorded with other flags does not fit this build."""


@dataclass
class BuildJob:
    """One building stage, as it is being run."""

    recipe: Recipe
    compiler: Compiler
    variables: dict[str, str]
    scratch: Path
    #: Whether its profile is borrowed, and so must be shown to fit.
    must_fit: bool = False
    #: The seconds after which a compile or a link is not worth waiting for.
    patience_s: float = math.inf
    cpu_s: float = 0

    def accept(self, finished: Finished) -> None:
        """Raises unless the tool succeeded. `Failed` blames the candidate; other errors do not."""
        outcome, text = finished.outcome, finished.text
        if self.must_fit and pgo.MISFIT.search(text):
            raise ProfileMisfit
        self.cpu_s += outcome.cpu_s
        if outcome.succeeded:
            return
        if os.strerror(errno.ENOSPC) in text or outcome.reason is Reason.NOT_STARTED:
            raise BurnishError(f"{self.compiler.name} {outcome.describe()}\n{tail(text)}")
        if outcome.reason is Reason.TIMEOUT:
            reason = "slow to compile" if outcome.wall_s >= self.patience_s else "compiler hung"
            raise Failed(reason, f"it {outcome.describe()}")
        crashed = outcome.reason is Reason.CRASHED or _COMPILER_CRASH.search(text)
        detail = f"it {outcome.describe()}" if outcome.stopped else tail(text)
        raise Failed("compiler crashed" if crashed else "compile error", detail)

    def leave_out_debug_information(self) -> None:
        self.variables["BURNISH_FLAGS"] += " -g0" * (self.recipe != BASELINE)

    def heard(self, args: Sequence[str]) -> list[str]:
        """Without a `-w`, if that would hide the warning that the profile does not fit."""
        return [arg for arg in args if arg != "-w" or not self.must_fit]


@dataclass
class Builder(ABC):
    """Safe to call from several threads. Each kind of subject has its own way to `make`."""

    subject: Subject
    plan: Plan
    tools: Tools
    store: Path
    #: Runs the workloads on an instrumented build, and leaves what it recorded in the folder.
    train: Callable[[Build, Path], None] | None = None
    #: Raises if the user's files are no longer those that `store` is for.
    require_unedited: Callable[[], None] = lambda: None
    #: Given the baseline and a candidate, raises `Failed` if the candidate may not be used.
    vet: Callable[[Build, Build], None] | None = None
    #: Whether recipes that differ only in late passes are built from one profile.
    shares_profiles: bool = True
    #: Whether the baseline must be built just as candidates are, so that their compile times compare.
    times_compiles: bool = False
    #: Whether candidates go without debug information, which takes time and changes no code.
    skips_debug_information: bool = False
    #: How many more times a candidate is linked, with its code moved.
    moves: int = 0
    #: For each job that starts from now on.
    patience_s: float = math.inf

    def __post_init__(self) -> None:
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._compilers: dict[tuple[str, ...] | None, Compiler] = {None: self.plan.compiler}

    @abstractmethod
    def make(self, job: BuildJob, folder: Path) -> Placement | None:
        """Leaves the program in `folder`/bin, and what it loads in `folder`/lib."""

    @abstractmethod
    def linked_files(self) -> list[str]:
        """The program, and the libraries and programs that are built for it."""

    @abstractmethod
    def ready_made_files(self) -> list[Path]:
        """The archives and objects in the link that no flag can reach, assembly included."""

    def objects_by_source(self) -> dict[Path, str]:
        """The baseline's objects, if it is worth rebuilding only some of them."""
        return {}

    def typical_s(self, only: tuple[str, ...] | None) -> float:
        """About the CPU time of a candidate that changes these sources."""
        return self.build(BASELINE).compile_s

    def stages(self, recipe: Recipe) -> list[Building | Training]:
        return stages_of(recipe, self.compiler_of(recipe), self.plan)

    def compiler_of(self, recipe: Recipe) -> Compiler:
        if recipe.compiler not in self._compilers:
            self._compilers[recipe.compiler] = identify(recipe.compiler or (), self.tools.shell)
        return self._compilers[recipe.compiler]

    def lookup(self, recipe: Recipe) -> Build | None:
        record = self.store / recipe.key / "build.json"
        return Build.load(record).but(folder=str(record.parent)) if record.exists() else None

    def build(self, recipe: Recipe) -> Build:
        """A failure is in the result. The baseline's is not kept, since the user will mend its cause."""
        folder = self.store / recipe.key
        with self._locks[recipe.key]:
            known = self.lookup(recipe)
            if known and (known.failure or (folder / "bin").exists()):
                return known
            with replacing(folder) as partial:
                try:
                    build = self._vetted(recipe, partial)
                except Failed as failed:
                    remove(partial)
                    build = Build(folder="", failure=failed.failure)
                self.require_unedited()
                build = build.but(folder=str(folder))
                partial.mkdir(exist_ok=True)
                if recipe != BASELINE or not build.failure:
                    build.save(partial / "build.json")
            return build

    def shared_profile(self, recipe: Recipe) -> Path:
        """Most flags act after the profiling pass, so candidates that differ only in those share one."""
        policy = policy_for(self.compiler_of(recipe).family)
        return self._profile(
            recipe.but(flags=tuple(policy.shaping_the_profile(recipe.flags)), libs=())
        )

    def _vetted(self, recipe: Recipe, folder: Path) -> Build:
        build = self._last_stage(recipe, folder)
        if self.vet and recipe != BASELINE:
            self.vet(self.build(BASELINE).require("building the baseline"), build)
        return build

    def _last_stage(self, recipe: Recipe, folder: Path) -> Build:
        last = self.stages(recipe)[-1]
        assert isinstance(last, Building)
        if recipe.pgo and self.shares_profiles:
            with suppress(ProfileMisfit):
                return self.run_stage(last, folder, self.shared_profile(recipe), must_fit=True)
        return self.run_stage(last, folder, self._profile(recipe) if recipe.pgo else None)

    def _profile(self, recipe: Recipe) -> Path:
        recording, training, _ = self.stages(recipe)
        assert self.train and isinstance(recording, Building) and isinstance(training, Training)
        profile, shell = self.store.resolve() / f"profile-{recipe.key}", self.tools.shell
        with self._locks[profile.name]:
            if not profile.exists():
                with (
                    tempfile.TemporaryDirectory(dir=shell.folder) as made,
                    replacing(profile) as partial,
                ):
                    self.train(self.run_stage(recording, Path(made)), partial)
                    if training.merge:
                        merged = shell.run(
                            ["sh", "-c", training.merge], partial, writable=[partial]
                        )
                        merged.require("llvm-profdata")
        return profile

    def run_stage(
        self, stage: Building, folder: Path, profile: Path | None = None, must_fit: bool = False
    ) -> Build:
        for name in ["bin", "lib"]:
            (folder / name).mkdir(parents=True, exist_ok=True)
        with self.job_for(stage, profile, must_fit) as job:
            is_timed = stage.recipe != BASELINE and not stage.records
            placing = Placing(Path(tempfile.mkdtemp(dir=job.scratch)), self.moves * is_timed)
            job.variables |= placing.variables(self.tools.support, self.linked_files())
            build = described(folder, self.make(job, folder))
            return placing.added_to(build).but(compile_s=job.cpu_s)

    @contextmanager
    def job_for(
        self, stage: Building, profile: Path | None = None, must_fit: bool = False
    ) -> Iterator[BuildJob]:
        with tempfile.TemporaryDirectory(dir=self.tools.shell.folder) as scratch:
            variables = stage.variables | {"BURNISH_PROFILE": pgo.NOWHERE}
            if profile:
                variables["BURNISH_PROFILE"] = shutil.copytree(profile, f"{scratch}/profile")
            if stage.records:  # The build may run what it has made, which then records too.
                variables |= pgo.recording_environment(scratch)
                variables["BURNISH_FLUSH"] = str(self.tools.support / "flush.c")
            compiler = self.compiler_of(stage.recipe)
            yield BuildJob(
                stage.recipe, compiler, variables, Path(scratch), must_fit, self.patience_s
            )


def described(folder: Path, placement: Placement | None = None) -> Build:
    build = Build(folder=str(folder), placement=placement)
    code, size = loaded_image(build.files)
    return build.but(digest=code, size_bytes=size)
