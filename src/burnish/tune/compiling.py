"""Builds one shard of a generation, for as long as its share of the budget lasts."""

import math
import time

from burnish.tune.budget import Allowance, Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Built, Selection
from burnish.tune.workshop import open_workshop


def compile_shard(
    experiment: Experiment,
    baseline: Baseline,
    selection: Selection,
    shard: int,
    threads: int,
    clock: Clock,
) -> Built:
    shards, build_s = experiment.settings.shards, selection.progress.build_s
    allowance = Allowance(experiment, baseline, selection)
    # However small the budget, the first candidates are tried: they hold most of the gain.
    is_first = selection.progress.generation == 0
    left_s = (
        math.inf
        if is_first
        else allowance.search_left_s - allowance.anchors_s - threads * selection.progress.measure_s
    )
    if left_s < build_s:
        return Built(candidates=[], builds=0, busy_s=0, threads=threads, spent_s=clock.elapsed)
    most = len(range(shard, int(min(allowance.builds, len(selection.population))), shards))
    with open_workshop(experiment, threads, baseline) as workshop:
        # A build that runs a little over is worth finishing; minimising makes up the time.
        workshop.give_up_at(clock.began + left_s + build_s / 2)
        last_start = time.monotonic() + allowance.compile_s - build_s / 2
        candidates = workshop.build_many(selection.population[shard::shards], last_start, most)
    return Built(
        candidates=candidates,
        builds=workshop.builds,
        busy_s=workshop.busy_s,
        threads=threads,
        spent_s=clock.elapsed,
    )
