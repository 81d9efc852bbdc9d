"""Builds recipes as they will ship, races them alone, and says which are gains."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from burnish.config.tune import Objective
from burnish.files import scratch
from burnish.measure.bench import Bench, Program, cases_of
from burnish.measure.costs import Values, build_values
from burnish.measure.hotspots import TimeSpent, time_spent
from burnish.measure.judge import Judge
from burnish.measure.race import Race
from burnish.measure.statistics import Comparison, Floats
from burnish.metrics.samples import Row
from burnish.records import Record
from burnish.toolchain.flags import is_level
from burnish.toolchain.recipe import BASELINE, Failure, Recipe
from burnish.tune.budget import LEAST_CONFIRM_ROUNDS
from burnish.tune.experiment import Experiment
from burnish.tune.export.origin import ORIGIN
from burnish.tune.levers import levers_of
from burnish.tune.objectives import (
    FLAG_COST,
    NEGLIGIBLE,
    within_limits,
)
from burnish.tune.programs import ProgramMaker, open_bench, open_maker, open_sandbox
from burnish.tune.records import Baseline, Finalists, FirstBuild
from burnish.tune.trying_out import left_out

_COMPILE_ROUNDS = 8
#: How much of the search's ratio a full build may lose just by having its code placed otherwise.
_LAYOUT_LUCK = 1.03


class Confirmed(Record):
    """What the confirmation found of one recipe, be that a gain, none or a failure."""

    recipe: Recipe
    program: Program
    failure: Failure | None = None
    values: Values = {}
    comparisons: dict[Objective, Comparison] = {}
    holdout: Comparison | None = None
    #: Its use of memory and CPU over one run.
    profile: list[Row] = []
    #: How many functions its training ran, and how many there are.
    reached: tuple[int, int] | None = None
    #: For a program that prints several timings, each one's own ratio.
    parts: dict[str, Comparison] = {}

    @property
    def ratios(self) -> Values:
        return {objective: comparison.ratio for objective, comparison in self.comparisons.items()}


@dataclass
class Confirmer:
    experiment: Experiment
    baseline: Baseline
    maker: ProgramMaker
    deadline: float
    #: What a race gets even when builds ran over, since it is the result.
    least_s: float

    def __post_init__(self) -> None:
        self.settings = self.experiment.settings
        self.first = self.settings.objectives[0]
        with open_bench(self.experiment, self.baseline.program) as bench:
            self.shippers, self.unchecked = self.maker.shippers(bench), bench.unchecked
        self.shippers[0].origin().save(self.experiment.closing / ORIGIN)
        self._programs: dict[Recipe, Program] = {}
        first, keys = FirstBuild.kept_in(self.experiment.first), [s.key for s in self.shippers]
        #: It costs no build, so it runs beside the winner, whose further flags must beat it.
        self.opening = first if first and first.can_run and first.keys == keys else None
        if self.opening:
            self._programs[self.opening.recipe] = self.opening.program
            if self.opening.reached:
                self.shippers[0].reached[self.opening.recipe] = self.opening.reached

    def fall_back(
        self, contenders: list[Recipe], results: dict[Recipe, Confirmed]
    ) -> tuple[list[Recipe], list[str]]:
        """Adds to `results` until one is sound. Returns those tried, and a note on a lever at fault.

        Only a fault gives the next its turn. Trying again after a gain that was too small would
        sooner or later confirm one by chance.
        """
        tried = contenders[:1]
        failure = results[tried[0]].failure if tried else None
        levers = levers_of(self.baseline.space_of(tried[0])) if failure else []
        without = {
            each.removed_from(tried[0]): each.title
            for each in levers
            if each.is_in(tried[0]) and not is_level(each.name)
        }
        for recipe in dict.fromkeys([*without, *contenders[1:]]):
            if not self.is_faulty(results[tried[-1]]):
                break
            tried.append(recipe)
            if recipe not in results:
                results[recipe] = self.measure([recipe])[recipe]
        is_mended = failure and tried[-1] in without and not results[tried[-1]].failure
        return tried, [left_out(without[tried[-1]], failure)] if failure and is_mended else []

    def hot_files_alone(
        self, finalists: Finalists, results: dict[Recipe, Confirmed]
    ) -> Recipe | None:
        """The winner as the search built it, if its flags seem to harm the other files, and really do."""
        recipe = finalists.contenders[0] if finalists.contenders else None
        if not recipe or recipe.only is None:
            return None
        whole = results[recipe.but(only=None)]
        if (
            not whole.failure
            and whole.comparisons[self.first].high * _LAYOUT_LUCK > finalists.promise
        ):
            return None
        results[recipe] = own = self.measure([recipe, whole.recipe])[recipe]
        if own.failure or self.judge.failure(whole.program):
            return None if own.failure else recipe
        return (
            recipe
            if self.judge.comparisons(own.program, whole.program)[self.first].low > 1
            else None
        )

    def time_spent_by(self, program: Program) -> TimeSpent:
        builder = self.maker.builders[0]
        with open_sandbox(self.settings, [builder.subject], program.builds) as sandbox:
            return time_spent(builder, program.builds[0], sandbox)

    def worth(self, result: Confirmed) -> float:
        """To take the opening recipe's place, another must gain enough to be worth its flags."""
        if self.is_faulty(result):
            return -math.inf
        lead = NEGLIGIBLE if self.opening and result.recipe == self.opening.recipe else 0
        return math.log(result.ratios[self.first]) + lead - FLAG_COST * len(result.recipe.flags)

    def is_faulty(self, result: Confirmed) -> bool:
        return bool(result.failure) or not within_limits(result.ratios, self.settings)

    def is_gain(self, result: Confirmed) -> bool:
        if self.is_faulty(result) or (result.holdout and result.holdout.low <= 1):
            return False
        return result.comparisons[self.first].low >= 1 + self.settings.measuring.min_gain

    def measure(self, recipes: Sequence[Recipe]) -> dict[Recipe, Confirmed]:
        recipes = list(dict.fromkeys([BASELINE, *recipes]))
        with ThreadPoolExecutor(self.maker.threads) as pool:
            programs = dict(zip(recipes, pool.map(self._build, recipes), strict=True))
        sound = {recipe: program for recipe, program in programs.items() if not program.failure}
        compile_times = self._compile_times(list(sound))
        held_out = cases_of([builder.subject for builder in self.maker.builders], held_out=True)
        with open_bench(self.experiment, programs[BASELINE]) as bench:
            race = self._race(bench, sound, share=0.5 if held_out else 1)
            unseen = (
                self._race(Bench(bench.sandbox, held_out, bench.baseline), sound, 1)
                if held_out
                else None
            )
        times = {programs[each].builds[0].folder: times for each, times in compile_times.items()}
        self.judge = Judge(race, self.settings.measuring.confidence, unseen, times)
        return {recipe: self._result(recipe, program) for recipe, program in programs.items()}

    def _result(self, recipe: Recipe, program: Program) -> Confirmed:
        if failure := self.judge.failure(program):
            return Confirmed(recipe=recipe, program=program, failure=failure)
        return Confirmed(
            recipe=recipe,
            program=program,
            values=self.judge.values(program),
            comparisons=self.judge.comparisons(program),
            holdout=self.judge.on_held_out(program, self.first),
            parts=self.judge.parts(program),
            reached=self.shippers[0].reached.get(recipe),
            profile=next(iter(self.judge.race.usage[program.digest]), []),
        )

    def _build(self, recipe: Recipe) -> Program:
        if recipe not in self._programs:
            folder = self.experiment.closing / "shipped" / recipe.key
            builds = [each.build(recipe, folder / str(n)) for n, each in enumerate(self.shippers)]
            self._programs[recipe] = Program(builds=builds)
        return self._programs[recipe]

    def _race(self, bench: Bench, programs: dict[Recipe, Program], share: float) -> Race:
        race, now = Race(bench, programs.values(), self.baseline.noise), time.monotonic()
        seconds = max(self.deadline - now, self.least_s)
        most = (
            self.settings.measuring.confirm_runs if len(race.running) > 1 else LEAST_CONFIRM_ROUNDS
        )
        race.run(LEAST_CONFIRM_ROUNDS, most, now + share * seconds)
        return race

    def _compile_times(self, recipes: list[Recipe]) -> dict[Recipe, Floats]:
        """Fresh builds, one at a time and in turn."""
        if "compile_time" not in self.experiment.settings.watched:
            return {}
        times: dict[Recipe, list[float]] = {recipe: [] for recipe in recipes}
        for _ in range(_COMPILE_ROUNDS):
            with (
                scratch() as store,
                open_maker(self.experiment, 1, self.baseline, store) as maker,
            ):
                for recipe in recipes:
                    times[recipe].append(build_values(maker.build(recipe))["compile_time"])
        return {recipe: np.array(each) for recipe, each in times.items()}
