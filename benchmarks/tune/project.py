"""Checks a project that has been tuned: its printed recipe, and what a candidate costs.

python benchmarks/tune/project.py WORKDIR NAME
"""

import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

from burnish.config.loading import read_document, validate
from burnish.files import copy_file, read_json, scratch
from burnish.measure.bench import Program
from burnish.measure.statistics import compare
from burnish.subjects.tree import copying_script
from burnish.toolchain.recipe import Build, Recipe
from burnish.tune.delivery import COPY
from burnish.tune.experiment import plan_experiment
from burnish.tune.race import Race
from burnish.tune.records import Baseline
from burnish.tune.workshop import open_bench, open_workshop

ROUNDS = 100


def by_hand(lines, subject, folder):
    """The program, and the libraries in its tree, that these shell lines leave in their copy."""
    folder.mkdir()
    subprocess.run(["sh", "-ec", "\n".join(lines)], cwd=folder, check=True, capture_output=True)
    copy_file(folder / COPY / subject.exe, folder / "bin" / Path(subject.exe).name)
    (folder / "lib").mkdir()
    for library in folder.glob(f"{COPY}/**/*.so*"):
        copy_file(library, folder / "lib" / library.name)
    return Program(builds=[Build(folder=str(folder), digest=folder.name)])


def follow_recipe(experiment, summary):
    (subject,) = experiment.subjects
    with scratch() as folder:
        usual = by_hand([copying_script(subject, COPY), subject.build], subject, folder / "usual")
        tuned = by_hand(summary["best"]["recipe"]["shell"], subject, folder / "best")
        with open_bench(experiment, usual) as bench:
            race = Race(bench, [usual, tuned], noise=0)
            race.run(ROUNDS, ROUNDS, math.inf)
    found = compare(race.costs(usual.digest, "time"), race.costs(tuned.digest, "time"))
    print(
        f"reported {summary['best']['ratio']:.3f}; "
        f"by hand {found.ratio:.3f} ({found.low:.3f} to {found.high:.3f})"
    )


def candidate_cost(experiment):
    """CPU seconds of the same flags on the hot files and on all, in turn."""
    hot, shares = tuple(Baseline.load(experiment.folder / "baseline.json").hot), []
    with scratch() as store, open_workshop(experiment, 2, store=store) as workshop:
        for flag in ["-fweb", "-fno-gcse"]:
            few, every = (
                workshop.build(Recipe(flags=(flag,), only=only)).builds[0] for only in [hot, None]
            )
            shares.append(few.compile_s / every.compile_s)
        files = len(workshop.builders[0].plan.compiles)
    print(
        f"{len(hot)} hot files of {files}: a candidate costs {statistics.mean(shares):.2f} of a full rebuild"
    )


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    planned = plan_experiment(
        sys.argv[2], validate(read_document("config/config.yaml")).tuning(sys.argv[2])
    )
    follow_recipe(planned, read_json(planned.home / "summary.json"))
    candidate_cost(planned)
