"""Measures the searches' winners afresh, together with the standard levels, against -O0."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import accumulate

import numpy as np

from burnish.config.notice import Notice
from burnish.config.tune import Objective
from burnish.errors import BurnishError
from burnish.measure.bench import Program
from burnish.measure.costs import Values
from burnish.measure.judge import Judge
from burnish.measure.race import Race
from burnish.measure.statistics import Comparison
from burnish.process.machine import machine_type, on_core, separate_cores
from burnish.records import Record
from burnish.toolchain.recipe import BASELINE, Failure, Recipe
from burnish.tune.experiment import Experiment
from burnish.tune.notice import design
from burnish.tune.programs import open_bench, open_maker
from burnish.tune.records import Baseline, Fitness, Selection, Trial

LEVELS = ["-O1", "-O2", "-O3", "-Ofast"]


class Contestant(Record):
    #: A search, or a level.
    method: str
    recipe: Recipe
    #: What it was chosen for, and the ratio that it was chosen on.
    objective: Objective | None = None
    claimed: float | None = None
    repeat: int = 0
    #: The best ratio that its search had seen, after each evaluation.
    progress: list[float] = []

    failure: Failure | None = None
    values: Values = {}
    #: -O0's cost over its own: across the programs by geometric mean, and for each.
    comparisons: dict[Objective, Comparison] = {}
    by_program: dict[Objective, list[float]] = {}
    #: The cost of the level that did best for each objective, over its own.
    over_levels: dict[Objective, Comparison] = {}

    @property
    def is_level(self) -> bool:
        return self.method in LEVELS


class Contest(Record):
    machine: str
    baseline: Values
    contestants: list[Contestant]
    is_pinned: bool = False

    def champion(self, method: str, objective: Objective) -> list[Contestant]:
        """Of a search's repeats, the winner that did best; none if all failed."""
        own = [
            c
            for c in self.contestants
            if (c.method, c.objective) == (method, objective) and not c.failure
        ]
        return sorted(own, key=lambda each: each.comparisons[objective].ratio)[-1:]


def _levels(levels: Iterable[str]) -> list[Contestant]:
    return [Contestant(method=level, recipe=Recipe(flags=(level,))) for level in levels]


def _trials(run: Experiment) -> list[Trial]:
    tables = (run.generation(number + 1) / "fitness.json" for number in range(run.generations))
    return [trial for table in tables for trial in Fitness.load(table).trials]


def _progress(trials: Sequence[Trial], objective: Objective) -> list[float]:
    """A failure is an evaluation too; a leader's further run is not."""
    ratios = (each.ratios.get(objective, 1.0) for each in trials if not each.is_anchor)
    return [round(best, 5) for best in accumulate(ratios, max)]


def _winner(run: Experiment, trials: Sequence[Trial], objective: Objective) -> Trial:
    """Algorithm 1's `best_sequence`: the best that was ever evaluated."""
    latest = {trial.digest: trial for trial in trials}
    sound = [trial for trial in latest.values() if not trial.failure]
    if not sound:
        raise BurnishError(f"{run.folder}: every candidate failed")
    return max(sound, key=lambda trial: trial.ratios[objective])


def measure_rq1(
    notice: Notice, training: Experiment, runs: Mapping[str, Experiment], threads: int
) -> Contest:
    contestants = _levels(LEVELS)
    for arm in design.single_objective_arms(notice):
        run, (objective,) = runs[arm.name], arm.objectives
        best = _winner(run, trials := _trials(run), objective)
        contestants.append(
            Contestant(
                method=arm.search,
                recipe=best.recipe,
                objective=objective,
                claimed=best.ratios[objective],
                repeat=arm.repeat,
                progress=_progress(trials, objective),
            )
        )
    # A run that may wake another core starts up to a millisecond later. So that a search's figure
    # and the fresh one compare, winners that were found in lanes are measured on one core too.
    is_pinned = any(
        Baseline.load(run.folder / "baseline.json").runs_in_lanes for run in runs.values()
    )
    return _hold(training, contestants, notice.rounds, threads, is_pinned)


def measure_rq2(notice: Notice, unseen: Experiment, rq1: Contest, threads: int) -> Contest:
    winners = [
        c
        for method in ["novelty", "auto"]
        for aim in design.OBJECTIVES
        for c in rq1.champion(method, aim)
    ]
    contestants, rounds = [*_levels(["-O2", "-O3"]), *winners], notice.rounds_for("rq2")
    return _hold(unseen, contestants, rounds, threads, rq1.is_pinned)


def measure_rq4(
    notice: Notice, single: Experiment, runs: Mapping[str, Experiment], rq1: Contest, threads: int
) -> Contest:
    contestants = _levels(LEVELS)
    contestants += [each.but(method="NS-S") for each in rq1.champion("novelty", "time")]
    contestants += [each.but(method="NS-MR") for each in rq1.champion("novelty", "memory")]
    for arm in design.front_arms(notice):
        run = runs[arm.name]
        front = Selection.load(run.generation(run.generations) / "selection.json").front
        contestants += [
            Contestant(method=arm.search, recipe=each.recipe, repeat=arm.repeat) for each in front
        ]
    return _hold(single, contestants, notice.rounds, threads, rq1.is_pinned)


def _hold(
    experiment: Experiment,
    contestants: list[Contestant],
    rounds: int,
    threads: int,
    is_pinned: bool,
) -> Contest:
    with open_maker(experiment, threads) as maker:
        built = maker.build_many([BASELINE, *(each.recipe for each in contestants)])
    baseline, *programs = (candidate.program for candidate in built)
    for build in baseline.builds:
        build.require("building the baseline")
    as_in_a_lane = on_core(separate_cores()[-1]) if is_pinned else nullcontext()
    with as_in_a_lane, open_bench(experiment, baseline) as bench:
        race = Race(bench, [baseline, *(each for each in programs if not each.failure)], noise=0)
        race.run(rounds, rounds, math.inf)

    def by_program(digest: str, name: Objective) -> list[float]:
        usual, own = (
            np.array([[getattr(reading, name) for reading in each] for each in race.rounds[which]])
            for which in [baseline.digest, digest]
        )
        return list(map(float, np.median(usual / own, axis=0)))

    judge = Judge(race)
    levels = [
        program
        for contestant, program in zip(contestants, programs, strict=True)
        if contestant.is_level and not judge.failure(program)
    ]
    best_levels = {
        name: min(levels, key=lambda level: judge.values(level)[name])
        for name in design.OBJECTIVES
        if levels
    }

    def result(contestant: Contestant, program: Program) -> Contestant:
        if failure := judge.failure(program):
            return contestant.but(
                failure=failure, values={}, comparisons={}, by_program={}, over_levels={}
            )
        return contestant.but(
            values=judge.values(program),
            comparisons=judge.comparisons(program),
            by_program={name: by_program(program.digest, name) for name in design.OBJECTIVES},
            over_levels={
                name: judge.comparisons(program, level)[name] for name, level in best_levels.items()
            },
        )

    return Contest(
        machine=machine_type(),
        baseline=judge.values(baseline),
        contestants=list(map(result, contestants, programs)),
        is_pinned=is_pinned,
    )
