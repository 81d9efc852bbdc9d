"""Shows whether timing in lanes ranks candidates as timing alone does, and how much sooner.

    python benchmarks/tune/lanes.py PROGRAM...

The same builds are timed alone, in lanes, and alone again, in turn. The two timings alone show how
well any method could agree with the first.
"""

import math
import sys
import time
from collections import defaultdict

import numpy as np
from scipy.stats import spearmanr

from burnish.measure.race import Race
from burnish.process.machine import usable_cores
from burnish.toolchain.recipe import Recipe
from burnish.tune.programs import open_lanes
from harness import benchmark_subjects, workshop

TURNS, ROUNDS = 3, 4
CANDIDATES = [
    Recipe(flags=(level, *extra), pgo=pgo)
    for level in ["-O2", "-O3"]
    for pgo in [False, True]
    for extra in [(), ("-flto",), ("-fno-if-conversion", "-fno-tree-pre")]
]


def gains_of(programs, bench):
    race = Race(bench, [bench.baseline, *programs], noise=0)
    race.run(ROUNDS, ROUNDS, math.inf)
    return {
        each.digest: race.gains(each.digest, bench.baseline.digest, "time") for each in programs
    }


def agreement(subject):
    gains, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(float)
    with workshop(subject) as (experiment, maker, bench):
        built = {each.program.digest: each.program for each in maker.build_many(CANDIDATES)}
        programs = list(built.values())
        with open_lanes(experiment, bench.baseline, usable_cores()) as lanes:
            for way in ["alone", "lanes", "again"] * TURNS:
                began = time.monotonic()
                found = (
                    lanes.each(lambda bench, lane: gains_of(programs[lane :: lanes.count], bench))
                    if way == "lanes"
                    else [gains_of(programs, lanes.alone)]
                )
                seconds[way] += time.monotonic() - began
                for digest, values in (item for each in found for item in each.items()):
                    gains[way][digest] += list(values)
    ratios = {way: np.array([np.median(gains[way][each]) for each in built]) for way in gains}
    cells = [
        f"{spearmanr(ratios['alone'], ratios[way]).statistic:.2f} | "
        f"{np.abs(ratios['alone'] - ratios[way]).mean():.1%}"
        for way in ["lanes", "again"]
    ]
    return f"{len(built)} | {' | '.join(cells)} | {seconds['alone'] / seconds['lanes']:.2f}×"


if __name__ == "__main__":
    print(
        "| Program | Builds | Lanes: ranks | differ by | Alone again: ranks | differ by | Sooner |"
    )
    for name, subject in benchmark_subjects(sys.argv[1:]).items():
        print(f"| {name} | {agreement(subject)} |", flush=True)
