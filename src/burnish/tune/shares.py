"""What each part of the winner gives, in figures that agree with the confirmed whole."""

from typing import Any

from burnish.config.tune import Objective
from burnish.tune.levers import Change
from burnish.tune.levers.pgo import PGO
from burnish.tune.records import Share
from burnish.tune.stages.confirm import Confirmation


def shares_of(
    confirmation: Confirmation, trimmed: list[Share], first: Objective
) -> list[dict[str, Any]]:
    """Effects overlap, so `share` is of the sum of the losses, not of the whole gain."""
    shares = sorted(_measured(confirmation, trimmed, first), key=lambda each: -(each.ratio or 0))
    total = sum(max(0, each.ratio - 1) for each in shares if each.ratio)
    return [
        each.model_dump()
        | {"share": max(0, each.ratio - 1) / total if each.ratio and total else None}
        for each in shares
    ]


def _measured(confirmation: Confirmation, trimmed: list[Share], first: Objective) -> list[Share]:
    best, plain = confirmation.best, confirmation.without_pgo
    if not best:
        return []
    whole, words = best.ratios[first], Change(best.recipe.flags, best.recipe.pgo).words
    own = [each for each in trimmed if set(each.flags) <= set(words)]
    if any(each.ratio for each in own):
        # The trimmer timed the search's builds, and briefly, so a part can seem to exceed the whole.
        # And it saw one layout, so for PGO the confirmed build without it knows better.
        by_pgo = whole / min(plain.ratios[first], whole) if plain else whole
        measured = [
            each.but(ratio=min(each.ratio, by_pgo if each.flags == PGO.words else whole))
            for each in own
            if each.ratio
        ]
        rest = [word for each in own if not each.ratio for word in each.flags]
        if plain and PGO.name in rest:
            rest.remove(PGO.name)
            measured.append(Share(flags=PGO.words, ratio=by_pgo))
        return measured + [Share(flags=rest)] * bool(rest)
    # There was no time to leave anything out, but the confirmation has done that much.
    if plain and plain.recipe == PGO.removed_from(best.recipe):
        flags_alone = min(plain.ratios[first], whole)
        return [
            Share(flags=PGO.words, ratio=whole / flags_alone),
            Share(flags=list(best.recipe.flags), ratio=flags_alone),
        ]
    return [Share(flags=words, ratio=whole)]
