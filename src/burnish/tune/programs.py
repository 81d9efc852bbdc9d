"""Builds and runs an experiment's candidates, wherever its settings say."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median_high

from burnish.config import Subject, Tune
from burnish.measure.bench import Bench, Program, cases_of, files_opened, record_profile
from burnish.measure.lanes import Lanes
from burnish.measure.sandbox import Sandbox, local_sandbox
from burnish.process.machine import separate_cores
from burnish.subjects.csmith import members
from burnish.toolchain.builder import Builder, Tools
from burnish.toolchain.dependencies import Edited
from burnish.toolchain.fingerprint import input_files, inputs_fingerprint
from burnish.toolchain.kinds import Observer, kind_of, tool_shell
from burnish.toolchain.promises import require_kept_by
from burnish.toolchain.recipe import Build, OutOfTime, Recipe
from burnish.tune.budget import finalist_moves, search_moves
from burnish.tune.experiment import Experiment
from burnish.tune.export.shipping import Shipper
from burnish.tune.records import Baseline, Candidate

_STRAGGLING = 4


def subjects_of(experiment: Experiment) -> list[Subject]:
    return [member for subject in experiment.subjects for member in members(subject)]


def open_sandbox(
    settings: Tune, subjects: Sequence[Subject], builds: Sequence[Build]
) -> AbstractContextManager[Sandbox]:
    if settings.sandbox == "local":
        return local_sandbox()
    from burnish.measure.docker_sandbox import docker_sandbox  # Few runs need Docker's client.

    return docker_sandbox(settings.docker, subjects, builds)


def _require_same_inputs(experiment: Experiment) -> None:
    for subject, planned in zip(experiment.subjects, experiment.inputs, strict=True):
        lines = [*subject.run, *subject.holdout]
        if inputs_fingerprint(subject, lines) != planned:
            raise Edited("a workload's input", input_files(subject, lines))


@contextmanager
def open_bench(experiment: Experiment, baseline: Program) -> Iterator[Bench]:
    _require_same_inputs(experiment)
    subjects = subjects_of(experiment)
    if not all(kind_of(subject).is_ready() for subject in subjects):
        with open_maker(experiment, 1):
            pass  # The cache was deleted, and this fills it again.
    with open_sandbox(experiment.settings, subjects, baseline.builds) as sandbox:
        yield Bench(sandbox, cases_of(subjects), baseline)


@contextmanager
def open_lanes(
    experiment: Experiment, baseline: Program, most: int, shard: int = 0
) -> Iterator[Lanes]:
    """Each `shard` of a generation has its own copies of a project."""
    with open_bench(experiment, baseline) as alone, ExitStack() as stack:

        def sandbox_of(lane: int) -> Sandbox:
            subjects = subjects_of(experiment)
            sandbox = stack.enter_context(
                open_sandbox(experiment.settings, subjects, baseline.builds)
            )
            sandbox.lane = lane * experiment.settings.timing_shards + shard
            return sandbox

        # The first cores are the likeliest to serve interrupts.
        yield Lanes(alone, separate_cores()[-most:], sandbox_of)


class ProgramMaker:
    """A builder for each subject of the training set, sharing the cores."""

    def __init__(self, builders: list[Builder], threads: int, settings: Tune) -> None:
        self.builders, self.threads, self.settings = builders, threads, settings
        #: How many candidates were compiled here, and the core-seconds that took.
        self.builds, self.busy_s = 0, 0.0
        self._durations: list[float] | None = None

    def shippers(self, bench: Bench) -> list[Shipper]:
        """For each subject, what builds a recipe as its user will. This builds the baseline that way."""

        def shipper(index: int, builder: Builder) -> Shipper:
            subject, settings = builder.subject, self.settings
            needs_image = subject.compile_in or (
                settings.sandbox == "docker" and settings.docker.is_named
            )
            runs_here = bool(subject.directory) or not needs_image
            moves = finalist_moves(settings)
            return Shipper(
                builder, bench.statuses(index), _observer(settings, subject), runs_here, moves
            )

        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(shipper, range(len(self.builders)), self.builders))

    def give_up_at(self, deadline: float) -> None:
        for builder in self.builders:
            builder.tools.deadline = deadline

    def refuse_stragglers(self, usual_s: Sequence[float]) -> None:
        """Some flags make a compile take twenty times as long, and one such would use up a search.

        `usual_s` is what earlier builds have taken, if any. Those made here are added to it.
        """
        self._durations = list(usual_s)
        self._set_patience()

    def _set_patience(self) -> None:
        if self._durations:
            for builder in self.builders:
                builder.patience_s = _STRAGGLING * (0.5 + median_high(self._durations))

    def lookup(self, recipe: Recipe) -> Program | None:
        """What an earlier build of the recipe gave. Its binaries may have been discarded."""
        builds = [builder.lookup(recipe) for builder in self.builders]
        return Program(builds=list(filter(None, builds))) if all(builds) else None

    def build(self, recipe: Recipe) -> Program:
        with ThreadPoolExecutor(self.threads) as pool:
            return Program(builds=list(pool.map(lambda each: each.build(recipe), self.builders)))

    def build_many(
        self,
        recipes: Sequence[Recipe],
        last_start: float = math.inf,
        most: float = math.inf,
        other_work: Callable[[], object] | None = None,
    ) -> list[Candidate]:
        """Builds in order, on every core, until `last_start` passes or `most` have been compiled.

        One core first does `other_work`, and the rest go on for at least as long.
        """
        lock, starts = threading.Lock(), list[float]()

        def is_late(now: float) -> bool:
            if len(starts) < self.threads or now < last_start or not other.done():
                return False
            # After `last_start`, an idle core may still start one if the others have only just
            # started theirs, because the job has to wait for those anyway.
            timely = starts[: max(self.threads, sum(start < last_start for start in starts))]
            typical_s = self.busy_s / (self.builds - self.threads + 1)
            is_full = len(starts) - len(timely) >= self.threads - 1
            return is_full or now - timely[-1] > 0.4 * typical_s

        def build_in_turn(recipe: Recipe) -> Candidate | None:
            with lock:
                if is_new := self.lookup(recipe) is None:
                    if is_late(time.monotonic()) or len(starts) >= most:
                        return None
                    self.builds += 1
                    starts.append(time.monotonic())
            began = time.monotonic()
            try:
                return Candidate(recipe=recipe, program=self.build(recipe))
            except OutOfTime:
                return None
            finally:
                with lock:
                    self.busy_s += (seconds := time.monotonic() - began) * is_new
                    if is_new and self._durations is not None:
                        self._durations.append(seconds)
                        self._set_patience()

        with ThreadPoolExecutor(self.threads) as pool:
            other = pool.submit(other_work or (lambda: None))
            candidates = list(filter(None, pool.map(build_in_turn, recipes)))
        other.result()
        return candidates


def train(experiment: Experiment, subject: Subject, run_s: float, build: Build, into: Path) -> None:
    with open_sandbox(experiment.settings, [subject], [build]) as sandbox:
        record_profile(sandbox, subject, min(subject.timeout, 10 + 50 * run_s), build, into)
    _require_same_inputs(experiment)


@contextmanager
def open_maker(
    experiment: Experiment,
    threads: int,
    baseline: Baseline | None = None,
    store: Path | None = None,
) -> Iterator[ProgramMaker]:
    settings, run_s = experiment.settings, baseline.run_s if baseline else math.inf
    with ExitStack() as stack:
        builders: list[Builder] = []
        for entry, version in zip(experiment.subjects, experiment.versions, strict=True):
            require_unedited = partial(kind_of(entry).require_version, version)
            require_unedited()
            for subject in members(entry):
                if not builders or not _shares_tools(subject, builders[-1].subject):
                    tools = Tools(stack.enter_context(tool_shell(subject)), threads)
                folder = (store or experiment.folder / "builds") / str(len(builders))
                builder = kind_of(subject).builder(
                    tools, folder, version, _observer(settings, subject)
                )
                builder.train = partial(train, experiment, subject, run_s)
                builder.require_unedited, builder.vet = require_unedited, require_kept_by
                builder.times_compiles = "compile_time" in settings.watched
                builder.skips_debug_information = not builder.times_compiles
                builder.moves = 0 if subject.compile_in else search_moves(experiment)
                builders.append(builder)
        yield ProgramMaker(builders, threads, settings)


def _shares_tools(subject: Subject, other: Subject) -> bool:
    are_both_here = not subject.compile_in and not other.compile_in
    return are_both_here and subject.writable_paths == other.writable_paths


def _observer(settings: Tune, subject: Subject) -> Observer | None:
    """What a container opens is not listed; there the program's own link says what it loads."""

    def observe(build: Build) -> set[str]:
        with local_sandbox() as sandbox:
            return files_opened(sandbox, subject, build)

    return observe if subject.run and settings.sandbox == "local" else None
