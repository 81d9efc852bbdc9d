"""Which searches the experiments need, as ordinary `tune` experiments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burnish.config import Config, Subject, Tune
from burnish.config.notice import Notice
from burnish.config.tune import Budget, Objective, SearchName
from burnish.tune.experiment import PAPER_GENERATIONS
from burnish.tune.searches import SEARCHES

OBJECTIVES: tuple[Objective, ...] = ("time", "memory", "cpu")
TRADE_OFF: tuple[Objective, ...] = ("time", "memory")
FRONT_SEARCHES: tuple[SearchName, ...] = ("novelty2", "nsga2")

#: Experiments without a search of their own: the winners are measured on their subjects.
TRAINING, UNSEEN, SINGLE = "notice-training", "notice-unseen", "notice-single"

#: These never look at fitness, so one run visits what three, one for each objective, would.
_BLIND = ("random", "novelty")
_PAPER_POPULATION = 50


class Arm(NamedTuple):
    search: SearchName
    objectives: tuple[Objective, ...]
    repeat: int

    @property
    def name(self) -> str:
        aim = "any" if self.search in _BLIND else "-".join(self.objectives)
        return f"notice-{self.search}-{aim}-{self.repeat}"


def single_objective_arms(notice: Notice) -> Iterator[Arm]:
    order: list[SearchName] = ["random", "genetic", "novelty", "auto"]
    for search in order:
        if search == "novelty" or search in notice.searches:
            for objective in notice.auto_objectives if search == "auto" else OBJECTIVES:
                yield from (Arm(search, (objective,), repeat) for repeat in range(notice.repeats))


def front_arms(notice: Notice) -> Iterator[Arm]:
    return (
        Arm(search, TRADE_OFF, repeat)
        for search in FRONT_SEARCHES
        for repeat in range(notice.repeats)
    )


def experiments_of(config: Config) -> dict[str, Tune]:
    if not (notice := config.notice):
        return {}

    def on(references: Sequence[str | Subject]) -> Tune:
        return notice.tune.model_copy(update={"subject": list(map(config.subject, references))})

    training, single = on(notice.training), on([notice.single])
    experiments = {TRAINING: training, UNSEEN: on(notice.unseen), SINGLE: single}
    for common, arms in [(training, single_objective_arms(notice)), (single, front_arms(notice))]:
        for arm in arms:
            experiments.setdefault(arm.name, _settings(common, arm))
    return experiments


def _settings(common: Tune, arm: Arm) -> Tune:
    generations = common.generations or PAPER_GENERATIONS
    changes: dict[str, object] = {
        "search": arm.search,
        "objectives": list(arm.objectives),
        "seed": common.seed + arm.repeat,
        "generations": generations,
        "minimise": False,
    }
    if SEARCHES[arm.search].needs_budget:  # It may build as many candidates as the others evaluate.
        changes["budget"] = Budget(
            builds=generations * (common.evolution.population or _PAPER_POPULATION)
        )
    return common.model_copy(update=changes)


def contest_of(notice: Notice, question: str) -> tuple[str, list[Arm]]:
    """The experiment whose subjects a question's winners are measured on, and its searches."""
    return {
        "rq1": (TRAINING, list(single_objective_arms(notice))),
        "rq2": (UNSEEN, []),
        "rq4": (SINGLE, list(front_arms(notice))),
    }[question]
