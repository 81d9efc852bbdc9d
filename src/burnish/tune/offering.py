"""Tries the offers on top of the leader, and decides which are worth confirming."""

from collections.abc import Sequence
from functools import reduce

from burnish.toolchain.recipe import Recipe
from burnish.tune.heats import Heats
from burnish.tune.offers import Offer

#: No one takes on a dependency for less.
_WORTH_ITS_COST = 0.02


def gaining_offers(heats: Heats, leader: Recipe, offers: Sequence[Offer]) -> list[Offer]:
    """The best of each kind, if it gains; best first."""
    # Time may run out, and those that change only the link need no new profile.
    in_turn = sorted(offers, key=lambda each: (not each.libs, bool(each.space)))
    tried = {offer.applied_to(leader): offer for offer in in_turn}
    heats.race([leader, *tried], share=0.6)
    best_of_kind: dict[str, Offer] = {}
    for recipe in sorted(tried, key=lambda each: heats.loss(each, leader)):
        # One that only seems to gain would take full builds to be found out.
        if -heats.loss(recipe, leader) - heats.errors.get(recipe, 0) > _WORTH_ITS_COST:
            best_of_kind.setdefault(tried[recipe].name, tried[recipe])
    return list(best_of_kind.values())


def with_offers(
    winner: Recipe, gaining: Sequence[Offer], allowed: Sequence[str]
) -> tuple[list[Recipe], dict[str, Recipe]]:
    """The builds that `allowed` lets come before the winner; and by name, those to offer. Best first."""

    def stacked(chosen: Sequence[Offer]) -> Recipe:
        # A static program cannot load an allocator, so of the two only the better is taken.
        first_link = next((each for each in chosen if each.libs), None)
        compatible = [each for each in chosen if not each.libs or each == first_link]
        # A compiler replaces the flags that the others add to.
        compatible.sort(key=lambda each: not each.space)
        return reduce(lambda recipe, offer: offer.applied_to(recipe), compatible, winner)

    free = [each for each in gaining if each.name in allowed]
    offered: dict[str, Recipe] = {
        each.name: stacked([each, *free]) for each in gaining if each not in free
    }
    if (everything := stacked(gaining)) not in [*offered.values(), stacked(free)]:
        offered = {"all": everything} | offered
    return list(dict.fromkeys([stacked(free), stacked(free[:1])])) if free else [], offered
