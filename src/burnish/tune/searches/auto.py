"""The default search, made for when there is time for only a few dozen builds.

It first tries the large levers: levels, PGO, LTO, compilers. After that every candidate is a leader,
varied in one of two ways:

- A sweep makes many untried changes at once. Most changes do nothing, so a few sweeps show whether
  any one of the hundreds matters greatly to this program.
- A step makes a few, by Thompson sampling from a model of every change's effect. The model starts
  from learned priors, and its doubts lead the steps to the change behind a good sweep.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import chain, count, islice, product

import numpy as np

from burnish.config.tune import Objective
from burnish.records import Record
from burnish.toolchain.recipe import Recipe
from burnish.tune.levers import at_fault, levels, lto, requested
from burnish.tune.levers.pgo import PGO
from burnish.tune.records import Trial
from burnish.tune.searches import Situation, State
from burnish.tune.searches.choices import Choices
from burnish.tune.searches.model import LAYOUT_NOISE, Observation, Point, Posterior, effects

_MOST_CHANGES = 12
_SWEEP = 24
#: A change that usually costs more than this would hide another's gain in a sweep.
_HARMLESS = -0.012
_WITHOUT_PGO_EVERY = 10
_UNBUDGETED_POPULATION = 24
_LARGEST_POPULATION = 300
#: Every generation stores and refits its observations, so without a bound the cost is quadratic.
_MOST_OBSERVATIONS = 1500
#: About how much an edit to the sources changes a candidate's ratio.
_AN_EDIT = 0.015


class Memory(Record):
    observations: list[Observation] = []
    #: What the recipes of the leaders and the last population were made of, by their keys.
    proposed: dict[str, Point] = {}
    #: From a run on earlier sources: what it saw, and its winner.
    earlier: list[Observation] = []
    favourites: list[Recipe] = []
    #: The model's estimate for each flag of the leaders and of the first proposal.
    expected: dict[str, float] = {}


def step(state: State, trials: list[Trial], situation: Situation) -> tuple[State, list[Recipe]]:
    search = _Search(situation, Memory.model_validate(state), trials)
    # Builds vary in cost, so propose more than should fit, and let the deadline cut the list.
    size = (
        _UNBUDGETED_POPULATION
        if math.isinf(situation.affordable)
        else math.ceil(3 * situation.affordable) + 4
    )
    size = min(size, _LARGEST_POPULATION)
    tried, proposed = set(map(search.key, search.observations)), dict[str, Point]()
    for point in islice(search.ideas(), 10 * size):
        if (key := search.key(point)) not in tried:
            proposed.setdefault(key, point)
        if len(proposed) == size:
            break
    held = {t.recipe.id: search.point_of(t) for t in [*situation.leaders, *situation.front]}
    recent = search.observations[-_MOST_OBSERVATIONS:]
    expected = search.expected_of([*held.values(), *islice(proposed.values(), 1)])
    state = Memory(
        observations=recent, proposed=held | proposed, earlier=search.earlier, expected=expected
    ).model_dump()
    return state, [
        search.by_compiler[point.menu].recipe(point.changes) for point in proposed.values()
    ]


class _Search:
    def __init__(self, situation: Situation, memory: Memory, trials: list[Trial]) -> None:
        self.situation, self.settings = situation, situation.settings
        self.by_compiler = [
            Choices(space, index == 0) for index, space in enumerate(situation.spaces)
        ]
        self.watched = self.settings.watched
        self.is_first = not trials and not memory.observations
        self.home = Point(
            menu=0, changes=[situation.level] * (situation.level in self.by_compiler[0].levers)
        )
        self.points = {self.key(each): each for each in memory.observations} | memory.proposed
        self.observations = [*memory.observations, *map(self._observe, trials)]
        if self.is_first and self.key(self.home) == Recipe(flags=(situation.level,)).key:
            nil = dict.fromkeys(self.watched, 0.0)  # It is the baseline, and needs no build.
            self.observations.append(
                Observation(**dict(self.home), digest="", measured_in=0, gains=nil, errors=nil)
            )
        self.earlier = [each for each in memory.earlier if self._is_possible(each)]
        self.favourites = [point for each in memory.favourites for point in self._points_like(each)]
        self._broken = list(map(self._never_sound, range(len(self.by_compiler))))
        self._models: dict[tuple[int, bool], list[Posterior]] = {}

    def key(self, point: Point) -> str:
        return self.by_compiler[point.menu].recipe(point.changes).key

    def _is_possible(self, point: Point) -> bool:
        return (
            point.menu < len(self.by_compiler)
            and set(point.changes) <= self.by_compiler[point.menu].changes.keys()
        )

    def _points_like(self, recipe: Recipe) -> Iterator[Point]:
        for index, choices in enumerate(self.by_compiler):
            if choices.recipe([]).compiler == recipe.compiler:
                own = (name for name, each in choices.changes.items() if each.is_in(recipe))
                # A change of several flags comes last, and so takes the place of its single ones.
                names = reduce(
                    choices.adding, sorted(own, key=lambda name: name.count(" ")), list[str]()
                )
                yield Point(
                    menu=index, changes=[each for each in names if each not in choices.space.pinned]
                )

    def ideas(self) -> Iterator[Point]:
        if self.is_first:
            start = self.favourites or [next(self._openings())]
            return chain(self.favourites, self._openings(), self._variations(start))
        first = self.settings.objectives[0]
        gaining = [trial for trial in self.situation.leaders if trial.ratios[first] > 1]
        leaders = [*map(self.point_of, self.situation.front or gaining)] or [self.home]
        # Where a lever has turned out to fail, the mixes without it have yet to be tried.
        reopened = [
            point.but(
                changes=[each for each in point.changes if each not in self._broken[point.menu]]
            )
            for point in islice(self._openings(), 2)
            if self._broken[point.menu] & set(point.changes)
        ]
        return chain(reopened, [self._step(leaders[0], boldness=0)], self._variations(leaders))

    def point_of(self, trial: Trial) -> Point:
        point = self.points[trial.recipe.id]
        return Point(menu=point.menu, changes=point.changes)

    def expected_of(self, points: list[Point]) -> dict[str, float]:
        """Where points disagree on a flag, as with and without PGO, the first counts."""
        return {
            flag: draw[name]
            for point in reversed(points)
            for draw in [self._draw(point, boldness=0)]
            for name in point.changes
            for flag in self.by_compiler[point.menu].changes[name].flags
        }

    def _observe(self, trial: Trial) -> Observation:
        point = self.point_of(trial)
        return Observation(
            menu=point.menu,
            changes=point.changes,
            digest=trial.digest,
            measured_in=trial.measured_in,
            gains={name: math.log(trial.ratios[name]) for name in self.watched if trial.ratios},
            errors={name: trial.errors.get(name, 0) for name in self.watched},
        )

    def _openings(self) -> Iterator[Point]:
        """Mixes of the large levers, the most promising for each objective first."""
        for rank in range(4 + 2 * len(self.watched)):
            for objective, (index, choices) in product(self.watched, enumerate(self.by_compiler)):
                if rank < len(mixes := _lever_mixes(choices, objective)):
                    yield Point(menu=index, changes=mixes[rank])
                if rank == 1:
                    yield from (
                        Point(menu=index, changes=[*mixes[0], each.name])
                        for each in requested.levers(choices.space)
                    )

    def _variations(self, leaders: list[Point]) -> Iterator[Point]:
        best, plain = leaders[0], [point for point in leaders if not point.pgo]
        # A sweep that wins brings two dozen flags, and it takes a generation of steps to find the few
        # that matter. So there is none in the last generation, nor on top of one that has just won.
        may_sweep = len(best.changes) <= _MOST_CHANGES and not self.situation.is_last
        sweeps = self._sweeps(best) if may_sweep else iter([])
        for number in count(1):
            if number % 3 and (sweep := next(sweeps, None)):
                yield sweep
            elif self.situation.front:
                yield self._step(leaders[self.situation.random.integers(len(leaders))], boldness=1)
            elif plain and best.pgo and number % _WITHOUT_PGO_EVERY == 0:
                yield self._step(plain[0], boldness=1, barred=PGO.name)
            else:
                yield self._step(best, boldness=1)

    def _sweeps(self, parent: Point) -> Iterator[Point]:
        choices, pgo = self.by_compiler[parent.menu], parent.pgo
        tried = {
            change
            for each in [*self.earlier, *self.observations]
            if each.menu == parent.menu
            for change in each.changes
        }
        tried |= {*choices.levers, *choices.idle(parent.changes)}
        priors = {
            c: choices.prior(c, pgo, self.watched[0]) for c in choices.changes if c not in tried
        }
        waiting = [change for change, prior in priors.items() if prior.mean > _HARMLESS]
        # Those that need a new profile go together, so that it is paid for seldom.
        waiting.sort(
            key=lambda c: (pgo and c in choices.reshaping, -priors[c].mean - priors[c].spread)
        )
        while waiting:
            changes, later = list(parent.changes), []
            taken = {option for name in changes for option in choices.changes[name].options}
            for change in waiting:
                options = choices.changes[change].options
                if len(changes) - len(parent.changes) < _SWEEP and not options & taken:
                    changes.append(change)
                    taken |= options
                else:
                    later.append(change)
            if later == waiting:
                return
            waiting = later
            yield Point(menu=parent.menu, changes=changes)

    def _step(self, parent: Point, boldness: float, barred: str | None = None) -> Point:
        """Draw an effect for every change; keep the parent's that gain, and add the best few others.

        With no boldness the draw is the model's own estimate, which combines all that has worked.
        """
        choices, draw = self.by_compiler[parent.menu], self._draw(parent, boldness)
        keeps_pgo = not self.situation.front
        changes = [
            each for each in parent.changes if draw[each] > 0 or (each == PGO.name and keeps_pgo)
        ]
        closed = {*parent.changes, *choices.idle(changes), *self._broken[parent.menu], barred}
        if PGO.name in changes:
            draw |= {change: draw[change] / 2 for change in choices.reshaping - closed}
        ranked = sorted((c for c in choices.changes if c not in closed), key=lambda c: -draw[c])
        for change in reversed(ranked[: self.situation.random.integers(2, 6) if boldness else 6]):
            if boldness or draw[change] > LAYOUT_NOISE / 2:
                changes = choices.adding(changes, change)
        idle = choices.idle(changes)
        changes = sorted(
            (c for c in changes if c not in idle), key=lambda c: (c != PGO.name, -draw[c])
        )
        return Point(menu=parent.menu, changes=changes[:_MOST_CHANGES])

    def _draw(self, parent: Point, boldness: float) -> dict[str, float]:
        """Several objectives are mixed by weights drawn anew, so that candidates spread along the front."""
        choices, pgo, random = self.by_compiler[parent.menu], parent.pgo, self.situation.random
        if (parent.menu, pgo) not in self._models:
            every = [*map(_aged, self.earlier), *self.observations]
            seen = [each for each in every if each.menu == parent.menu and each.gains]
            self._models[parent.menu, pgo] = [
                effects(choices, seen, pgo, name) for name in self.watched
            ]
        weights = random.dirichlet(np.ones(len(self.watched)))
        weights[len(self.settings.objectives) :] *= 0.3  # Limits matter less than objectives.
        draws = [
            random.normal(mean, boldness * spread)
            for mean, spread in self._models[parent.menu, pgo]
        ]
        return dict(
            zip(choices.changes, np.average(draws, axis=0, weights=weights).tolist(), strict=True)
        )

    def _never_sound(self, menu: int) -> set[str]:
        """Of the changes in no sound candidate: those that alone explain a failure, or are in two."""
        tried = [
            (set(each.changes), not each.gains) for each in self.observations if each.menu == menu
        ]
        blamed = set(at_fault(tried))
        sound = {change for changes, has_failed in tried if not has_failed for change in changes}
        failed = Counter(
            change
            for changes, has_failed in tried
            if has_failed and not changes & blamed
            for change in changes
        )
        return blamed | {change for change, times in failed.items() if times > 1} - sound


def _aged(observation: Observation) -> Observation:
    """It was of other sources, so it counts for less, and is in none of this run's generations."""
    errors = {name: math.hypot(error, _AN_EDIT) for name, error in observation.errors.items()}
    return observation.but(
        errors=errors,
        digest=f"earlier {observation.digest}",
        measured_in=-1 - observation.measured_in,
    )


def _lever_mixes(choices: Choices, objective: Objective) -> list[list[str]]:
    by_level = [[], *([lever.name] for lever in levels.levers(choices.space))]
    linking = [lever.name for lever in lto.levers(choices.space) if objective != "compile_time"]
    if objective in ("size", "compile_time", "memory"):
        by_level.sort(
            key=lambda mix: -sum(choices.prior(each, False, objective).mean for each in mix)
        )
        return [mix for level in by_level for mix in [[*level, *linking], level]]
    second, profile = by_level[min(1, len(by_level) - 1)], [PGO.name] * choices.space.pgo
    # The first two are built side by side. Were both to use PGO, one would wait for the other's profile.
    return [[*linking, *profile], linking, [*second, *linking, *profile], profile, second, []]
