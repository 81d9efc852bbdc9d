"""The sandbox that runs candidates in containers. Timing is inside, so their start is never in it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from burnish.config import Subject
from burnish.config.sandbox import Docker
from burnish.files import scratch
from burnish.measure import monitor
from burnish.measure.bench import cases_of
from burnish.measure.sandbox import Sandbox
from burnish.process.containers import TMP, Engine
from burnish.process.launcher import (
    ANYWHERE,
    Command,
    Launcher,
    Outcome,
    Reason,
    clean_environment,
    local_launcher,
)
from burnish.process.machine import usable_cores
from burnish.subjects.copies import Copy
from burnish.toolchain.recipe import Build

#: Room for the launcher, so that it, not the kernel, stops a candidate at the memory limit.
_MEMORY_MARGIN = 256 << 20
_SHARED = ""
#: Another level may call these where the baseline had the call inlined or folded away.
_SIBLINGS = ["libm.so.6", "libmvec.so.1", "libgcc_s.so.1"]
#: Without it the loader finds nothing in /usr/local/lib and the like.
_LOADER_CACHE = Path("/etc/ld.so.cache")


class DockerSandbox(Sandbox):
    def __init__(
        self,
        folder: Path,
        host: Launcher,
        engine: Engine,
        image: str,
        settings: Docker,
        memory: float,
        readable: Sequence[Path] = (),
    ) -> None:
        super().__init__(folder, host)
        self.engine, self.image, self.settings, self.readable = engine, image, settings, readable
        self._limits = _limits(settings, int(memory), engine.facts)
        # A rootless engine may have no cgroups, and the files would then be the whole machine's.
        if engine.facts.get("CgroupDriver") != "none":
            self.watched = list(monitor.CONTAINER)
        self._environment = engine.environment_of(image) | {"LC_ALL": "C", "TZ": "UTC"}
        self._names: dict[str, str] = {}
        self._running: dict[tuple[str, str], tuple[ExitStack, Launcher]] = {}
        self._soiled: set[tuple[str, str]] = set()

    def environment(self) -> dict[str, str]:
        return self._environment if self.settings.is_named else clean_environment()

    def introduce(self, candidate: str, name: str) -> None:
        self._names[candidate] = name

    def launch(self, candidate: str, command: Command, tree: Copy | None = None) -> Outcome:
        """A container's mounts are fixed when it starts, so each copy of a project needs its own."""
        tenant = candidate if self.settings.fresh else _SHARED, tree.folder if tree else ""
        if tenant in self._soiled:
            self._stop(tenant)
        if tenant not in self._running:
            readable = {path: path for path in self.readable}
            if tree:
                readable |= tree.shown or {tree.seen(""): tree.seen("")}
            stack, name = ExitStack(), self._names.get(tenant[0])
            started = self.engine.launcher(self.image, self.folder, name, readable, **self._limits)
            self._running[tenant] = stack, stack.enter_context(started)
        # The container confines it, and shows it the copy.
        outcome = self._running[tenant][1].run(replace(command, writable=[ANYWHERE], shown={}))
        if outcome.reason is not Reason.EXITED:
            # What it left in /tmp takes up the container's memory, and would count against the next.
            self._soiled.add(tenant)
        return outcome

    def _stop(self, tenant: tuple[str, str]) -> None:
        self._soiled.discard(tenant)
        self._running.pop(tenant)[0].close()

    def release(self, candidate: str) -> None:
        for tenant in [each for each in self._running if each[0] == candidate]:
            self._stop(tenant)

    def close(self) -> None:
        for candidate, _ in list(self._running):
            self.release(candidate)
        super().close()


def _limits(settings: Docker, memory: int, facts: Mapping[str, Any]) -> dict[str, Any]:
    """An engine refuses a CPU limit that it cannot enforce, so the default is only what it can."""
    cores = min(usable_cores(), facts["NCPU"]) if facts.get("CpuCfsQuota") else 0
    own_cores = os.sched_getaffinity(0)
    is_pinned = len(own_cores) == 1 and facts.get("CPUSet")
    return {
        **({"cpuset_cpus": str(min(own_cores))} if is_pinned else {}),
        "nano_cpus": int((settings.cpus or cores) * 1e9),
        "mem_limit": memory + _MEMORY_MARGIN,
        "memswap_limit": memory + _MEMORY_MARGIN,
        "pids_limit": settings.processes,
    }


def runtime_files(subjects: Sequence[Subject], builds: Sequence[Build]) -> set[Path]:
    """The programs that the workloads start, and the libraries that they and the builds load."""
    words = {"/bin/sh"}
    for case in cases_of(subjects) + cases_of(subjects, held_out=True):
        # Any word may be a program: in a shell line, or after `env`, `nice` or `timeout`.
        argv = case.workload.command.argv
        words |= {*argv, *re.split(r"""[\s|&;()<>`'"]+""", " ".join(argv))}
    found = (shutil.which(word, os.R_OK | os.X_OK) for word in words)
    tools = {Path(path) for path in found if path and path.startswith("/")}
    built = [file for build in builds for file in build.files]
    libraries = set[Path]()
    for search_path in {subject.env.get("LD_LIBRARY_PATH") for subject in subjects} or {None}:
        libraries |= _libraries([*tools, *built], search_path)
    extras = {_LOADER_CACHE, *(each.with_name(name) for each in libraries for name in _SIBLINGS)}
    return tools | libraries | {path for path in extras if path.exists()}


def _libraries(programs: Sequence[Path], search_path: str | None) -> set[Path]:
    environment = clean_environment() | ({"LD_LIBRARY_PATH": search_path} if search_path else {})
    listing = subprocess.run(["ldd", *programs], capture_output=True, env=environment).stdout
    found = re.findall(r"^\t(?:.* => )?(/.*) \(0x\w+\)$", os.fsdecode(listing), re.MULTILINE)
    return {Path(os.path.normpath(path)) for path in found}


@contextmanager
def docker_sandbox(
    settings: Docker, subjects: Sequence[Subject], baseline: Sequence[Build]
) -> Iterator[Sandbox]:
    first = subjects[0]
    if not settings.is_named and first.compile_in:
        settings = settings.model_copy(update=first.compile_in.model_dump())
    with scratch() as folder, local_launcher() as host, Engine.connect() as engine:
        if settings.is_named:
            image, hidden = engine.image_id(settings, first.path()), []
        else:
            files = runtime_files(subjects, baseline)
            image, hidden = engine.image_of(files), [f for f in files if f.is_relative_to(TMP)]
        memory = max(subject.memory_limit for subject in subjects)
        sandbox = DockerSandbox(folder, host, engine, image, settings, memory, hidden)
        try:
            yield sandbox
        finally:
            sandbox.close()
