"""Cuts the winner down to the flags that matter, and measures each one's share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from burnish.toolchain.flags import is_level, option_of
from burnish.toolchain.recipe import Recipe
from burnish.tune.heats import Heats
from burnish.tune.levers import Change, levers_of, together
from burnish.tune.objectives import FLAG_COST, NEGLIGIBLE
from burnish.tune.records import Share

#: So many more flags must gain one standard error more.
_FLAGS_AN_ERROR = 12
_MOST_PARTS = 16
_MOST_PASSES = 8
#: How many of the likeliest flags to try keeping. If time is short, the first counts are tried.
_KEPT_COUNTS = [0, 4, 2, 8, 1]


@dataclass
class Trimmer:
    heats: Heats
    #: What the search believes each flag to give, if it has beliefs.
    expected: Mapping[str, float]

    def __post_init__(self) -> None:
        self.baseline, self.first = (
            self.heats.baseline,
            self.heats.experiment.settings.objectives[0],
        )

    def ranked(self, leaders: Sequence[Recipe]) -> list[Recipe]:
        """Best first, by one race of them all. The search measured them at different times."""
        heats = self.heats
        if len(leaders) > 1:
            heats.race(leaders, share=0.1)
        # There may be no time to cut a long line down, so noise alone must not bring it to the top.
        flag_cost = max(FLAG_COST, max(heats.errors.values(), default=0) / _FLAGS_AN_ERROR)

        def merit(recipe: Recipe) -> float:
            if recipe not in heats.gains:
                return -math.inf
            return heats.gains[recipe][self.first] - flag_cost * len(recipe.flags)

        return sorted(leaders, key=merit, reverse=True)

    def trim(self, winner: Recipe) -> tuple[Recipe, list[Share]]:
        """Leave out each part in turn; drop those that were not missed; and repeat while time lasts."""
        heats, losses = self.heats, dict[Change, float]()
        winner = self._likeliest_flags_of(winner)
        for _ in range(_MOST_PASSES):
            variants = {part: self._without(winner, part) for part in self._parts(winner)}
            if not variants or not heats.race([winner, *variants.values()], share=0.35):
                break
            measured = {
                part: heats.loss(each, winner)
                for part, each in variants.items()
                if each in heats.gains
            }
            losses |= measured
            spare = [
                part for part in measured if measured[part] < self._bar(variants[part], winner)
            ]
            if not spare:
                break
            spare.sort(key=measured.__getitem__)
            shorter = self._without_spare(winner, spare)
            if shorter == winner:  # A second look says that it was needed after all.
                losses[spare[0]] = heats.loss(variants[spare[0]], winner)
            winner = shorter
        return winner, self._shares(winner, losses)

    def better_without_pgo(self, leader: Recipe | None) -> Recipe | None:
        gains = self.heats.gains
        plain = [recipe for recipe in gains if not recipe.pgo and gains[recipe][self.first] > 0]
        if leader and plain and self.heats.has_time_for(3):
            self.heats.race([leader, *plain[-2:]], share=0.2)
            plain = [recipe for recipe in [leader, *plain[-2:]] if recipe in gains]
        return max(plain, key=lambda recipe: gains[recipe][self.first], default=leader)

    def _levers_in(self, recipe: Recipe) -> list[Change]:
        """A lever leaves whole: `-march` without its `-ffp-contract=off` would change results."""
        space = self.baseline.space_of(recipe)
        levers = [Change(each.flags, each.pgo) for each in levers_of(space) if each.is_in(recipe)]
        levels = [Change((flag,)) for flag in recipe.flags if is_level(flag)]
        found = dict.fromkeys([*levers, *levels])
        return [each for each in found if each.flags != (self.baseline.level,)]

    def _flags_in(self, recipe: Recipe) -> list[Change]:
        """Those that are no lever, the likeliest to matter first."""
        taken = {*self.baseline.space_of(recipe).pinned, *together(self._levers_in(recipe)).flags}
        flags = [flag for flag in recipe.flags if flag not in taken and not is_level(flag)]
        flags.sort(key=lambda flag: -self.expected.get(flag, 0))
        return [Change((flag,)) for flag in flags]

    def _likeliest_flags_of(self, winner: Recipe) -> Recipe:
        """A few builds cut a line of any length down, where leaving out each flag takes one for each."""
        flags = self._flags_in(winner)
        counts = [count for count in _KEPT_COUNTS if count < len(flags)]
        counts = sorted(counts[: int(min(len(counts), max(0, self.heats.affordable())))])
        if not self.expected or len(flags) <= 3 or not counts:
            return winner
        options = [self._without(winner, together(flags[count:])) for count in counts]
        self.heats.race([winner, *options], share=0.25)
        return self._first_as_good(options, winner)

    def _parts(self, recipe: Recipe) -> list[Change]:
        """Single flags, or as few together as the time left allows; two builds are kept for afterwards.

        Levers come last, since they usually stay, and each may need a profile of its own.
        """
        flags, affordable = self._flags_in(recipe), self.heats.affordable()
        items = [*flags, *self._levers_in(recipe)]
        count = int(min(len(items), _MOST_PARTS, affordable - 2 if affordable > 4 else affordable))
        if count < min(2, len(items)):
            return []
        if count >= len(flags):
            return items[:count]
        groups = np.array_split(np.arange(len(flags)), count)
        return [together(flags[index] for index in group) for group in groups]

    def _without(self, recipe: Recipe, part: Change) -> Recipe:
        """What the part had replaced comes back: the baseline's level, or a pinned flag."""
        level = (self.baseline.level,) * any(map(is_level, part.flags))
        pinned = tuple(
            flag
            for flag in self.baseline.space_of(recipe).pinned
            if option_of(flag) in part.options
        )
        return Change((*level, *pinned)).applied_to(part.removed_from(recipe))

    def _without_spare(self, winner: Recipe, spare: list[Change]) -> Recipe:
        """Flags that can each be spared cannot always be spared together."""
        counts = dict.fromkeys([len(spare), math.ceil(len(spare) / 2), 1])
        options = [self._without(winner, together(spare[:n])) for n in counts]
        if len(options) > 1 and self.heats.has_time_for(len(options) + 1):
            self.heats.race([winner, *options], share=0.5)
        return self._first_as_good(options, winner)

    def _first_as_good(self, options: list[Recipe], winner: Recipe) -> Recipe:
        loss = self.heats.loss
        best = min([winner, *options], key=lambda recipe: loss(recipe, winner))
        return next((each for each in options if loss(each, best) < self._bar(each, best)), best)

    def _bar(self, shorter: Recipe, longer: Recipe) -> float:
        """What the further flags must give to stay. A lever is known to help, and need not outdo noise."""
        levers = levers_of(self.baseline.space_of(longer))
        if any(each.is_in(longer) and not each.is_in(shorter) for each in levers):
            return NEGLIGIBLE
        further = max(0, len(longer.flags) - len(shorter.flags) - 1)
        return max(NEGLIGIBLE, self.heats.errors.get(shorter, 0)) + FLAG_COST * further

    def _shares(self, winner: Recipe, losses: dict[Change, float]) -> list[Share]:
        """From the last pass that left each flag out alone, or else in a group; None if none did."""
        left, shares = together([*self._levers_in(winner), *self._flags_in(winner)]).words, []
        newest_first = list(losses)[::-1]
        for part in sorted(newest_first, key=lambda each: len(each.words)):
            if set(part.words) <= set(left):
                ratio = math.exp(losses[part]) if math.isfinite(losses[part]) else None
                shares.append(Share(flags=part.words, ratio=ratio))
                left = [word for word in left if word not in part.words]
        shares.sort(key=lambda share: -(share.ratio or 0))
        return shares + [Share(flags=[word]) for word in left]
