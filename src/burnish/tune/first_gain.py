"""Confirms the search's first recipe at once, so that a run which is stopped early leaves a gain."""

import time

from burnish.files import write_json
from burnish.jobs import note
from burnish.measure.bench import Program
from burnish.toolchain.recipe import Recipe
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.programs import ProgramMaker, open_bench
from burnish.tune.records import FIRST_BUILD, Baseline, Finalists, FirstBuild


def ship_first(
    experiment: Experiment, baseline: Baseline, maker: ProgramMaker, recipe: Recipe
) -> None:
    """Builds it as the exported script will, which also shows how long the finalists will take."""
    with open_bench(experiment, baseline.program) as bench:
        shippers = maker.shippers(bench)
    began = time.monotonic()
    builds = [
        each.build(recipe, experiment.first / "shipped" / str(index), lasts=True)
        for index, each in enumerate(shippers)
    ]
    FirstBuild(
        recipe=recipe,
        program=Program(builds=builds),
        keys=[each.key for each in shippers],
        reached=shippers[0].reached.get(recipe),
        wall_s=time.monotonic() - began,
    ).save(experiment.first / FIRST_BUILD)


def confirm_first(experiment: Experiment, baseline: Baseline, threads: int) -> None:
    """Leaves a summary, and what it names, in `experiment.first`."""
    first = FirstBuild.kept_in(experiment.first)
    if not first or not first.can_run:
        return
    # Every generation's job imports this module, and only one needs these.
    from burnish.tune.stages.confirm import confirm
    from burnish.tune.stages.summarise import summarise

    finalists = Finalists(
        contenders=[first.recipe],
        without_pgo=None,
        front=[],
        shares=[],
        findings=[],
        spent_s=0,
        builds=0,
    )
    opening = experiment.but(is_opening=True)
    confirmation = confirm(opening, baseline, finalists, threads, Clock())
    if confirmation.best:
        summary = summarise(opening, baseline, finalists, confirmation, [])
        write_json(experiment.first / "summary.json", summary)
        note(
            f"A first gain of {summary['best']['ratio']:.2f}× is confirmed. "
            "If you stop now, `burnish export --which first` ships it"
        )
