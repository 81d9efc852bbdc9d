"""Turns runs into ratios, and ranks candidates by them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from burnish.config import Subject, Tune
from burnish.config.tune import Objective
from burnish.measure.bench import Program, Reading
from burnish.tune.records import Trial, Values

Floats = NDArray[np.float64]

#: The objectives that come from running the program. The others come from building it.
MEASURED: tuple[Objective, ...] = ("time", "cpu", "memory", "printed")

#: A long flag line must earn its length, because there may be no time to cut it down.
_FLAG_COST = 0.0006


def geometric_mean(values: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values))


def as_cost(objective: Objective, value: float, subjects: Sequence[Subject]) -> float:
    """Lower is better. Applied to a cost, it gives the value back."""
    prints = subjects[0].prints
    return 1 / value if objective == "printed" and prints and prints.maximise else value


def build_values(program: Program) -> Values:
    return {
        "size": geometric_mean([build.size_bytes for build in program.builds]),
        "compile_time": geometric_mean([max(build.compile_s, 1e-3) for build in program.builds]),
    }


def round_values(readings: Sequence[Reading]) -> Values:
    """One run of each workload, as one number for each objective."""
    return {
        objective: geometric_mean([getattr(reading, objective) for reading in readings])
        for objective in MEASURED
        if readings and getattr(readings[0], objective)
    }


def spread(values: Floats) -> float:
    """A standard deviation that outliers do not inflate: the scaled median absolute deviation."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def standard_error(gains: Floats, noise: float) -> float:
    """Of the median of log ratios. The baseline's `noise` stands in for two more observations."""
    variance = (2 * 2 * noise**2 + (len(gains) - 1) * spread(gains) ** 2) / (len(gains) + 1)
    return 1.25 * math.sqrt(variance / len(gains))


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
        - _FLAG_COST * len(trial.recipe.flags)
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
