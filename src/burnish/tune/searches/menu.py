"""A candidate as `auto` sees it: a compiler, and a set of changes to its strongest level."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from burnish.toolchain.flags import option_of, override
from burnish.toolchain.recipe import Recipe
from burnish.toolchain.space import FlagSpace

#: A change is a move's flags joined by spaces, or this.
PGO = "pgo"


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

    def recipe(self, changes: Iterable[str]) -> Recipe:
        ordered = sorted(changes, key=lambda change: (change not in self.levers, change))
        flags = [flag for change in ordered if change != PGO for flag in change.split()]
        return Recipe(
            flags=tuple(override(override(self.space.levels[:1], self.space.pinned), flags)),
            pgo=PGO in ordered,
            compiler=None if self.is_subjects_own else self.space.compiler.command,
        )

    def idle(self, changes: Iterable[str]) -> set[str]:
        """The changes that would do nothing, because the level or the profile implies them."""
        recipe = self.recipe(change for change in changes if change in self.levers)
        implied = self.space.implied_by(recipe.flags, recipe.pgo)
        return {change for change in self.changes if implied.issuperset(change.split())}


def with_change(changes: Iterable[str], change: str) -> list[str]:
    """It takes the place of any that sets the same option."""
    return [*(each for each in changes if not options_of(each) & options_of(change)), change]
