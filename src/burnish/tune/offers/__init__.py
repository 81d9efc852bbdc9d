"""Levers that cost something besides flags. They are tried on top of the winner, and only offered.

Each module here has `offers(ground)`, and is named as `--allow` knows it.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import get_args

from burnish.config.tune import OfferName, Space
from burnish.measure.hotspots import TimeSpent
from burnish.records import Record
from burnish.toolchain.flags import override
from burnish.toolchain.flags.probe import Probe
from burnish.toolchain.flags.space import FlagSpace
from burnish.toolchain.plan import Plan
from burnish.toolchain.recipe import Recipe


class Offer(Record):
    name: OfferName
    title: str
    cost: str
    #: Whether the profile gives reason to try it unasked.
    is_suggested: bool = True
    flags: tuple[str, ...] = ()
    libs: tuple[str, ...] = ()
    #: Another compiler's, whose strongest build then takes the place of the winner's flags.
    space: FlagSpace | None = None

    @property
    def is_likely(self) -> bool:
        """Where these are suggested they usually gain; the others seldom do."""
        return self.name in ("allocator", "binding")

    def applied_to(self, recipe: Recipe) -> Recipe:
        if space := self.space:
            flags = override([space.levels[0], *(space.lto or ())], space.pinned)
            return recipe.but(flags=tuple(flags), pgo=space.pgo, compiler=space.compiler.command)
        return recipe.but(
            flags=tuple(override(recipe.flags, self.flags)), libs=(*recipe.libs, *self.libs)
        )

    def is_in(self, recipe: Recipe) -> bool:
        is_its_compiler = not self.space or recipe.compiler == self.space.compiler.command
        return is_its_compiler and {*self.flags[:1], *self.libs} <= {*recipe.flags, *recipe.libs}


@dataclass(frozen=True)
class Ground:
    """What is known of the subject when the offers are chosen."""

    plan: Plan
    probe: Probe
    wanted: Space
    spent: TimeSpent
    #: Whether it loads shared libraries of its own.
    has_libraries: bool


def offers_on(ground: Ground) -> list[Offer]:
    """A compiler comes first, since it replaces the flags that the others add to."""
    modules = (import_module(f"{__name__}.{name}") for name in get_args(OfferName))
    return [offer for module in modules for offer in module.offers(ground)]
