"""Runs one generation of NOTICE's RQ1 at the paper's size, and works out the time of the whole.

python benchmarks/tune/costs.py        (needs Docker, Csmith, and the preset's InfluxDB)
"""

import statistics
import subprocess
import sys
import time
from contextlib import chdir

import numpy as np

from burnish.config.loading import read_document, validate
from burnish.files import scratch
from burnish.toolchain.flags.space import discover
from burnish.toolchain.recipe import Recipe
from burnish.tune.experiment import plan_experiment
from burnish.tune.notice import design
from burnish.tune.programs import open_bench, open_maker, subjects_of
from burnish.tune.records import Built, Fitness
from burnish.tune.searches import SEARCHES, Situation
from harness import ROOT

PRESET = ROOT / "config/presets/notice.yaml"
CANDIDATES, CORES = 6, 2


def seconds_a_candidate(experiment, baseline, programs, runs):
    with open_bench(experiment, baseline) as bench:
        began = time.monotonic()
        for program in programs:
            bench.warm_up(program)
            for _ in range(runs):
                bench.measure(program)
            bench.sandbox.release(program.digest)
        return (time.monotonic() - began) / len(programs)


def variant(settings, fresh=True, **csmith):
    (subject,) = settings.subject
    subject = subject.model_copy(update={"csmith": subject.csmith.model_copy(update=csmith)})
    docker = settings.docker.model_copy(update={"fresh": fresh})
    return plan_experiment(
        "costs", settings.model_copy(update={"subject": [subject], "docker": docker})
    )


def build_candidates(experiment):
    with open_maker(experiment, CORES) as maker:
        first, settings = maker.builders[0], experiment.settings
        space = discover(first.plan.compiler, [], settings.space, first.tools.shell)
        turn = Situation(settings, [space], "-O0", [], [], CANDIDATES, np.random.default_rng())
        baseline = maker.build(Recipe())
        recipes = SEARCHES["random"].step({}, [], turn)[1][:CANDIDATES]
        return baseline, [each.program for each in maker.build_many(recipes)]


def compare_containers(settings):
    """Interleaved, on one short program."""
    short = {"count": 1, "largest_of": 1, "seconds": 0.005, "options": ["--max-funcs", "4"]}
    baseline, programs = build_candidates(variant(settings, **short))
    ratios = []
    for _ in range(3):
        fresh, warm = (
            seconds_a_candidate(variant(settings, each, **short), baseline, programs, 3)
            for each in [True, False]
        )
        ratios.append(fresh / warm)
    print(
        f"a candidate: {fresh:.3f} s in a fresh container, {warm:.3f} s in a warm one; "
        f"median ratio {statistics.median(ratios):.1f}"
    )


def seconds_to_make(target):
    command = ["run", "--cores", str(CORES), "--configfile", PRESET, "--quiet", "all", "--", target]
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "burnish", *command], check=True)
    return time.monotonic() - began


def estimate_rq1(name, settings):
    """Through Snakemake, whose start is charged to the one generation."""
    experiment = plan_experiment(name, settings)
    seconds_to_make(experiment.generation(0) / "selection.json")
    wall_s = seconds_to_make(experiment.generation(1) / "selection.json")
    built = Built.load(experiment.generation(1) / "built-0.json")
    builds = [build for each in built.candidates for build in each.program.builds]
    compiler_s = sum(build.compile_s for build in builds)
    running_s = Fitness.load(experiment.generation(1) / "fitness.json").running_s
    lines = [each.path("program.c").read_text().count("\n") for each in subjects_of(experiment)]
    print(
        f"{statistics.mean(lines):.0f} lines take {compiler_s / len(builds):.2f} CPU seconds to build\n"
        f"a generation: {wall_s:.1f} s; compiling {built.spent_s:.1f} s, timing {running_s:.1f} s\n"
        f"the compiler's own: {compiler_s / CORES:.1f} s; over it: {wall_s * CORES / compiler_s - 1:.1%}"
    )
    # Random and novelty search run once, the genetic search three times. No elite is rebuilt.
    population = settings.evolution.population
    candidates = settings.generations * (population + 4 * (population - settings.evolution.elitism))
    print(f"RQ1: {candidates} candidates, {candidates / population * wall_s / 3600:.1f} hours")


if __name__ == "__main__":
    preset = design.experiments_of(validate(read_document(PRESET)))
    search = design.Arm("random", ("time",), 0).name
    with scratch() as folder, chdir(folder):
        compare_containers(preset[design.TRAINING])
        estimate_rq1(search, preset[search])
