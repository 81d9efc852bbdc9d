"""Runs OpenTuner, Optuna and a hill climber on the benchmark's programs.

    python benchmarks/tune/peers.py [--peer NAME] [--seconds 180] [PROGRAM...]

Each searches the -O levels and the safe on/off flags, starts from -O3, compiles on every core,
times a candidate alone as the median of five runs, and has its output checked. Their start-up and
the baseline's build are not charged to them, and a project's compiles are replayed for them as for
Burnish, without its `configure`.
"""

import argparse
import math
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import opentuner
import optuna
from opentuner.api import TuningRunManager
from opentuner.measurement.interface import DefaultMeasurementInterface
from opentuner.resultsdb.models import Result
from opentuner.search.manipulator import ConfigurationManipulator, EnumParameter

from burnish.config.tune import Space
from burnish.measure.bench import Program
from burnish.toolchain.flags import negated, option_of
from burnish.toolchain.flags.space import discover
from burnish.toolchain.recipe import Failed, Recipe
from harness import answers_for, benchmark_subjects, keep_answer, maker

RUNS = 5


def choices_of(space):
    """For each option, what may be written for it; the first choices together are plain -O3."""
    switches = sorted({option_of(move[0]) for move in space.moves() if len(move) == 1})
    return {"-O": space.levels} | {name: ["", name, negated(name)] for name in switches}


def plain(choices):
    return {name: values[0] for name, values in choices.items()}


class OpenTuner:
    def __init__(self, choices, implied):
        manipulator = ConfigurationManipulator([EnumParameter(*item) for item in choices.items()])
        args = opentuner.default_argparser().parse_args(
            ["--database=sqlite://", "--no-dups", "--quiet"]
        )
        interface = DefaultMeasurementInterface(args=args, manipulator=manipulator)
        interface.seed_configurations = lambda: [plain(choices)]
        self.manager = TuningRunManager(interface, args)

    def ask(self):
        request = next(
            filter(None, (self.manager.get_next_desired_result() for _ in range(50))), None
        )
        return request and (request, request.configuration.data)

    def tell(self, request, seconds):
        state = "OK" if math.isfinite(seconds) else "ERROR"
        self.manager.report_result(request, Result(state=state, time=seconds))


class Optuna:
    def __init__(self, choices, implied):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.choices = choices
        self.study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        self.study.enqueue_trial(plain(choices))

    def ask(self):
        trial = self.study.ask()
        return trial, {
            name: trial.suggest_categorical(name, each) for name, each in self.choices.items()
        }

    def tell(self, trial, seconds):
        self.study.tell(trial, seconds)


class HillClimber:
    """Flips one flag of the best so far, and keeps it if that is faster."""

    def __init__(self, choices, implied):
        self.choices, self.implied, self.random = choices, implied, random.Random(0)
        self.best, self.seconds, self.untried = plain(choices), math.inf, [None]

    def ask(self):
        if not self.untried:
            self.untried = self.random.sample(list(self.choices), len(self.choices))
        name, setting = self.untried.pop(), dict(self.best)
        if name == "-O":
            setting[name] = self.random.choice(
                [v for v in self.choices[name] if v != setting[name]]
            )
        elif name:
            setting[name] = "" if setting[name] else negated(name) if name in self.implied else name
        return setting, setting

    def tell(self, setting, seconds):
        if seconds < self.seconds:
            self.best, self.seconds = setting, seconds


PEERS = {"opentuner": OpenTuner, "optuna": Optuna, "hill-climbing": HillClimber}


def time_of(bench, build):
    if build.failure:
        return math.inf
    try:
        return statistics.median(
            bench.measure(Program(builds=[build]))[0].time for _ in range(RUNS)
        )
    except Failed:
        return math.inf


def try_batch(peer, builder, bench):
    asked = list(filter(None, (peer.ask() for _ in range(builder.tools.threads))))
    recipes = [Recipe(flags=tuple(filter(None, setting.values()))) for _, setting in asked]
    with ThreadPoolExecutor() as pool:
        times = [time_of(bench, build) for build in list(pool.map(builder.build, recipes))]
    for (ticket, _), seconds in zip(asked, times, strict=True):
        peer.tell(ticket, seconds)
    return list(zip(times, recipes, strict=True))


def search(kind, subject, seconds):
    with maker(subject) as (builder, bench):
        on_off = Space(kinds=["levels", "switches"], pgo=False, lto=False)
        space = discover(builder.plan.compiler, builder.plan.own_flags, on_off, builder.tools.shell)
        peer = PEERS[kind](choices_of(space), space.implied_by(["-O3"], profiled=False))
        builder.typical_s(None)  # A project's first replay is part of the start-up.
        usual_s = time_of(bench, bench.baseline.builds[0])
        tried, start = [], time.monotonic()
        while time.monotonic() - start < seconds:
            tried += try_batch(peer, builder, bench)
    best, recipe = min(tried, key=lambda each: each[0])
    return {
        "recipe": recipe.model_dump(),
        "claimed": usual_s / best,
        "builds": len(tried),
        "seconds": time.monotonic() - start,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--peer", choices=PEERS, action="append")
    parser.add_argument("--seconds", type=float, default=180)
    args = parser.parse_args()
    for name, subject in benchmark_subjects(args.programs).items():
        for kind in args.peer or PEERS:
            if kind not in answers_for(name):
                keep_answer(name, kind, search(kind, subject, args.seconds))
