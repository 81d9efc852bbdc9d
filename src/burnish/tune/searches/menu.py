"""A candidate as `auto` sees it: a compiler, and a set of changes to its strongest level."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from burnish.config.tune import Objective
from burnish.toolchain.flags import level_of, option_of, override
from burnish.toolchain.policy import policy_for
from burnish.toolchain.recipe import Recipe
from burnish.toolchain.space import FlagSpace, state_name
from burnish.tune.searches.priors import Belief, belief

#: A change is a move's flags joined by spaces, or this.
PGO = "pgo"


@cache
def options_of(change: str) -> set[str]:
    return set(map(option_of, change.split()))


@dataclass(frozen=True)
class Menu:
    """The changes that one compiler offers."""

    space: FlagSpace
    is_subjects_own: bool

    @cached_property
    def lto(self) -> list[str]:
        return [" ".join(self.space.lto)] if self.space.lto else []

    @cached_property
    def pgo(self) -> list[str]:
        return [PGO] * self.space.pgo

    @cached_property
    def opt_ins(self) -> list[str]:
        return [" ".join(move) for move in self.space.opt_ins]

    @cached_property
    def levers(self) -> list[str]:
        return [*self.space.levels[1:], *self.lto, *self.pgo, *self.opt_ins]

    @cached_property
    def changes(self) -> list[str]:
        return list(dict.fromkeys([*self.levers, *(" ".join(move) for move in self.space.moves())]))

    def indices(self, changes: Iterable[str]) -> list[int]:
        return [self._index[change] for change in changes]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {change: index for index, change in enumerate(self.changes)}

    def prior(self, change: str, pgo: bool, objective: Objective) -> Belief:
        name = "opt-in" if change in self.opt_ins else "-flto" if change in self.lto else change
        return belief(self.space.compiler.family, pgo, name, objective)

    def recipe(self, changes: Iterable[str]) -> Recipe:
        ordered = sorted(changes, key=lambda change: (change not in self.levers, change))
        flags = [flag for change in ordered if change != PGO for flag in change.split()]
        return Recipe(
            flags=tuple(override(override(self.space.levels[:1], self.space.pinned), flags)),
            pgo=PGO in ordered,
            compiler=None if self.is_subjects_own else self.space.compiler.command,
        )

    @cached_property
    def reshaping(self) -> set[str]:
        """The changes that need a profile of their own, and so cost two builds."""
        policy = policy_for(self.space.compiler.family)
        return {change for change in self.changes if policy.shaping_the_profile(change.split())}

    def idle(self, changes: Collection[str]) -> set[str]:
        """The changes that would do nothing, because the level or the profile implies them."""
        level = level_of([*self.space.levels[:1], *changes])
        return self._idle_in[state_name(level, PGO in changes)]

    @cached_property
    def _idle_in(self) -> dict[str, set[str]]:
        implied = {state: set(flags) for state, flags in self.space.implied.items()}
        return defaultdict(set) | {
            state: {change for change in self.changes if flags.issuperset(change.split())}
            for state, flags in implied.items()
        }


def with_change(changes: Iterable[str], change: str) -> list[str]:
    """It takes the place of any that sets the same option."""
    return [*(each for each in changes if not options_of(each) & options_of(change)), change]
