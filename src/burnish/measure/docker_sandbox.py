"""The sandbox that runs candidates in containers. Timing is inside, so their start is never in it."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from burnish.config import Subject
from burnish.config.sandbox import Docker
from burnish.files import scratch
from burnish.measure import monitor
from burnish.measure.bench import cases_of
from burnish.measure.sandbox import Sandbox
from burnish.process.containers import Engine
from burnish.process.launcher import Launcher, clean_environment, local_launcher
from burnish.process.machine import usable_cores
from burnish.toolchain.recipe import Build

#: Room for the launcher, so that it, not the kernel, stops a candidate at the memory limit.
_MEMORY_MARGIN = 256 << 20
_SHARED = ""


class DockerSandbox(Sandbox):
    watched = list(monitor.CONTAINER)

    def __init__(
        self,
        folder: Path,
        host: Launcher,
        engine: Engine,
        image: str,
        settings: Docker,
        memory: float,
    ) -> None:
        super().__init__(folder, host)
        self.engine, self.image, self.settings, self.memory = engine, image, settings, int(memory)
        self._environment = engine.environment_of(image) | {"LC_ALL": "C", "TZ": "UTC"}
        self._names: dict[str, str] = {}
        self._running: dict[str, tuple[ExitStack, Launcher]] = {}

    def environment(self) -> dict[str, str]:
        return self._environment if self.settings.is_named else clean_environment()

    def introduce(self, candidate: str, name: str) -> None:
        self._names[candidate] = name

    def launcher_for(self, candidate: str) -> Launcher:
        tenant = candidate if self.settings.fresh else _SHARED
        if tenant not in self._running:
            stack = ExitStack()
            started = self.engine.launcher(
                self.image,
                self.folder,
                self._names.get(tenant),
                nano_cpus=int((self.settings.cpus or usable_cores()) * 1e9),
                mem_limit=self.memory + _MEMORY_MARGIN,
                memswap_limit=self.memory + _MEMORY_MARGIN,
                pids_limit=self.settings.processes,
            )
            self._running[tenant] = stack, stack.enter_context(started)
        return self._running[tenant][1]

    def release(self, candidate: str) -> None:
        if candidate in self._running:
            self._running.pop(candidate)[0].close()

    def close(self) -> None:
        for tenant in list(self._running):
            self.release(tenant)


def runtime_files(subjects: Sequence[Subject], builds: Sequence[Build]) -> set[Path]:
    """The programs that the workloads start, and the libraries that they and the builds load."""
    words = {"/bin/sh"}
    for case in cases_of(subjects) + cases_of(subjects, held_out=True):
        argv = case.workload.command.argv
        words |= set(re.split(r"[\s|&;()]+", argv[2])) if argv[0] == "/bin/sh" else {argv[0]}
    tools = {Path(path) for path in map(shutil.which, words) if path and path.startswith("/")}
    built = [file for build in builds for file in Path(build.folder).glob("*/*")]
    listing = subprocess.run(["ldd", *tools, *built], capture_output=True, text=True).stdout
    libraries = {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}
    # Another level may call these where the baseline had the call inlined or folded away.
    siblings = {
        lib.with_name(name)
        for lib in libraries
        for name in ["libm.so.6", "libmvec.so.1", "libgcc_s.so.1"]
    }
    return tools | libraries | {path for path in siblings if path.exists()}


@contextmanager
def docker_sandbox(
    settings: Docker, subjects: Sequence[Subject], baseline: Sequence[Build]
) -> Iterator[Sandbox]:
    first = subjects[0]
    if not settings.is_named and first.compile_in:
        settings = settings.model_copy(update=first.compile_in.model_dump())
    with scratch() as folder, local_launcher() as host, Engine.connect() as engine:
        if settings.is_named:
            image = engine.image_id(settings, first.path())
        else:
            image = engine.image_of(runtime_files(subjects, baseline))
        memory = max(subject.memory_limit for subject in subjects)
        sandbox = DockerSandbox(folder, host, engine, image, settings, memory)
        try:
            yield sandbox
        finally:
            sandbox.close()
