"""Builds a few recipes at a time and races them closely, to choose among them after the search."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from burnish.measure.bench import Bench, Program
from burnish.measure.costs import MEASURED, Values, build_values
from burnish.measure.lanes import Lanes
from burnish.measure.race import Race
from burnish.measure.statistics import standard_error
from burnish.toolchain.recipe import Recipe
from burnish.tune.budget import SHORT_RUN_S
from burnish.tune.experiment import Experiment
from burnish.tune.objectives import NEGLIGIBLE, within_limits
from burnish.tune.programs import ProgramMaker
from burnish.tune.records import Baseline

_MOST_ROUNDS = 32


@dataclass
class Heats:
    experiment: Experiment
    baseline: Baseline
    maker: ProgramMaker
    lanes: Lanes
    #: The search's estimate, until enough has been built here.
    build_s: float
    deadline: float
    #: The `maker.builds` at which no more are built.
    most_builds: float = math.inf

    def __post_init__(self) -> None:
        #: For each recipe raced: the log of how much better than the baseline it was, by objective.
        self.gains: dict[Recipe, Values] = {}
        #: And the standard error of that, beside the first of its race.
        self.errors: dict[Recipe, float] = {}
        self._measured = [name for name in self.experiment.settings.watched if name in MEASURED]

    @property
    def _least_rounds(self) -> int:
        """In each lane."""
        return math.ceil((4 if self.baseline.run_s < SHORT_RUN_S else 2) / self.lanes.count)

    @property
    def _race_s(self) -> float:
        return (self._least_rounds + 1) * self.baseline.run_s

    @property
    def _build_s(self) -> float:
        return self.maker.busy_s / self.maker.builds if self.maker.builds > 3 else self.build_s

    def has_time_for(self, programs: int) -> bool:
        """To race them, and the baseline."""
        return time.monotonic() + (programs + 1) * self._race_s < self.deadline

    def affordable(self) -> float:
        """How many more recipes can be built and raced."""
        seconds = (self.deadline - time.monotonic()) * 0.85 - 2 * self._race_s
        each_s = self._build_s / self.maker.threads + self._race_s
        return min(seconds / each_s, self.most_builds - self.maker.builds)

    def loss(self, recipe: Recipe, reference: Recipe) -> float:
        """The most that any objective suffers; infinite for one that failed or breaks a limit."""
        if recipe not in self.gains or reference not in self.gains:
            return 0 if recipe == reference else math.inf
        own, other = self.gains[recipe], self.gains[reference]
        return max(other[name] - own[name] for name in self.experiment.settings.objectives)

    def race(self, recipes: Sequence[Recipe], share: float) -> bool:
        """Builds them, and spends up to `share` of the time left on runs. False if the first fails."""
        last_start = self.deadline - self._build_s / 2 - len(recipes) * self._race_s / 2
        built = self.maker.build_many(recipes, last_start, self.most_builds - self.maker.builds)
        sound = [each for each in built if not each.program.failure]
        until = time.monotonic() + share * (self.deadline - time.monotonic())
        race, *others = self.lanes.each(
            partial(self._held, [each.program for each in sound], until)
        )
        for other in others:
            race.absorb(other)
        for recipe in recipes:
            self.gains.pop(recipe, None)
        for each in sound:
            if each.program.digest in race.running:
                gains = self._gains(race, each.program, sound[0].program)
                ratios = {name: math.exp(gain) for name, gain in gains.items()}
                if within_limits(ratios, self.experiment.settings):
                    self.gains[each.recipe] = gains
                    self.errors[each.recipe] = self._error(race, each.program, sound[0].program)
        return recipes[0] in self.gains

    def _held(self, programs: list[Program], until: float, bench: Bench, lane: int) -> Race:
        """Every lane runs them all, and starts where the lane before it can be sure to get to."""
        race = Race(
            bench,
            [self.baseline.program, *programs],
            self.baseline.noise,
            first_layout=lane * self._least_rounds,
        )
        most = max(self._least_rounds, _MOST_ROUNDS // self.lanes.count)
        while self._measured and race.wants_more(self._least_rounds, most, until):
            if race.count >= self._least_rounds and self._is_settled(race, programs):
                break
            race.run_round()
        for program in programs:
            if program.digest != self.baseline.program.digest:
                bench.sandbox.release(program.digest)
        return race

    def _is_settled(self, race: Race, programs: list[Program]) -> bool:
        """Whether every loss is clearly above or below what is negligible."""
        if not programs or (first := programs[0].digest) not in race.running:
            return True
        others = race.running.keys() - {first, self.baseline.program.digest}
        losses = (race.gains(first, digest, self._measured[0]) for digest in others)
        return all(
            abs(np.median(x) - NEGLIGIBLE) > 2 * standard_error(x, race.noise) for x in losses
        )

    def _error(self, race: Race, program: Program, first: Program) -> float:
        objective = self.experiment.settings.objectives[0]
        if objective not in MEASURED or objective == "memory" or first.digest not in race.running:
            return 0
        return standard_error(race.gains(program.digest, first.digest, objective), race.noise)

    def _gains(self, race: Race, program: Program, first: Program) -> Values:
        """Each is paired with the first, which is what they are all compared with."""
        baseline = self.baseline.program
        own, usual = build_values(program), build_values(baseline)
        via = first.digest if first.digest in race.running else baseline.digest
        return {
            name: float(
                np.median(race.gains(program.digest, via, name))
                + np.median(race.gains(via, baseline.digest, name))
            )
            if name in MEASURED
            else math.log(usual[name] / own[name])
            for name in self.experiment.settings.watched
        }
