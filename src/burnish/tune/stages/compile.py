"""Builds one shard of a generation, for as long as its share of the budget lasts."""

import math
import time
from functools import partial

from burnish.tune.budget import BudgetLeft, Clock
from burnish.tune.experiment import Experiment
from burnish.tune.first_gain import ship_first
from burnish.tune.programs import open_maker
from burnish.tune.records import Baseline, Built, Selection


def compile_shard(
    experiment: Experiment,
    baseline: Baseline,
    selection: Selection,
    shard: int,
    threads: int,
    clock: Clock,
) -> Built:
    shards, build_s = experiment.settings.shards, selection.progress.build_s
    budget = BudgetLeft(experiment, baseline, selection)
    # However small the budget, the first candidates are tried: they hold most of the gain.
    is_first = selection.progress.generation == 0
    left_s = (
        math.inf
        if is_first
        else budget.search_left_s - budget.anchors_s - threads * selection.progress.measure_s
    )
    if left_s < build_s:
        return Built(candidates=[], builds=0, busy_s=0, threads=threads, spent_s=clock.elapsed)
    most = len(range(shard, int(min(budget.builds, len(selection.population))), shards))
    with open_maker(experiment, threads, baseline) as maker:
        # A build that runs a little over is worth finishing; minimising makes up the time.
        maker.give_up_at(clock.began + left_s + build_s / 2)
        if experiment.search.races and math.isfinite(budget.total_s):
            maker.refuse_stragglers([] if is_first else [build_s])
        last_start = time.monotonic() + budget.compile_s - build_s / 2
        own = selection.population[shard::shards]
        shipping = (
            partial(ship_first, experiment, baseline, maker, own[0].but(only=None))
            if is_first and shard == 0 and budget.confirms_first and own
            else None
        )
        candidates = maker.build_many(own, last_start, most, shipping)
    return Built(
        candidates=candidates,
        builds=maker.builds,
        busy_s=maker.busy_s,
        threads=threads,
        spent_s=clock.elapsed,
    )
