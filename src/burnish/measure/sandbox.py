"""Runs one build on one workload, in a scratch folder, and returns what it cost and printed."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from burnish.config import Subject
from burnish.errors import BurnishError, tail
from burnish.files import digest, remove, scratch
from burnish.measure import monitor
from burnish.measure.outputs import RunOutput, without_ignored_lines
from burnish.measure.self_timed import (
    SHORT_BENCHMARKS,
    Benchmarks,
    benchmarks_in,
    printed_numbers,
    uses_google_benchmark,
)
from burnish.measure.workfolder import WorkFolder
from burnish.process.launcher import (
    Command,
    Launcher,
    Outcome,
    Reason,
    clean_environment,
    local_launcher,
)
from burnish.subjects.copies import Copy, unlink_all
from burnish.subjects.workloads import PROGRAM_FOLDER, Invocation, Workload
from burnish.toolchain.recipe import Build

_LEAST_FREE_BYTES = 1 << 20


@dataclass(frozen=True)
class WorkloadRun:
    outcome: Outcome
    output: RunOutput
    stderr: str
    #: What the subject's `check` or `filter` had against it.
    complaint: str | None = None
    printed: dict[str, float] = field(default_factory=dict)
    benchmarks: Benchmarks | None = None
    usage: list[monitor.Usage] | None = None


class Sandbox:
    """The local sandbox. Another kind overrides where the launcher runs and what it watches."""

    watched = list(monitor.PROCESS)

    def __init__(self, folder: Path, host: Launcher) -> None:
        if os.statvfs(folder).f_flag & os.ST_NOEXEC:
            raise BurnishError(f"{folder.parent} is mounted noexec; set TMPDIR to another folder")
        self.folder, self.host = folder, host
        #: Sandboxes that run side by side must each have another number, for a project's copy.
        self.lane: int | None = None
        self._installed: dict[str, Path] = {}
        self._shortening: dict[str, dict[str, str]] = {}
        self._work_folders: dict[Hashable, WorkFolder] = {}
        self._neighbours: dict[str, tuple[Copy, list[Path]]] = {}

    def launch(self, candidate: str, command: Command, tree: Copy | None = None) -> Outcome:
        return self.host.run(command)

    def introduce(self, candidate: str, name: str) -> None:
        """Give the candidate a name that people will see."""

    def release(self, candidate: str) -> None:
        """The candidate will not run again."""

    def environment(self) -> dict[str, str]:
        return clean_environment()

    def reinstall(self) -> None:
        """Have every build copied afresh.

        Two copies of one binary can differ by a percent or two, by where their pages lie in memory.
        New copies turn that bias into noise, which an interval accounts for.
        """
        remove(self.folder / "builds")
        self._installed.clear()

    def run(
        self,
        candidate: str,
        build: Build,
        subject: Subject,
        workload: Workload,
        seconds: float,
        monitored: bool = False,
        env: Mapping[str, str] | None = None,
        **logs: Any,
    ) -> WorkloadRun:
        """`logs` are further files for the launcher to write, as in `Command`."""
        if build.placement and self.lane is not None:
            build = build.but(placement=build.placement.in_lane(self.lane))
        work, tree = self._work_folder(workload), build.placement.tree if build.placement else None
        if workload.line not in self._shortening:
            self._shortening[workload.line] = (
                SHORT_BENCHMARKS if uses_google_benchmark(build) else {}
            )
        variables = {
            **self.environment(),
            **self._shortening[workload.line],
            "HOME": str(work.path),
            **workload.env,
            **(env or {}),
        }
        paths = [
            *_library_folders(build),
            str(self.folder / "lib"),
            variables.get("LD_LIBRARY_PATH"),
        ]
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
        samples = self._fresh("samples") if monitored else None
        command = Command(
            workload.command.argv,
            work.path,
            seconds,
            variables,
            workload.command.stdin,
            self._fresh("stdout"),
            self._fresh("stderr"),
            int(subject.memory_limit),
            int(subject.output_limit),
            watch=self.watched if monitored else (),
            samples=samples,
            writable=[self.folder, *subject.writable_paths],
            shown=tree.shown if tree else {},
            **logs,
        )
        with self._entered(tree):
            self._select(build)
            try:
                outcome = self.launch(candidate, command, tree)
            finally:
                self._require_space()
            if outcome.reason is Reason.EXITED:
                run = self._judged(outcome, subject, workload, command, work)
            else:
                run = WorkloadRun(
                    outcome, RunOutput(outcome.status, {}), _end_of(self.folder / "stderr")
                )
        work.restore()
        run = (
            replace(run, output=run.output.without_path(tree.seen(""), tree.anchor))
            if tree
            else run
        )
        return replace(run, usage=monitor.parse_usage(samples.read_bytes())) if samples else run

    @contextmanager
    def _entered(self, tree: Copy | None) -> Iterator[None]:
        """Its links to the project's neighbours may be hundreds, so they stay from run to run."""
        with tree.taken() if tree else nullcontext():
            if tree:
                _, links = self._neighbours.setdefault(tree.folder, (tree, []))
                if not (links and links[-1].is_symlink()):  # Another job has had its turn.
                    links += tree.link_neighbours()
            yield

    def close(self) -> None:
        for tree, links in self._neighbours.values():
            with tree.taken() if links else nullcontext():
                unlink_all(links)

    def _require_space(self) -> None:
        """A full disk cuts the output short, or ends the launcher. Neither is the candidate's fault."""
        if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            raise BurnishError(
                f"{self.folder}: {os.strerror(errno.ENOSPC)}; free some, or set TMPDIR"
            )

    def _judged(
        self,
        outcome: Outcome,
        subject: Subject,
        workload: Workload,
        command: Command,
        work: WorkFolder,
    ) -> WorkloadRun:
        stdout, stderr = (self.folder / "stdout").read_bytes(), _end_of(self.folder / "stderr")
        pattern = subject.prints.pattern if subject.prints else None
        printed = (
            printed_numbers(stdout, pattern) or printed_numbers(stderr.encode(), pattern)
            if pattern
            else {}
        )
        benchmarks = None if pattern else benchmarks_in(stdout)
        stdout = benchmarks.rest if benchmarks else stdout
        if workload.check:
            verdict, said = self._on_host(workload.check, subject, command)
            complaint = (
                None if verdict.succeeded else f"the check {verdict.describe()}\n{said}".strip()
            )
            return WorkloadRun(
                outcome, RunOutput(outcome.status, {}), stderr, complaint, printed, benchmarks
            )
        streams = {
            f"the file {name}": _contents(work.path / name)
            for name in work.written()
            if (work.path / name).is_file() and _is_compared(name, workload.outputs)
        }
        complaint = None
        if workload.filter:
            verdict, said = self._on_host(workload.filter, subject, command)
            stdout = (self.folder / "filtered").read_bytes()
            if verdict.reason is not Reason.EXITED or verdict.status > 1:  # grep's 1 is no fault.
                complaint = f"the filter {verdict.describe()}\n{said}".strip()
        streams = {"stdout": without_ignored_lines(stdout, subject), **streams}
        if not (any(streams.values()) or benchmarks):  # Google Benchmark writes the date there.
            streams["stderr"] = without_ignored_lines(
                (self.folder / "stderr").read_bytes(), subject
            )
        return WorkloadRun(
            outcome, RunOutput(outcome.status, streams), stderr, complaint, printed, benchmarks
        )

    def _on_host(self, tool: Invocation, subject: Subject, run: Command) -> tuple[Outcome, str]:
        filtered, said = self._fresh("filtered"), self._fresh("said")
        stdin = tool.stdin or self.folder / "stdout"
        command = Command(
            tool.argv,
            run.cwd,
            subject.timeout,
            os.environ,
            stdin,
            filtered,
            said,
            writable=run.writable,
            shown=run.shown,
        )
        return self.host.run(command), tail(_end_of(said))

    def _fresh(self, name: str) -> Path:
        """A new file is cheaper to write than a truncated one, which ext4 flushes on close."""
        path = self.folder / name
        path.unlink(missing_ok=True)
        return path

    def _select(self, build: Build) -> None:
        """Points `program` and `lib`, beside the work folders, at this build."""
        if build.folder not in self._installed:
            copy = self.folder / "builds" / uuid.uuid4().hex
            for name in ["bin", "lib"]:
                shutil.copytree(Path(build.folder, name), copy / name)
            for path in [copy.parent, copy, *copy.rglob("*")]:
                path.chmod(0o755)  # Whatever the umask, a container's user must be able to run it.
            # A link this short is kept in its inode, and is much cheaper to make for every run.
            self._installed[build.folder] = copy.relative_to(self.folder)
        installed, placement = self._installed[build.folder], build.placement
        self._fresh("lib").symlink_to(installed / "lib")
        self._fresh(Path(PROGRAM_FOLDER).name).symlink_to(
            placement.tree.root if placement else installed / "bin"
        )
        for kept, name in placement.files.items() if placement else []:
            assert placement
            placement.tree.on_disk(name).unlink(missing_ok=True)
            shutil.copy(self.folder / installed / kept, placement.tree.on_disk(name))

    def _work_folder(self, workload: Workload) -> WorkFolder:
        key = workload.line, frozenset(workload.files.items()), frozenset(workload.targets)
        if key not in self._work_folders:
            path = self.folder / f"work-{digest(workload.line, workload.files, workload.targets)}"
            self._work_folders[key] = WorkFolder(path, workload)
        return self._work_folders[key]


def _library_folders(build: Build) -> list[str]:
    """Without them a program that has no rpath would load the system's copy of its library."""
    if not (placement := build.placement):
        return []
    libraries = (name for name in placement.files.values() if ".so" in Path(name).name)
    return list(dict.fromkeys(str((placement.tree.root / name).parent) for name in libraries))


def _is_compared(name: str, outputs: list[str] | None) -> bool:
    return outputs is None or any(
        name == each or fnmatchcase(name, each) or name.startswith(f"{each}/") for each in outputs
    )


def _contents(written: Path) -> bytes:
    """An `open` that lacks its third argument leaves a file with any mode at all."""
    if not written.is_symlink():
        written.chmod(written.stat().st_mode | stat.S_IRUSR)
    return written.read_bytes()


def _end_of(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
        return file.read().decode(errors="replace")
    return ""


@contextmanager
def local_sandbox() -> Iterator[Sandbox]:
    with scratch() as folder, local_launcher() as host, closing(Sandbox(folder, host)) as sandbox:
        yield sandbox
