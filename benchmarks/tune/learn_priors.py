"""Learns the priors of `search: auto` from the programs in training.yaml.

    python benchmarks/tune/learn_priors.py [COMPILER]

Each change is made alone, to -O3 with and without a profile, and timed against the unchanged build.
The rows of the other family of compilers stay as they are. Measurements are kept under results/,
so the command can be stopped and run again.
"""

import csv
import math
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from burnish.config.tune import Space
from burnish.files import read_json, write_json
from burnish.measure.bench import Program
from burnish.measure.race import Race
from burnish.toolchain.flags.space import discover
from burnish.tune.levers.pgo import PGO
from burnish.tune.searches.choices import Choices
from burnish.tune.searches.priors import TABLE
from harness import HERE, RESULTS, load_subjects, maker

ROUNDS = 3
GROUP = 12
#: Most searches go on from a profile-guided build, so fewer programs are measured without one.
PLAIN_PROGRAMS = 4
#: The table is only a guide to other programs, so each estimate is drawn towards these.
TYPICAL_SPREAD = {"time": 0.008, "size": 0.004}
IMAGINARY_PROGRAMS = 2
LARGE = {"time": 0.08, "size": 0.3}


def try_group(builder, bench, menu, base, changes):
    """Log gains of time and size for each change that builds and runs."""
    recipes = [menu.recipe(base), *(menu.recipe([*base, change]) for change in changes)]
    with ThreadPoolExecutor(builder.tools.threads) as pool:
        usual, *programs = (Program(builds=[build]) for build in pool.map(builder.build, recipes))
    race = Race(bench, [usual, *(each for each in programs if not each.failure)], noise=0)
    race.run(ROUNDS, ROUNDS, math.inf)
    # Noise only ever adds time, so the fastest runs are compared.
    return {
        change: {
            "time": math.log(
                race.costs(usual.digest, "time").min() / race.costs(each.digest, "time").min()
            ),
            "size": math.log(usual.builds[0].size_bytes / each.builds[0].size_bytes),
        }
        for change, each in zip(changes, programs, strict=True)
        if each.digest in race.running
    }


def measure(subject, pgo):
    with maker(subject) as (builder, bench):
        menu = Choices(
            discover(builder.plan.compiler, subject.own_flags, Space(), builder.tools.shell), True
        )
        base = [PGO.name] * pgo
        skipped = {*menu.levers, *menu.idle(base)}
        changes = [change for change in menu.changes if change not in skipped]
        gains = {}
        for start in range(0, len(changes), GROUP):
            gains |= try_group(builder, bench, menu, base, changes[start : start + GROUP])
    return {"compiler": menu.space.compiler.family, "pgo": pgo, "gains": gains}


def belief(gains, objective):
    """One program's stroke of luck says that a change is worth trying, not that it usually pays."""
    count = len(gains) + IMAGINARY_PROGRAMS
    mean = np.clip(gains, -LARGE[objective], LARGE[objective] / 4).sum() / count
    gains = np.clip(gains, -LARGE[objective], LARGE[objective])
    # A few ruinous results must not make a change look like a promising gamble.
    surprises = np.maximum(gains - min(mean, 0), 0) ** 2 + np.minimum(gains - mean, 0) ** 2 / 4
    variance = (surprises.sum() + IMAGINARY_PROGRAMS * TYPICAL_SPREAD[objective] ** 2) / count
    return mean, math.sqrt(variance)


def centred(gains):
    """Less the unchanged build's own luck with its layout, which all changed builds seem to gain or lose."""
    changed = [each["time"] for each in gains.values() if each["time"]]
    luck = np.median(changed) if changed else 0
    return {
        change: each | {"time": each["time"] and each["time"] - luck}
        for change, each in gains.items()
    }


def write_table(measurements):
    seen = defaultdict(list)
    for each in measurements:
        for change, gains in centred(each["gains"]).items():
            seen[each["compiler"], "yes" if each["pgo"] else "no", change].append(gains)
    header, *earlier = csv.reader(TABLE.read_text().splitlines())
    table = [row for row in earlier if row[0] != measurements[0]["compiler"]]
    for key, rows in seen.items():
        numbers = [x for name in TYPICAL_SPREAD for x in belief([row[name] for row in rows], name)]
        table.append([*key, *(f"{number:.4f}" for number in numbers)])
    with TABLE.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(table)])


def main(compiler="gcc"):
    measurements = []
    for index, (name, subject) in enumerate(load_subjects(HERE / "training.yaml").items()):
        for pgo in [True, False] if index < PLAIN_PROGRAMS else [True]:
            path = RESULTS / "priors" / compiler / f"{name}-{'pgo' if pgo else 'plain'}.json"
            if not path.exists():
                write_json(path, measure(subject.model_copy(update={"compiler": [compiler]}), pgo))
            measurements.append(read_json(path))
    write_table(measurements)


if __name__ == "__main__":
    main(*sys.argv[1:])
