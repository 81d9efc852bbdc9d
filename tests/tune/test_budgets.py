"""Searches under a time budget. The compiler and the programs are real, and the clock is not."""

import math
import random
import time
from dataclasses import replace
from pathlib import Path

import pytest

from burnish.files import read_json
from burnish.process.launcher import Launcher
from burnish.toolchain import placing
from burnish.tune.budget import Clock
from burnish.tune.stages.baseline import establish
from burnish.tune.stages.compile import compile_shard
from support import shell, write
from tuning import c_program, experiment_of, exported, tune

#: What each flag does to the time of a run. Any other does nothing, not even to the binary.
EFFECTS = {"-O3": 0.9, "-funroll-loops": 0.8, "-fweb": 0.999, "-ftracer": 1.2}
IDLE = [
    "-frename-registers",
    "-fgcse-las",
    "-fgcse-sm",
    "-fipa-pta",
    "-fconserve-stack",
    "-fschedule-insns",
]
SPACE = {"only": [*EFFECTS, *IDLE], "pgo": False}


class FakeClock:
    """Moves only when a command runs: by `build_s` for a compile, and for a program by what it says."""

    def __init__(self):
        self.now, self.build_s, self.noise = 0.0, 2.0, 0.003
        self.random = random.Random(0)

    def charged(self, command, outcome):
        said = Path(command.stderr).read_text() if command.stderr else ""
        if said.startswith("takes "):
            seconds = float(said.split()[1]) * math.exp(self.random.gauss(0, self.noise))
        else:
            builds = "-c" in command.argv or str(command.argv[-1]).endswith("/build")
            seconds = self.build_s * builds
        self.now += seconds
        return replace(outcome, wall_s=seconds, cpu_s=seconds)


@pytest.fixture
def clock(monkeypatch):
    clock, run = FakeClock(), Launcher.run
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(Launcher, "run", lambda self, it: clock.charged(it, run(self, it)))
    # These programs take as long wherever their code lies.
    monkeypatch.setattr(placing, "PADDING", [])
    return clock


def tune_for(budget, run_s=0.1, body='puts("done");', **settings):
    cases = "".join(f'{flag}) cost="$cost*{effect}";; ' for flag, effect in EFFECTS.items())
    compiler = write(
        "priced-gcc",
        f"""
        #!/bin/sh
        cost={run_s}
        for flag; do case $flag in {cases} esac; done
        case "$*" in *probe.c*|*--help*) exec gcc "$@";; esac
        exec gcc "$@" -O0 -DCOST="$cost"
        """,
    )
    compiler.chmod(0o755)
    source = c_program(body + 'fprintf(stderr, "takes %f", 1.0 * COST);')
    subject = {"sources": source, "compiler": str(compiler.resolve())}
    return tune(subject, cores=1, budget=budget, generations=None, space=SPACE, **settings)


@pytest.mark.parametrize(("build_s", "run_s"), [(2, 0.1), (6, 0.1), (2, 0.6)])
def test_the_whole_job_keeps_to_its_budget(clock, build_s, run_s):
    clock.build_s = build_s
    summary = tune_for("150s", run_s)
    assert summary["verdict"] == "improved"
    assert 90 < clock.now <= 150
    assert summary["search"]["spent_s"] == pytest.approx(clock.now, abs=2)


def test_a_budget_too_small_for_anything_still_tries_and_confirms_the_first_candidate(clock):
    summary = tune_for("1s")
    assert summary["verdict"] == "improved" and summary["best"]["pairs"] == 8


def test_the_winner_is_trimmed_to_the_flags_with_an_effect_and_each_has_its_share(clock):
    best = tune_for("300s")["best"]
    assert best["flags"] == ["-O3", "-funroll-loops"]
    assert best["ratio"] == pytest.approx(1 / 0.72, rel=0.01)
    assert {share["flags"][0]: share["ratio"] for share in best["shares"]} == pytest.approx(
        {"-funroll-loops": 1 / 0.8, "-O3": 1 / 0.9}, rel=0.01
    )


def test_noise_keeps_no_flag_that_has_no_effect(clock):
    clock.noise = 0.04
    assert tune_for("300s", offers=False)["best"]["flags"] == ["-O3", "-funroll-loops"]


@pytest.mark.parametrize(
    ("build_s", "run_s", "least_s", "most_s"), [(0.1, 0.005, 60, 60), (300, 30, 9000, 30000)]
)
def test_with_no_budget_one_follows_from_the_costs_and_is_announced(
    clock, capsys, build_s, run_s, least_s, most_s
):
    clock.build_s = build_s
    summary = tune_for(None, run_s, offers=False, measuring={"confirm_runs": 8})
    budget_s = summary["search"]["budget"]["time"]
    assert (
        least_s <= budget_s <= most_s
        and f"budget is {budget_s / 60:.3g} min" in capsys.readouterr().err
    )
    assert (
        summary["verdict"] == "improved"
        and summary["search"]["builds"] >= 10
        and clock.now <= budget_s
    )


def test_after_an_edit_the_search_starts_from_the_last_winner(clock):
    winner = tune_for("300s")["best"]["flags"]
    again = tune_for("300s", body='puts("edited");')
    assert list(again["trials"][0].recipe.flags) == winner == ["-O3", "-funroll-loops"]
    assert tune_for("1s", seed=1)["trials"][0].recipe.flags == ("-O3",)


def test_a_flag_that_makes_the_compiler_crawl_does_not_use_up_the_search():
    compiler = write(
        "crawling-gcc",
        '#!/bin/sh\ncase "$*" in *program.c*-fweb*) sleep 30;; esac\nexec gcc "$@"\n',
    )
    compiler.chmod(0o755)
    subject = {"sources": c_program('puts("done");'), "compiler": str(compiler.resolve())}
    space = {"only": "-O1 -O2 -O3 -fweb", "pgo": False}
    experiment = experiment_of(
        subject, budget={"time": "1h", "builds": 5}, generations=1, space=space
    )
    baseline, selection = establish(experiment, 1, Clock())
    built = compile_shard(experiment, baseline, selection, 0, 1, Clock())
    outcomes = {
        ("-fweb" in each.recipe.flags, each.program.failure and each.program.failure.reason)
        for each in built.candidates
    }
    assert outcomes == {(False, None), (True, "slow to compile")}


def test_the_first_recipe_is_confirmed_at_once_and_runs_beside_the_winner(clock, capsys):
    summary = tune_for("300s", offers=False)
    (path,) = Path("results/tune/it").glob("*/first/summary.json")
    first = read_json(path)
    assert first["verdict"] == "improved" and first["best"]["flags"] == ["-O3"]
    assert "first gain of 1.11×" in capsys.readouterr().err
    assert summary["best"]["ratio"] > 1.3
    exported(".", which="first")
    assert shell("./program 2>&1") == "takes 0.090000done\n"
