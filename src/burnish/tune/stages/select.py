"""Keeps the best candidates so far, and has the search propose the next generation."""

import math
from collections.abc import Sequence

import numpy as np

from burnish.config import Tune
from burnish.files import write_json
from burnish.measure.bench import WRONG
from burnish.toolchain.recipe import Recipe
from burnish.tune.budget import BudgetLeft, Clock, seconds_for
from burnish.tune.experiment import Experiment
from burnish.tune.objectives import cost_matrix, merit, pareto_indices
from burnish.tune.records import Baseline, FirstBuild, Fitness, Progress, Ran, Selection, Trial
from burnish.tune.searches import Situation

_LEADERS = 4
_SUSPECTS = 3
_SUSPICIOUS = {"compiler crashed", "crashed", WRONG}
_LARGEST_FRONT = 50


def select(
    experiment: Experiment, baseline: Baseline, before: Selection, fitness: Fitness, clock: Clock
) -> Selection:
    settings, trials = experiment.settings, fitness.trials
    # A binary's newest result replaces its older one, also when it has now failed.
    pool = _one_a_binary([*before.leaders, *before.front, *trials])
    pool = sorted(
        (t for t in pool if math.isfinite(merit(t, settings))), key=lambda t: -merit(t, settings)
    )
    plain = [trial for trial in pool if not trial.recipe.pgo][:1]
    selection = before.but(
        progress=_advanced(before.progress, fitness, FirstBuild.kept_in(experiment.first)),
        leaders=_one_a_binary([*pool[:_LEADERS], *plain]),
        front=_front(pool, settings),
        suspects=_suspects([*before.suspects, *trials]),
    )
    selection = propose(experiment, baseline, selection, trials)
    progress = selection.progress.but(spent_s=selection.progress.spent_s + clock.elapsed)
    selection = selection.but(progress=progress)
    note_best(experiment, baseline, selection)
    return selection


def propose(
    experiment: Experiment, baseline: Baseline, selection: Selection, trials: list[Trial]
) -> Selection:
    situation = Situation(
        settings=experiment.settings,
        spaces=baseline.spaces,
        level=baseline.level,
        leaders=selection.leaders,
        front=selection.front,
        affordable=BudgetLeft(experiment, baseline, selection).candidates,
        random=np.random.default_rng([experiment.settings.seed, selection.progress.generation]),
        is_last=selection.progress.generation + 1 == experiment.generations,
    )
    state, population = experiment.search.step(selection.state, trials, situation)
    only = tuple(baseline.hot) or None
    return selection.but(state=state, population=[recipe.but(only=only) for recipe in population])


def _one_a_binary(trials: Sequence[Trial]) -> list[Trial]:
    """Each binary's last trial, under the shortest recipe that builds it."""
    kept: dict[str, Trial] = {}
    for trial in trials:
        earlier = kept.get(trial.digest, trial)
        is_shorter = len(earlier.recipe.flags) < len(trial.recipe.flags)
        kept[trial.digest] = trial.but(recipe=earlier.recipe) if is_shorter else trial
    return list(kept.values())


def _front(pool: list[Trial], settings: Tune) -> list[Trial]:
    if len(settings.objectives) == 1:
        return []
    costs = cost_matrix([trial.ratios for trial in pool], settings.objectives)
    return [
        pool[index]
        for index in pareto_indices(costs, settings.evolution.population or _LARGEST_FRONT)
    ]


def _suspects(trials: Sequence[Trial]) -> list[Trial]:
    """The failures with the fewest flags, of different symptoms."""
    by_symptom: dict[str, Trial] = {}
    for trial in sorted(trials, key=lambda each: len(each.recipe.flags)):
        if trial.failure and trial.failure.reason in _SUSPICIOUS:
            by_symptom.setdefault(trial.failure.reason + trial.failure.detail[-200:], trial)
    return list(by_symptom.values())[:_SUSPECTS]


def _advanced(progress: Progress, fitness: Fitness, first: FirstBuild | None) -> Progress:
    builds = fitness.builds
    return Progress(
        generation=progress.generation + 1,
        spent_s=progress.spent_s + fitness.spent_s,
        builds=progress.builds + builds,
        threads=fitness.threads,
        build_s=(progress.build_s + 3 * fitness.busy_s / builds) / 4
        if builds
        else progress.build_s,
        # A race takes the time that it is given, so it can only show that less is enough.
        measure_s=min(progress.measure_s, (progress.measure_s + fitness.running_s / builds) / 2)
        if builds and fitness.running_s
        else progress.measure_s,
        script_s=first.script_s if first else 0,
        script_wall_s=first.wall_s if first else 0,
    )


def note_best(experiment: Experiment, baseline: Baseline, selection: Selection) -> None:
    """For the progress bar, and for whoever stops the run early."""
    best = selection.leaders[0] if selection.leaders else None
    ratio = best.ratios[experiment.settings.objectives[0]] if best else 1.0
    recipe = best.recipe if best and ratio > 1 else Recipe()
    note = {
        "confirmed": False,
        "run": experiment.run_key,
        "generation": selection.progress.generation,
        "spent_s": selection.progress.spent_s,
        "budget_s": seconds_for(experiment, baseline),
        "builds": selection.progress.builds,
        "ratio": max(ratio, 1.0),
        "compiler": baseline.space_of(recipe).compiler.name,
        "flags": experiment.flags_of(recipe),
        "pgo": recipe.pgo,
    }
    write_json(experiment.home / "best-so-far.json", note)


def discard_losers(after: Selection, ran: Ran, baseline: Baseline) -> None:
    """At the paper's size their binaries would fill a disk. Their records and samples stay."""
    kept = {trial.digest for trial in [*after.leaders, *after.front]} | {baseline.program.digest}
    for entry in ran.entries:
        if entry.candidate.program.digest not in kept:
            for build in entry.candidate.program.builds:
                build.discard_binaries()
