"""Queries a generation's samples from the store, and makes its table of fitness."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from burnish.config.tune import Objective
from burnish.errors import BurnishError
from burnish.measure.costs import MEASURED, Values, as_cost, build_values
from burnish.measure.race import FEW_ROUNDS
from burnish.measure.statistics import Floats, standard_error
from burnish.metrics.samples import Row
from burnish.metrics.store import open_store
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.journal import generation_of, samples_files
from burnish.tune.objectives import merit
from burnish.tune.records import Baseline, Fitness, Measured, Ran, Trial

#: A compile is timed once during the search, beside others.
_COMPILE_TIME_ERROR = 0.05


def query_fitness(
    experiment: Experiment, baseline: Baseline, ran: Ran, generation: int, clock: Clock
) -> Fitness:
    files = samples_files(ran)
    with _nothing_is_lost(), open_store(experiment.settings.influxdb) as store:
        runs = dict(zip(map(str, files), store.runs(files), strict=True))
        trials = [
            _trial(experiment, baseline, entry, generation, runs.get(entry.samples or "", []))
            for entry in ran.entries
        ]
        row = _progress(experiment, trials)
        store.note_progress(experiment.name, experiment.run_key, generation, ran.at_ns, row)
    spent_s = ran.spent_s + clock.elapsed
    return Fitness(
        trials=trials,
        builds=ran.builds,
        busy_s=ran.busy_s,
        threads=ran.threads,
        running_s=ran.running_s,
        spent_s=spent_s,
    )


def send_generations(
    experiment: Experiment, runs: Iterable[Ran], tables: Iterable[Fitness]
) -> None:
    """Gives the store what was measured before it was configured."""
    with _nothing_is_lost(), open_store(experiment.settings.influxdb) as store:
        for generation, (ran, table) in enumerate(zip(runs, tables, strict=True), start=1):
            store.catch_up(samples_files(ran))
            row = _progress(experiment, table.trials)
            store.note_progress(experiment.name, experiment.run_key, generation, ran.at_ns, row)


@contextmanager
def _nothing_is_lost() -> Iterator[None]:
    try:
        yield
    except BurnishError as error:
        advice = "The samples are on disk. Run the same command again to send them and go on."
        raise BurnishError(f"{error}\n{advice}") from None


def _trial(
    experiment: Experiment,
    baseline: Baseline,
    entry: Measured,
    generation: int,
    rows: Sequence[Row],
) -> Trial:
    recipe, program = entry.candidate.recipe, entry.candidate.program
    trial = Trial(
        recipe=recipe,
        digest=program.digest,
        generation=generation,
        failure=entry.failure,
        is_anchor=entry.is_anchor,
    )
    if not entry.samples:
        return trial
    values, usual = build_values(program), build_values(baseline.program)
    ratios: Values = {objective: usual[objective] / value for objective, value in values.items()}
    errors: Values = {"compile_time": _COMPILE_TIME_ERROR}
    rounds = defaultdict(list)
    for row in rows:
        rounds[row["round"]].append(row)
    for objective in [name for name in MEASURED if rows and name in rows[0]]:
        own, paired = (
            np.log([[row[field] for row in each] for each in rounds.values()]).mean(axis=1)
            for field in [objective, f"baseline_{objective}"]
        )
        values[objective] = math.exp(np.median(own))
        ratios[objective] = as_cost(
            objective, math.exp(_gain(objective, own, paired)), experiment.subjects
        )
        errors[objective] = standard_error(paired - own, baseline.noise)
    if program.digest == baseline.program.digest:
        errors = {"compile_time": _COMPILE_TIME_ERROR}
    measured_in = generation_of(Path(entry.samples))
    return trial.but(
        values=values, ratios=ratios, errors=errors, runs=len(rounds), measured_in=measured_in
    )


def _gain(objective: Objective, own: Floats, paired: Floats) -> float:
    """Noise only adds to a time, so of few runs the least is used."""
    if objective in ("time", "cpu") and len(own) < FEW_ROUNDS:
        return float(paired.min() - own.min())
    return float(np.median(paired - own))


def _progress(experiment: Experiment, trials: Sequence[Trial]) -> Row:
    settings = experiment.settings
    ratios = [t.ratios[settings.objectives[0]] for t in trials if math.isfinite(merit(t, settings))]
    row: Row = {"candidates": len(trials), "failures": sum(bool(trial.failure) for trial in trials)}
    return row | (
        {"best_ratio": max(ratios), "median_ratio": float(np.median(ratios))} if ratios else {}
    )
