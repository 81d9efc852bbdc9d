"""Measures the finalists afresh. Only these numbers are reported, never those that chose them."""

import math

from burnish.measure.hotspots import TimeSpent
from burnish.process.machine import require_machine
from burnish.records import Record
from burnish.toolchain.recipe import BASELINE, Recipe
from burnish.tune.budget import JOB_S, REPORTING_S, Clock, seconds_for
from burnish.tune.confirming import Confirmed, Confirmer
from burnish.tune.experiment import Experiment
from burnish.tune.export.shipping import EXPORT
from burnish.tune.objectives import (
    cost_matrix,
    pareto_indices,
)
from burnish.tune.programs import open_maker
from burnish.tune.records import Baseline, Finalists

_UNBUDGETED_SECONDS = 60
#: The least that the rounds get of a time budget, and what the first confirmation gets of that.
_LEAST_SHARE, _FIRST_SHARE = 0.06, 0.2


class Confirmation(Record):
    baseline: Confirmed
    #: None when nothing was confirmed to be better.
    best: Confirmed | None
    without_pgo: Confirmed | None
    #: The winner's flags on the hot files alone, if that beats them on all files.
    per_file: Confirmed | None
    front: list[Confirmed]
    #: Finalists that failed, or whose gain was not confirmed.
    rejected: list[Confirmed]
    offers: dict[str, Confirmed] = {}
    notes: list[str] = []
    #: Where the best one's time goes.
    spent: TimeSpent = TimeSpent()
    layouts: int = 1
    #: The workloads of which only the exit status could be compared.
    unchecked: list[str] = []
    #: What builds the best one, from anywhere.
    commands: list[str] = []
    spent_s: float


def confirm(
    experiment: Experiment, baseline: Baseline, finalists: Finalists, threads: int, clock: Clock
) -> Confirmation:
    require_machine(baseline.machine, experiment.folder)
    total_s = seconds_for(experiment, baseline) or math.inf
    deadline = clock.began + total_s - finalists.spent_s - JOB_S - REPORTING_S
    least_s = _LEAST_SHARE * total_s if math.isfinite(total_s) else _UNBUDGETED_SECONDS
    if experiment.is_opening or math.isinf(total_s):
        deadline, least_s = clock.began, least_s * (_FIRST_SHARE if experiment.is_opening else 1)
    contenders = [recipe.but(only=None) for recipe in finalists.contenders]
    plain = (
        finalists.without_pgo.but(only=None)
        if finalists.without_pgo and contenders[0].pgo
        else None
    )
    front = [recipe.but(only=None) for recipe in finalists.front]
    offers = {name: recipe.but(only=None) for name, recipe in finalists.offers.items()}
    with open_maker(experiment, threads, baseline) as maker:
        confirmer = Confirmer(experiment, baseline, maker, deadline, least_s)
        opening = [confirmer.opening.recipe] if confirmer.opening else []
        results = confirmer.measure(
            [*contenders[:1], *offers.values(), *front, *filter(None, [plain]), *opening]
        )
        first_judge = confirmer.judge
        tried, notes = confirmer.fall_back(contenders, results)
        tried = sorted([*tried, *opening], key=lambda each: -confirmer.worth(results[each]))
        plain = plain or next((each for each in tried if not each.pgo), None)
        per_file = confirmer.hot_files_alone(finalists, results)
        offered = [results[each] for each in dict.fromkeys([*tried, per_file, plain]) if each]
        best = next(filter(confirmer.is_gain, offered), None)
        spent = (
            confirmer.time_spent_by(best.program)
            if best and baseline.spent.samples and not experiment.is_opening
            else TimeSpent()
        )
    sound = [each for each in results.values() if not confirmer.is_faulty(each)]
    costs = cost_matrix([each.ratios for each in sound], experiment.settings.objectives)

    def if_gain(recipe: Recipe | None) -> Confirmed | None:
        return results[recipe] if recipe and confirmer.is_gain(results[recipe]) else None

    def beats_best(offer: Confirmed) -> bool:
        """By the first race, unless the best was not in that."""
        if not best or best.program.digest not in first_judge.race.running:
            return (
                not best
                or offer.comparisons[confirmer.first].low > best.comparisons[confirmer.first].high
            )
        return first_judge.comparisons(offer.program, best.program)[confirmer.first].low > 1

    return Confirmation(
        offers={
            name: result
            for name, recipe in offers.items()
            if (result := if_gain(recipe)) and beats_best(result)
        },
        baseline=results[BASELINE],
        best=best,
        without_pgo=if_gain(plain) if best and best.recipe.pgo else None,
        per_file=if_gain(per_file),
        front=[sound[index] for index in pareto_indices(costs, len(sound))] if front else [],
        rejected=[each for each in offered if not confirmer.is_gain(each)],
        notes=notes,
        spent=spent,
        layouts=first_judge.layouts,
        unchecked=confirmer.unchecked,
        commands=confirmer.shippers[0].script.commands(experiment.home / "best" / EXPORT),
        spent_s=finalists.spent_s + clock.elapsed,
    )
