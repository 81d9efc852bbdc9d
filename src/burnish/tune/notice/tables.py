"""The experiments' tables, in the paper's metrics: speedup (S) and reductions (MR, CR)."""

from collections.abc import Sequence
from itertools import product

import moocore
import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from burnish.config.tune import Objective
from burnish.measure.statistics import Comparison, compare
from burnish.tune.notice.design import FRONT_SEARCHES, OBJECTIVES, TRADE_OFF
from burnish.tune.notice.measuring import Contest, Contestant

METRICS: dict[Objective, str] = {"time": "S", "memory": "MR (%)", "cpu": "CR (%)"}
_NAMES = {"random": "RS", "genetic": "GA", "novelty": "NS", "novelty2": "NS-II", "nsga2": "NSGA-II"}

#: Hypervolume is measured from this multiple of the worst cost seen.
_REFERENCE = 1.1


def label(method: str) -> str:
    return _NAMES.get(method, method.removeprefix("-"))


def metric(objective: Objective, ratio: float) -> float:
    return ratio if objective == "time" else 100 * (1 - 1 / ratio)


def _average(contestant: Contestant, objective: Objective) -> float:
    """The paper's code quality. The mean over the programs is geometric, as the searches' fitness is."""
    return metric(objective, contestant.comparisons[objective].ratio)


def _percent(ratio: float) -> float:
    return 100 * (ratio - 1)


def _aiming_at(contest: Contest, objective: Objective) -> list[Contestant]:
    return [
        each
        for each in contest.contestants
        if each.objective in (objective, None) and not each.failure
    ]


def repeats(rq1: Contest) -> pd.DataFrame:
    """Each winner's result, beside the figure that it was chosen on."""
    return pd.DataFrame(
        {
            "metric": METRICS[objective],
            "method": label(each.method),
            "repeat": each.repeat,
            "value": _average(each, objective),
            "low": metric(objective, each.comparisons[objective].low),
            "high": metric(objective, each.comparisons[objective].high),
            "claimed": each.claimed and metric(objective, each.claimed),
            "flags": " ".join(each.recipe.flags) + " (PGO)" * each.recipe.pgo,
        }
        for objective in OBJECTIVES
        for each in _aiming_at(rq1, objective)
    )


def progress(rq1: Contest) -> pd.DataFrame:
    """Over the repeats, the best that a search had seen after each evaluation that all of them made."""
    rows = []
    for objective in OBJECTIVES:
        curves: dict[str, list[list[float]]] = {}
        for each in rq1.contestants:
            if each.objective == objective and each.progress:
                curves.setdefault(label(each.method), []).append(each.progress)
        for method, own in curves.items():
            for number, ratios in enumerate(zip(*own, strict=False), start=1):
                values = [metric(objective, ratio) for ratio in ratios]
                rows.append(
                    [
                        METRICS[objective],
                        method,
                        number,
                        np.median(values),
                        min(values),
                        max(values),
                    ]
                )
    return pd.DataFrame(rows, columns=["metric", "method", "evaluations", "best", "least", "most"])


def table_iii(rq1: Contest) -> pd.DataFrame:
    """Medians over the repeats."""
    return repeats(rq1).pivot_table("value", "metric", "method", "median", sort=False).reset_index()


def contrast(first: Sequence[float], second: Sequence[float]) -> dict[str, float]:
    """Mann and Whitney's two-sided test, and Vargha and Delaney's A12: the chance that `first` is higher."""
    test = mannwhitneyu(first, second)
    return {"p": float(test.pvalue), "A12": float(test.statistic) / (len(first) * len(second))}


def significance(rq1: Contest) -> pd.DataFrame:
    table = repeats(rq1).dropna(subset="claimed")
    values = {
        key: list(group["value"]) for key, group in table.groupby(["metric", "method"], sort=False)
    }
    return pd.DataFrame(
        {"metric": name, "method": method, "against": "NS", **contrast(own, values[name, "NS"])}
        for (name, method), own in values.items()
        if method != "NS" and (name, "NS") in values
    )


def against_levels(rq1: Contest) -> pd.DataFrame:
    """Each search's gain over the level that did best, and how many repeats are surely on each side."""
    groups: dict[tuple[Objective, str], list[Comparison]] = {}
    for objective in OBJECTIVES:
        for each in _aiming_at(rq1, objective):
            if not each.is_level and objective in each.over_levels:
                groups.setdefault((objective, each.method), []).append(each.over_levels[objective])
    return pd.DataFrame(
        {
            "metric": METRICS[objective],
            "method": label(method),
            "gain (%)": _percent(float(np.median([each.ratio for each in runs]))),
            "least": _percent(min(each.ratio for each in runs)),
            "most": _percent(max(each.ratio for each in runs)),
            "repeats": len(runs),
            "ahead": sum(each.low > 1 for each in runs),
            "behind": sum(each.high < 1 for each in runs),
        }
        for (objective, method), runs in groups.items()
    )


def carried_over(rq2: Contest) -> pd.DataFrame:
    """Each winner's gain over each level. The interval is over the programs, not the rounds."""
    rows = []
    for objective in OBJECTIVES:
        for own, level in product(_aiming_at(rq2, objective), repeat=2):
            if level.is_level and not own.is_level:
                gains = np.divide(own.by_program[objective], level.by_program[objective])
                found = compare(gains, np.ones_like(gains))
                rows.append(
                    {
                        "metric": METRICS[objective],
                        "method": label(own.method),
                        "against": label(level.method),
                        "gain (%)": _percent(found.ratio),
                        "low": _percent(found.low) if found.low else None,
                        "high": _percent(found.high) if found.low else None,
                        "programs": len(gains),
                        "ahead": int(np.sum(gains > 1)),
                    }
                )
    return pd.DataFrame(rows)


def sensitivity(rq2: Contest) -> pd.DataFrame:
    """Figure 6's data."""
    return pd.DataFrame(
        {
            "metric": METRICS[objective],
            "method": label(each.method),
            "program": index,
            "value": metric(objective, ratio),
        }
        for objective in OBJECTIVES
        for each in _aiming_at(rq2, objective)
        for index, ratio in enumerate(each.by_program[objective])
    )


def side_effects(rq1: Contest) -> pd.DataFrame:
    """Figure 7's data: what the flags that were chosen for speed do to memory and CPU use."""
    rows = pd.DataFrame(
        {
            "method": label(each.method),
            **{METRICS[name]: _average(each, name) for name in OBJECTIVES},
        }
        for each in _aiming_at(rq1, "time")
    )
    return rows.groupby("method", sort=False).median().reset_index()


def fronts(rq4: Contest) -> pd.DataFrame:
    """Figure 8's data."""
    sound = [each for each in rq4.contestants if not each.failure]
    points = [
        ("O0", 0, rq4.baseline),
        *((label(each.method), each.repeat, each.values) for each in sound),
    ]
    return pd.DataFrame(
        {
            "method": method,
            "repeat": repeat,
            "time_s": values["time"],
            "memory_bytes": values["memory"],
        }
        | {METRICS[name]: metric(name, rq4.baseline[name] / values[name]) for name in OBJECTIVES}
        for method, repeat, values in points
    )


def hypervolumes(rq4: Contest) -> pd.DataFrame:
    """Medians over the repeats, of costs as shares of -O0's; the levels count as one front."""
    groups: dict[str, dict[int, list[list[float]]]] = {}
    for each in rq4.contestants:
        if not each.failure:
            method = "levels" if each.is_level else label(each.method)
            costs = [1 / each.comparisons[name].ratio for name in TRADE_OFF]
            groups.setdefault(method, {}).setdefault(each.repeat, []).append(costs)
    every = [row for runs in groups.values() for rows in runs.values() for row in rows]
    worst = np.max([[1.0, 1.0], *every], axis=0)
    volumes = {
        method: [float(moocore.hypervolume(rows, ref=_REFERENCE * worst)) for rows in runs.values()]
        for method, runs in groups.items()
    }
    novelty, nsga = map(label, FRONT_SEARCHES)
    return pd.DataFrame(
        {"method": method, "hypervolume": np.median(each), "least": min(each), "most": max(each)}
        | (contrast(each, volumes[novelty]) if method == nsga and novelty in volumes else {})
        for method, each in volumes.items()
    )
