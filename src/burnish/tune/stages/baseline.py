"""The first job: builds and checks the user's present program, and finds what can be searched."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from burnish.jobs import note
from burnish.measure.bench import Bench, Program, cases_of
from burnish.measure.costs import round_values
from burnish.measure.hotspots import TimeSpent, hot_sources, time_spent
from burnish.measure.statistics import spread
from burnish.metrics.store import open_store
from burnish.process.machine import machine_type
from burnish.toolchain.flags.space import FlagSpace
from burnish.toolchain.project.builder import ProjectBuilder
from burnish.toolchain.recipe import BASELINE, Recipe
from burnish.tune.budget import START_S, Clock, fitting_seconds
from burnish.tune.experiment import Experiment
from burnish.tune.offers import allocator
from burnish.tune.programs import ProgramMaker, open_bench, open_lanes, open_maker
from burnish.tune.records import Baseline, Progress, Selection
from burnish.tune.remarks import about_the_build, about_the_time
from burnish.tune.resuming import head_start
from burnish.tune.spaces import offers_for, spaces_for, with_exact_maths
from burnish.tune.stages.select import note_best, propose
from burnish.tune.trying_out import passing_tests, require_fixed_work, second_builds

#: Below this many sources, rebuilding them all costs little more than finding the hot ones.
_LARGE_TREE = 8
_REPEATS = 12
_SECONDS_ON_REPEATS = 0.6
#: How many times a candidate tends to be run in a race.
_TYPICAL_RUNS = 8
_TRIAL_RUNS = 3
_SLOWER_IN_LANES = 1.25


def establish(experiment: Experiment, threads: int, clock: Clock) -> tuple[Baseline, Selection]:
    with open_store(experiment.settings.influxdb):
        pass  # A wrong address or token should show now, not after the first generation.
    with open_maker(experiment, threads) as maker:
        first = maker.builders[0]
        spaces = spaces_for(experiment, maker)
        program = _build(experiment, maker, spaces[0])
        spaces = [with_exact_maths(space, program, experiment) for space in spaces]
        projects = [each.recording for each in maker.builders if isinstance(each, ProjectBuilder)]
        with open_bench(experiment, program) as bench:
            noise, run_s = _steadiness(bench)
            held_out = cases_of([builder.subject for builder in maker.builders], held_out=True)
            unseen = Bench(bench.sandbox, held_out, program)
            unseen.measure(program)
            spent = (
                time_spent(first, program.builds[0], bench.sandbox)
                if _can_sample(maker)
                else TimeSpent()
            )
            # The build by script has its serial steps, and what follows needs no quiet machine.
            with ThreadPoolExecutor(1) as pool:
                began = time.monotonic()
                building = pool.submit(second_builds, maker, bench, projects)
                hot = hot_sources(first, spent) if _has_cold_files(experiment, maker) else {}
                notes = _said(
                    [*about_the_time(spent), *about_the_build(experiment, first, spaces[0], hot)]
                )
                build_s = sum(builder.typical_s(tuple(hot) or None) for builder in maker.builders)
                offers = offers_for(experiment, first, program, spent)
                shippers = building.result()
            shipping_s = time.monotonic() - began
            if spent.samples and experiment.settings.objectives[0] in ("time", "cpu"):
                require_fixed_work(maker, bench, spent, tuple(hot) or None)
        in_lanes = _runs_in_lanes(experiment, program, threads)
        for shipper in shippers:
            spaces[0], found = passing_tests(shipper, spaces[0])
            notes += _said(found)
        notes += _said(allocator.advice(spent, offers) if experiment.settings.offers else [])
    baseline = Baseline(
        machine=machine_type(),
        program=program,
        spaces=spaces,
        level=first.plan.level,
        noise=noise,
        run_s=run_s,
        held_out_s=unseen.seconds,
        full_build_s=max(sum(each.wall_s for each in projects), shipping_s - 1) if projects else 0,
        hot=hot,
        spent=spent,
        notes=notes,
        project_flags=first.plan.usual_flags if projects else [],
        offers=offers,
        runs_in_lanes=in_lanes,
    )
    runs = _TYPICAL_RUNS if experiment.search.races else experiment.settings.measuring.runs
    progress = Progress(
        spent_s=START_S + clock.elapsed,
        threads=threads,
        build_s=max(build_s, 0.02),
        measure_s=run_s * (runs + 1) / baseline.lanes(threads) / experiment.settings.timing_shards,
    )
    start = Selection(progress=progress, state=head_start(experiment), population=[])
    baseline = baseline.but(
        fitting_s=fitting_seconds(baseline, progress), lineage=experiment.lineage
    )
    if experiment.has_default_budget:
        note(
            f"A candidate takes about {progress.build_s:.1f} s to build and {run_s:.2f} s to run, "
            f"so the budget is {baseline.fitting_s / 60:.3g} min. To change it: --budget"
        )
    if start.state:
        note("The sources have changed, so the search starts from the last winner")
    note_best(experiment, baseline, start)
    return baseline, propose(experiment, baseline, start, [])


def _said(notes: list[str]) -> list[str]:
    for each in notes:
        note(each)
    return notes


def _build(experiment: Experiment, maker: ProgramMaker, space: FlagSpace) -> Program:
    """A core that the baseline leaves idle starts on what the first candidates will need."""
    first = maker.builders[0]
    is_idle = (
        len(maker.builders) == 1
        and maker.threads > 1
        and not first.subject.directory
        and len(first.plan.sources) < _LARGE_TREE
    )
    with ThreadPoolExecutor(1) as pool:
        if is_idle and space.pgo and experiment.search.opens_with_levers:
            strongest = Recipe(flags=(space.levels[0], *space.pinned), pgo=True)
            pool.submit(first.shared_profile, strongest)
        program = maker.build(BASELINE)
    for build in program.builds:
        build.require("building the baseline")
    return program


def _steadiness(bench: Bench) -> tuple[float, float]:
    """The noise of one run and its duration. These runs also show a program that does not repeat."""
    if not bench.cases:
        return 0, 0
    began, times = time.monotonic(), list[float]()
    while len(times) < 2 or (
        len(times) < _REPEATS and time.monotonic() - began < _SECONDS_ON_REPEATS
    ):
        times.append(round_values(bench.measure(bench.baseline))["time"])
    return max(spread(np.log(times)), 0.005), (time.monotonic() - began) / len(times)


def _runs_in_lanes(experiment: Experiment, program: Program, threads: int) -> bool:
    """A trial, which fails for a program that has threads, fills the memory bus or holds a port."""
    trees = [build.placement.tree for build in program.builds if build.placement]
    if (
        threads < 2
        or experiment.is_brief
        or not experiment.settings.measuring.lanes
        or not all(tree.at_own_path for tree in trees)
        # Two runs that write one of the user's files at once could spoil it.
        or any(each.writable or not each.run for each in experiment.subjects)
    ):
        return False
    with open_lanes(experiment, program, threads) as lanes:
        runs = 1 + min(_TRIAL_RUNS, int(_SECONDS_ON_REPEATS / max(lanes.alone.seconds, 1e-3)))

        def quickest(bench: Bench, _: int = 0) -> float:
            return min(round_values(bench.measure(program))["time"] for _ in range(runs))

        slowest = max(lanes.each(quickest))
        return lanes.count > 1 and slowest < _SLOWER_IN_LANES * quickest(lanes.alone)


def _can_sample(maker: ProgramMaker) -> bool:
    """Under an emulator the samples would be of the emulator."""
    subject = maker.builders[0].subject
    return len(maker.builders) == 1 and bool(subject.run) and not subject.run_prefix


def _has_cold_files(experiment: Experiment, maker: ProgramMaker) -> bool:
    """Cold files count as much as hot ones towards size and compile time."""
    return (
        len(maker.builders[0].plan.sources) >= _LARGE_TREE
        and not {"size", "compile_time", "memory"} & set(experiment.settings.watched)
        and not experiment.settings.space.compilers
    )
