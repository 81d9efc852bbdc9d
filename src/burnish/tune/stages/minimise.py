"""Chooses what to confirm: races the leaders, trims the winner, and reduces the failures."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice

from burnish.process.machine import require_machine
from burnish.toolchain.recipe import Recipe
from burnish.tune.budget import BudgetLeft, Clock
from burnish.tune.experiment import Experiment
from burnish.tune.heats import Heats
from burnish.tune.offering import gaining_offers, with_offers
from burnish.tune.offers import Offer
from burnish.tune.programs import ProgramMaker, open_lanes, open_maker
from burnish.tune.records import Baseline, Finalists, Selection, Share
from burnish.tune.reducing import reduce_failures
from burnish.tune.trimming import Trimmer

#: Each takes full builds to confirm.
_MOST_OFFERS = 4
_BUILDS_TO_TRIM = 6


def choose_finalists(
    experiment: Experiment, baseline: Baseline, selection: Selection, threads: int, clock: Clock
) -> Finalists:
    require_machine(baseline.machine, experiment.folder)
    budget, progress = BudgetLeft(experiment, baseline, selection), selection.progress

    def deadline(offers: int) -> float:
        return clock.began + budget.total_s - progress.spent_s - budget.closing_s(offers)

    settings, shares = experiment.settings, list[Share]()
    with (
        open_maker(experiment, threads, baseline) as maker,
        open_lanes(experiment, baseline.program, baseline.lanes(threads)) as lanes,
    ):
        reduce_by = time.monotonic() + (budget.reduce_s if experiment.budget.time else math.inf)
        findings = reduce_failures(
            selection.suspects, maker, lanes.alone, reduce_by, experiment.closing
        )
        heats_until = partial(Heats, experiment, baseline, maker, lanes, progress.build_s)
        builds_left = (experiment.budget.builds or math.inf) - progress.builds
        heats = heats_until(deadline(0) - budget.offers_s, builds_left)
        trimmer = Trimmer(heats, selection.expected_gains)
        ratios = _hopefuls(experiment, selection, heats)
        ranked = trimmer.ranked(list(ratios))
        plain = next((recipe for recipe in ranked if not recipe.pgo), None)
        shortened = cache(partial(_without_idle_flags, baseline, maker))
        with ThreadPoolExecutor(threads) as pool:
            front = list(pool.map(shortened, [trial.recipe for trial in selection.front]))
        contenders, plain = [*map(shortened, ranked[:1]), *ranked[1:]], plain and shortened(plain)
        untuned, built_before = Recipe(only=tuple(baseline.hot) or None), maker.builds
        gaining = _gaining_offers(budget, heats_until, contenders[0] if contenders else untuned)
        for_offers = maker.builds - built_before  # They come on top of a budget of builds.
        if contenders and settings.minimise:
            wanted = len(with_offers(untuned, gaining, settings.allow)[1])
            heats.deadline = deadline(min(wanted, budget.shipped_offers))
            heats.most_builds += for_offers
            maker.give_up_at(heats.deadline + progress.build_s / 2)
            winner, shares = trimmer.trim(contenders[0])
            contenders.insert(0, winner)
            plain = trimmer.better_without_pgo(plain)
    allowed, offered = with_offers([*contenders, untuned][0], gaining, settings.allow)
    in_time = sum(time.monotonic() < deadline(count + 1) for count in range(_MOST_OFFERS))
    return Finalists(
        offers=dict(islice(offered.items(), max(in_time, budget.shipped_offers))),
        contenders=list(dict.fromkeys([*allowed, *contenders]))[: 3 + bool(settings.allow)],
        promise=ratios[ranked[0]] if ranked else 1,
        without_pgo=plain,
        front=front,
        shares=shares,
        findings=findings,
        spent_s=progress.spent_s + clock.elapsed,
        builds=progress.builds + maker.builds - for_offers,
    )


def _hopefuls(experiment: Experiment, selection: Selection, heats: Heats) -> dict[Recipe, float]:
    """The leaders that gain, with their ratios, and the mix that the search's model expects most of."""
    first = experiment.settings.objectives[0]
    ratios = {
        trial.recipe: trial.ratios[first] for trial in selection.leaders if trial.ratios[first] > 1
    }
    if ratios and selection.expected_gains and heats.affordable() > _BUILDS_TO_TRIM:
        ratios |= {each: 1 for each in selection.population[:1] if each not in ratios}
    return ratios


def _gaining_offers(
    budget: BudgetLeft, heats_until: Callable[[float], Heats], leader: Recipe
) -> list[Offer]:
    """What the user has allowed is tried, however little time is left."""
    allow, offers = (
        budget.experiment.settings.allow,
        budget.experiment.tries(budget.baseline.offers),
    )
    if not budget.offers_s:
        offers = [each for each in offers if each.name in allow]
    if not offers:
        return []
    seconds = max(budget.offers_s, 4 * len(offers) * budget.candidate_s * bool(allow))
    has_limit = math.isfinite(budget.total_s)
    return gaining_offers(
        heats_until(time.monotonic() + seconds if has_limit else math.inf), leader, offers
    )


def _without_idle_flags(baseline: Baseline, maker: ProgramMaker, recipe: Recipe) -> Recipe:
    """The compiler's list of what a level implies is only a hint, since one flag can switch on another."""
    space = baseline.space_of(recipe)
    implied = space.implied_by(recipe.flags, recipe.pgo) - set(space.pinned)
    shorter = recipe.but(flags=tuple(flag for flag in recipe.flags if flag not in implied))
    known = maker.lookup(recipe)
    return (
        shorter
        if shorter != recipe and known and maker.build(shorter).digest == known.digest
        else recipe
    )
