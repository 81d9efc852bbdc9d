"""Builds every tool's winner by its exported script, races them together, and prints the tables.

    python benchmarks/tune/compare.py [PROGRAM...]

Each is linked at eleven placements that no search or confirmation has seen, besides its own.
"""

import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from burnish.files import read_json, write_json
from burnish.measure.bench import Bench, Program
from burnish.measure.judge import Judge
from burnish.measure.race import Race
from burnish.toolchain import placing
from burnish.toolchain.recipe import Recipe
from harness import RESULTS, answers_for, benchmark_subjects, workshop

ROUNDS = 24
FIXED = {"recipe": {"flags": ["-O3", "-flto"], "pgo": True}}
FRESH_PADDING = [each + 160 for each in placing.PADDING]


def remeasure(name, subject):
    answers = {"fixed": FIXED} | answers_for(name)
    recipes = {tool: Recipe(**answer["recipe"]) for tool, answer in answers.items()}
    with (
        workshop(subject, "24 builds") as (_, maker, bench),
        ThreadPoolExecutor(maker.threads) as pool,
    ):
        (shipper,) = maker.shippers(bench)

        def shipped(recipe):
            return Program(builds=[shipper.build(recipe, Path("shipped", recipe.key))])

        slowest_first = sorted(set(recipes.values()), key=lambda recipe: not recipe.pgo)
        programs = dict(zip(slowest_first, pool.map(shipped, slowest_first), strict=True))
        baseline = Program(builds=[shipper.baseline])
        sound = [each for each in programs.values() if not each.failure]
        race = Race(Bench(bench.sandbox, bench.cases, baseline), [baseline, *sound], noise=0)
        race.run(ROUNDS, ROUNDS, math.inf)
    judge = Judge(race)

    def result(program):
        failure = judge.failure(program)
        return (
            {"failure": failure.reason} if failure else judge.comparisons(program)["time"]._asdict()
        )

    return [
        {"program": name, "tool": tool, "flags": len(recipes[tool].flags)}
        | result(programs[recipes[tool]])
        | {key: value for key, value in answer.items() if key != "recipe"}
        for tool, answer in answers.items()
    ]


if __name__ == "__main__":
    placing.PADDING[:] = FRESH_PADDING
    for name, subject in benchmark_subjects(sys.argv[1:]).items():
        write_json(RESULTS / "compared" / f"{name}.json", remeasure(name, subject))
    table = pd.DataFrame(
        row for path in sorted((RESULTS / "compared").iterdir()) for row in read_json(path)
    )
    print(table.round(3).to_string(index=False), end="\n\n")
    ratios = table.pivot(index="program", columns="tool", values="ratio")
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print(ratios.round(3).to_string())
