"""Measures candidates on a set of workloads, and checks every run against the baseline's."""

import copy
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

from pydantic import Field

from burnish.config import Subject
from burnish.errors import BurnishError, tail
from burnish.files import digest, remove
from burnish.measure.monitor import Usage
from burnish.measure.outputs import difference
from burnish.measure.sandbox import Sandbox, WorkloadRun
from burnish.process.launcher import Reason
from burnish.records import Record
from burnish.subjects.workloads import Workload, workload
from burnish.toolchain import pgo
from burnish.toolchain.kinds import kind_of
from burnish.toolchain.recipe import Build, Failed, Failure

_REASONS = {
    Reason.CRASHED: "crashed",
    Reason.TIMEOUT: "hung",
    Reason.MEMORY: "memory limit",
    Reason.OUTPUT: "output limit",
    Reason.NOT_STARTED: "did not start",
}
WRONG = "wrong output"

NOT_REPEATABLE = (
    "A candidate can only be checked against a program that repeats itself. If that line is the "
    "program's own measure of its speed, optimise it with 'prints' (--prints 'words (\\S+)'). If the "
    "difference is harmless, leave it out with 'ignore' (--ignore REGEX), 'filter' or 'outputs', or "
    "judge runs with 'check'."
)


class Program(Record):
    """One recipe's builds, one for each subject of a training set."""

    builds: list[Build]

    @property
    def digest(self) -> str:
        return digest([build.digest for build in self.builds])

    @property
    def failure(self) -> Failure | None:
        return next((build.failure for build in self.builds if build.failure), None)


@dataclass(frozen=True)
class Case:
    """A workload, and which of a program's builds it runs."""

    index: int
    subject: Subject
    workload: Workload


class Reading(Record):
    """What one run cost."""

    time: float
    cpu: float
    memory: float
    printed: float | None = None
    #: Each benchmark's seconds, or each printed number, by its name.
    parts: dict[str, float] = Field({}, exclude=True)


def cases_of(
    subjects: Sequence[Subject], held_out: bool = False, made: Mapping[Path, str] | None = None
) -> list[Case]:
    """`made` is what a project's build makes; by default, what it made when it was recorded."""
    return [
        Case(index, subject, workload(subject, line, its_own))
        for index, subject in enumerate(subjects)
        for its_own in [kind_of(subject).made() if made is None else made]
        for line in (subject.holdout if held_out else subject.run)
    ]


class Bench:
    """Opening one runs the baseline once, which warms up and gives the expected outputs."""

    def __init__(self, sandbox: Sandbox, cases: Sequence[Case], baseline: Program) -> None:
        self.sandbox, self.cases, self.baseline = sandbox, cases, baseline
        self.expected = [self._run(baseline, case, case.subject.timeout) for case in cases]
        for case, run in zip(cases, self.expected, strict=True):
            _require_sound(case, run)
        #: About how long one candidate takes on all workloads.
        self.seconds = sum(run.outcome.wall_s for run in self.expected)

    def moved_to(self, sandbox: Sandbox) -> "Bench":
        """It expects the same outputs there."""
        other = copy.copy(self)
        other.sandbox = sandbox
        return other

    @property
    def unchecked(self) -> list[str]:
        """The workloads of which there is nothing to compare but the exit status."""
        pairs = zip(self.cases, self.expected, strict=True)
        return [
            case.workload.line
            for case, run in pairs
            if not (case.workload.check or any(run.output.streams.values()))
        ]

    def statuses(self, index: int) -> list[tuple[Case, int]]:
        """One subject's workloads, each with the exit status that it should have."""
        pairs = zip(self.cases, self.expected, strict=True)
        return [(case, run.outcome.status) for case, run in pairs if case.index == index]

    def measure(self, program: Program, layout: int = 0) -> list[Reading]:
        """One run of each workload. Raises `Failed` if the candidate misbehaves."""
        placed = program.but(builds=[build.at(layout) for build in program.builds])
        return list(map(_reading, self._checked(placed, monitored=False)))

    def warm_up(self, program: Program) -> list[list[Usage]]:
        """An untimed run of each workload, so that watching its use of resources disturbs no timing."""
        return [run.usage or [] for run in self._checked(program, monitored=True)]

    def _run(
        self, program: Program, case: Case, seconds: float, monitored: bool = False
    ) -> WorkloadRun:
        build = program.builds[case.index]
        return self.sandbox.run(
            program.digest, build, case.subject, case.workload, seconds, monitored
        )

    def _checked(self, program: Program, monitored: bool) -> list[WorkloadRun]:
        is_baseline, runs = program.digest == self.baseline.digest, []
        for case, expected in zip(self.cases, self.expected, strict=True):
            patience = case.subject.timeout if is_baseline else 1 + 6 * expected.outcome.wall_s
            run = self._run(program, case, patience, monitored)
            if fault := _fault(case, expected, run):
                if is_baseline:
                    raise BurnishError(
                        f"the baseline disagrees with itself on {fault.detail}\n{NOT_REPEATABLE}"
                    )
                raise Failed(fault.reason, fault.detail)
            runs.append(run)
        return runs


def _parts(run: WorkloadRun) -> dict[str, float]:
    return run.benchmarks.wall_s if run.benchmarks else run.printed


def _reading(run: WorkloadRun) -> Reading:
    """A benchmark repeats itself until its time is up, so the time of its process says nothing."""
    outcome, benchmarks, printed = run.outcome, run.benchmarks, run.printed.values()
    return Reading(
        time=geometric_mean(benchmarks.wall_s.values()) if benchmarks else outcome.wall_s,
        cpu=geometric_mean(benchmarks.cpu_s.values()) if benchmarks else max(outcome.cpu_s, 1e-6),
        memory=outcome.memory_bytes,
        printed=geometric_mean(printed) if len(printed) > 1 else next(iter(printed), None),
        parts=_parts(run),
    )


def _fault(case: Case, expected: WorkloadRun, run: WorkloadRun) -> Failure | None:
    where = f"`{case.workload.line}`"
    if run.outcome.reason is not Reason.EXITED:
        return Failure(
            reason=_REASONS[run.outcome.reason], detail=f"{where}: it {run.outcome.describe()}"
        )
    if run.outcome.stopped:
        return Failure(reason="wrote outside", detail=f"{where}: it {run.outcome.describe()}")
    wrong = run.complaint or difference(expected.output, run.output, case.subject.tolerance)
    if not wrong and (differing := _parts(run).keys() ^ _parts(expected).keys()):
        name = min(differing)
        wrong = f"the number for '{name}' is {'new' if name in _parts(run) else 'missing'}"
    return Failure(reason=WRONG, detail=f"{where}: {wrong}") if wrong else None


def _require_sound(case: Case, run: WorkloadRun) -> None:
    """Tuning a program that prints its usage and quits would give a confident, useless answer."""
    subject, outcome = case.subject, run.outcome
    # Like grep and diff, a program may report its result in its status. Then it does not complain.
    looks_deliberate = outcome.status == 0 or (any(run.output.streams.values()) and not run.stderr)
    if outcome.reason is not Reason.EXITED:
        setting = {Reason.TIMEOUT: "timeout"}.get(outcome.reason, f"{outcome.reason}_limit")
        problem = outcome.describe() + (f"; raise '{setting}'" if hasattr(subject, setting) else "")
    elif outcome.stopped:
        problem = outcome.describe()
    elif not (looks_deliberate if subject.status is None else outcome.status == subject.status):
        problem = (
            f"{outcome.describe()}. If that is right, set 'status' (--status {outcome.status}). It "
            "runs in a scratch folder: files that the line does not name go in 'inputs' (--input)"
        )
    elif run.complaint:
        problem = f"was rejected: {run.complaint}"
    elif subject.prints and not run.printed:
        problem = f"printed no positive number that matches '{subject.prints.pattern}'"
    elif (
        subject.outputs and not subject.check and run.output.streams.keys() <= {"stdout", "stderr"}
    ):
        problem = f"wrote none of the files in 'outputs': {', '.join(subject.outputs)}"
    else:
        return
    raise BurnishError(
        f"the baseline, on `{case.workload.line}`, {problem}\n{tail(run.stderr)}".rstrip()
    )


def files_opened(sandbox: Sandbox, subject: Subject, build: Build) -> set[str]:
    """All that the workloads open or start. One that fails is explained, since it would open little."""
    log = sandbox.folder / "opened"
    for case in cases_of([subject]):
        _require_sound(
            case, sandbox.run("", build, subject, case.workload, subject.timeout, opened=log)
        )
    return set(os.fsdecode(log.read_bytes()).split("\0"))


def record_profile(
    sandbox: Sandbox, subject: Subject, seconds: float, build: Build, into: Path
) -> None:
    """Run an instrumented build on the workloads, never the held-out ones, and keep what it wrote."""
    counts = sandbox.folder / "counts"
    counts.mkdir()
    counts.chmod(0o777)
    for case in cases_of([subject]):
        env = pgo.recording_environment(counts)
        run = sandbox.run(
            build.digest,
            build,
            subject,
            replace(case.workload, command=case.workload.training),
            seconds,
            env=env,
        )
        if run.outcome.reason is not Reason.EXITED:
            raise Failed("training failed", f"`{case.workload.line}`: it {run.outcome.describe()}")
    if not any(counts.iterdir()):
        raise Failed(
            "training failed",
            "no profile was written; a program that is ended by SIGKILL cannot save one",
        )
    shutil.copytree(counts, into, dirs_exist_ok=True)
    remove(counts)
