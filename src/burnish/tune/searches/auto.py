"""The default search, made for when there is time for only a few dozen builds.

It first tries the large levers: levels, PGO, LTO, compilers. After that each candidate is a leader
with a few more changes, picked by Thompson sampling from a model of every change's effect. The model
starts from learned priors, so the first builds go to changes that have often paid.
"""

import math
from collections.abc import Iterator
from itertools import chain, islice, product

import numpy as np

from burnish.config.tune import Objective
from burnish.records import Record
from burnish.toolchain.policy import policy_for
from burnish.toolchain.recipe import Recipe
from burnish.tune.objectives import Floats
from burnish.tune.records import Trial, Values
from burnish.tune.searches import State, Turn, priors
from burnish.tune.searches.menu import PGO, Menu, with_change
from burnish.tune.searches.model import Posterior, fit

#: How far apart two builds can be through code layout alone, or effects that do not add up.
_LAYOUT_NOISE = 0.008
_MOST_CHANGES = 12
_WITHOUT_PGO_EVERY = 10
_UNBUDGETED_POPULATION = 24
_LARGEST_POPULATION = 300


class Point(Record):
    #: Which compiler's menu.
    menu: int
    changes: list[str]


class Observation(Point):
    digest: str
    measured_in: int
    #: Log ratios and their errors; empty if it failed.
    gains: Values
    errors: Values


class Memory(Record):
    observations: list[Observation] = []
    #: What the last population's recipes were made of, by their keys.
    proposed: dict[str, Point] = {}


def step(state: State, trials: list[Trial], turn: Turn) -> tuple[State, list[Recipe]]:
    memory = Memory.model_validate(state)
    search = _Search(turn, memory, trials)
    # Builds vary in cost, so propose more than should fit, and let the deadline cut the list.
    size = (
        _UNBUDGETED_POPULATION
        if math.isinf(turn.affordable)
        else math.ceil(2 * turn.affordable) + 2
    )
    size = min(size, _LARGEST_POPULATION)
    tried, proposed = set(map(search.key, search.observations)), dict[str, Point]()
    for point in islice(search.ideas(), 10 * size):
        if len(proposed) < size and (key := search.key(point)) not in tried:
            proposed.setdefault(key, point)
    state = Memory(observations=search.observations, proposed=proposed).model_dump()
    return state, [search.menus[point.menu].recipe(point.changes) for point in proposed.values()]


class _Search:
    def __init__(self, turn: Turn, memory: Memory, trials: list[Trial]) -> None:
        self.turn, self.settings = turn, turn.settings
        self.menus = [Menu(space, index == 0) for index, space in enumerate(turn.spaces)]
        self.watched = list(dict.fromkeys([*self.settings.objectives, *self.settings.limits]))
        self.points = {self.key(each): each for each in memory.observations} | memory.proposed
        self.observations = [*memory.observations, *map(self._observe, trials)]
        self._models: dict[tuple[int, bool], list[Posterior]] = {}

    def key(self, point: Point) -> str:
        return self.menus[point.menu].recipe(point.changes).key

    def ideas(self) -> Iterator[Point]:
        if not self.observations:
            return chain(
                self._openings(), self._variations([Point(menu=0, changes=[])], self._opening())
            )
        leaders = [self._point_of(trial) for trial in self.turn.front or self.turn.leaders]
        if not leaders:  # All failed or broke a limit, so go back to the user's own level.
            leaders = [
                Point(menu=0, changes=[self.turn.level] * (self.turn.level in self.menus[0].levers))
            ]
        return chain([self._vary(leaders[0], boldness=0)], self._variations(leaders, leaders[0]))

    def _point_of(self, trial: Trial) -> Point:
        return self.points[trial.recipe.but(only=None).key]

    def _observe(self, trial: Trial) -> Observation:
        point = self._point_of(trial)
        return Observation(
            menu=point.menu,
            changes=point.changes,
            digest=trial.digest,
            measured_in=trial.measured_in,
            gains={name: math.log(trial.ratios[name]) for name in self.watched if trial.ratios},
            errors={name: trial.errors.get(name, 0) for name in self.watched},
        )

    def _opening(self) -> Point:
        return next(self._openings())

    def _openings(self) -> Iterator[Point]:
        """Mixes of the large levers, the most promising for each objective first."""
        for rank in range(4 + 2 * len(self.watched)):
            for objective, (index, menu) in product(self.watched, enumerate(self.menus)):
                if rank < len(mixes := self._lever_mixes(menu, objective)):
                    yield Point(menu=index, changes=mixes[rank])
                if rank == 1:
                    yield from (
                        Point(menu=index, changes=[*mixes[0], each]) for each in menu.opt_ins
                    )

    def _lever_mixes(self, menu: Menu, objective: Objective) -> list[list[str]]:
        levels = [[], *([level] for level in menu.space.levels[1:])]
        if objective in ("size", "compile_time", "memory"):
            lto = [] if objective == "compile_time" else menu.lto
            levels.sort(
                key=lambda level: -sum(self._prior(menu, False, c, objective).mean for c in level)
            )
            return [mix for level in levels for mix in [[*level, *lto], level]]
        second = levels[min(1, len(levels) - 1)]
        # The first two run side by side, so the second needs no profile.
        return [
            [*menu.lto, *menu.pgo],
            menu.lto,
            [*second, *menu.lto, *menu.pgo],
            menu.pgo,
            second,
            [],
        ]

    def _variations(self, leaders: list[Point], best: Point) -> Iterator[Point]:
        plain = [point for point in leaders if PGO not in point.changes]
        for count in range(1, 10 * _LARGEST_POPULATION):
            if self.turn.front:
                yield self._vary(leaders[self.turn.random.integers(len(leaders))], boldness=1)
            elif plain and PGO in best.changes and count % _WITHOUT_PGO_EVERY == 0:
                yield self._vary(plain[0], boldness=1, fixed=PGO)
            else:
                yield self._vary(best, boldness=1)

    def _vary(self, parent: Point, boldness: float, fixed: str | None = None) -> Point:
        """Draw an effect for every change; keep the parent's that gain, and add the best few others.

        With no boldness the draw is the model's own estimate, which combines all that has worked.
        """
        menu, random = self.menus[parent.menu], self.turn.random
        draw = dict(zip(menu.changes, self._draw(parent, boldness), strict=True))
        kept = [
            each
            for each in parent.changes
            if draw[each] > 0 or (each == PGO and not self.turn.front)
        ]
        barred = {*parent.changes, *menu.idle(kept), *self._broken(parent.menu), fixed}
        if PGO in kept:  # A change that needs a new profile costs two builds.
            shaping = policy_for(menu.space.compiler.family).shaping_the_profile
            draw = {
                c: gain / 2 if gain > 0 and c not in kept and shaping(c.split()) else gain
                for c, gain in draw.items()
            }
        ranked = sorted(
            (change for change in menu.changes if change not in barred), key=lambda c: -draw[c]
        )
        wanted = random.integers(2, 6) if boldness else 6
        changes = kept
        for change in reversed(ranked[:wanted]):
            if boldness or draw[change] > _LAYOUT_NOISE / 2:
                changes = with_change(changes, change)
        idle = menu.idle(changes)
        changes = sorted((c for c in changes if c not in idle), key=lambda c: (c != PGO, -draw[c]))
        return Point(menu=parent.menu, changes=changes[:_MOST_CHANGES])

    def _draw(self, parent: Point, boldness: float) -> Floats:
        """Several objectives are mixed by weights drawn anew, so that candidates spread along the front."""
        key, random = (parent.menu, PGO in parent.changes), self.turn.random
        if key not in self._models:
            self._models[key] = [self._fit(*key, objective) for objective in self.watched]
        weights = random.dirichlet(np.ones(len(self.watched)))
        weights[len(self.settings.objectives) :] *= 0.3
        models = self._models[key]
        draws = [
            each.mean + boldness * each.spread * random.standard_normal(len(each.mean))
            for each in models
        ]
        mixed: Floats = weights @ np.array(draws) / weights.sum()
        return mixed

    def _broken(self, menu: int) -> set[str]:
        """Changes that have been in two failed candidates and no sound one."""
        own = [each for each in self.observations if each.menu == menu]
        failed = [change for each in own if not each.gains for change in each.changes]
        sound = {change for each in own if each.gains for change in each.changes}
        return {change for change in failed if failed.count(change) > 1} - sound

    def _prior(self, menu: Menu, pgo: bool, change: str, objective: Objective) -> priors.Belief:
        name = "opt-in" if change in menu.opt_ins else "-flto" if change in menu.lto else change
        return priors.belief(menu.space.compiler.family, pgo, name, objective)

    def _fit(self, index: int, pgo: bool, objective: Objective) -> Posterior:
        menu = self.menus[index]
        seen = [each for each in self.observations if each.menu == index and each.gains]
        beliefs = [self._prior(menu, pgo, change, objective) for change in menu.changes]
        rows, gains, errors = [], [], []
        first_of: dict[str, Floats] = {}
        # A generation's ratios share the baseline's runs, and so its luck: each gets an offset.
        offsets = sorted({each.measured_in for each in seen})
        for each in seen:
            row = np.concatenate(
                [np.isin(menu.changes, each.changes), np.equal(offsets, each.measured_in), [1.0]]
            )
            same = first_of.setdefault(each.digest, row)
            if differs := (row - same)[
                : len(beliefs)
            ].any():  # The same binary: those changes do nothing.
                row[: len(beliefs)] -= same[: len(beliefs)]
                row[len(beliefs) :] = 0
            # What a flag does with a profile says only a little about what it does without.
            noise = _LAYOUT_NOISE * (1 if (PGO in each.changes) == pgo else 4)
            rows.append(row)
            gains.append(0 if differs else each.gains[objective])
            errors.append(1e-4 if differs else math.hypot(each.errors[objective], noise))
        beliefs += [priors.Belief(0, 0.01)] * len(offsets) + [priors.Belief(0, 1)]
        mean, spread = np.array(beliefs, float).T
        design = np.array(rows).reshape(len(rows), len(beliefs))
        posterior = fit(design, np.array(gains), np.array(errors), mean, spread)
        return Posterior(posterior.mean[: len(menu.changes)], posterior.spread[: len(menu.changes)])
