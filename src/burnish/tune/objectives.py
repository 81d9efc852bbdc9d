"""Ranks candidates by their ratios to the baseline."""

import math
from collections.abc import Sequence

import numpy as np

from burnish.config import Tune
from burnish.config.tune import Objective
from burnish.measure.costs import Values
from burnish.measure.statistics import Floats
from burnish.tune.records import Trial

#: A long flag line must earn its length, because there may be no time to cut it down.
FLAG_COST = 0.0006
#: A flag that gives less than this is not worth shipping.
NEGLIGIBLE = 0.004


def within_limits(ratios: Values, settings: Tune) -> bool:
    return all(ratios[objective] * (1 + limit) >= 1 for objective, limit in settings.limits.items())


def merit(trial: Trial, settings: Tune) -> float:
    """The first objective's log ratio, less one standard error and a little for each flag."""
    if trial.failure or not within_limits(trial.ratios, settings):
        return -math.inf
    first = settings.objectives[0]
    return (
        math.log(trial.ratios[first])
        - trial.errors.get(first, 0)
        - FLAG_COST * len(trial.recipe.flags)
    )


def cost_matrix(ratios: Sequence[Values], objectives: Sequence[Objective]) -> Floats:
    """A row for each candidate, of its costs as shares of the baseline's."""
    return np.array([[1 / each[objective] for objective in objectives] for each in ratios])


def pareto_indices(costs: Floats, most: int) -> list[int]:
    """The rows that no other beats on everything; if over `most`, the least crowded of them."""
    if not len(costs):
        return []
    import moocore  # Slow to import, and one objective needs no front.

    front = np.flatnonzero(moocore.is_nondominated(costs))
    if len(front) > most:
        front = front[np.argsort(-crowding(costs[front]), kind="stable")[:most]]
    return sorted(map(int, front), key=lambda index: costs[index, 0])


def crowding(costs: Floats) -> Floats:
    from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance

    return np.asarray(calc_crowding_distance(costs), float)
