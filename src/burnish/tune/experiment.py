"""One `tune` experiment, and where its files go.

A run's folder is named by a digest of all that its measurements rest on. An edit that matters
starts a new folder and loses nothing; one that does not finds everything done.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from burnish.config import Subject, Tune
from burnish.config.tune import MAX_GENERATIONS, Budget
from burnish.errors import BurnishError
from burnish.files import StrPath, digest, read_json, write_json
from burnish.records import Record
from burnish.toolchain.flags import as_typed, followed_by
from burnish.toolchain.recipe import Recipe
from burnish.tune.searches import SEARCHES, Search

if TYPE_CHECKING:  # The Snakefile imports this module, and should not wait for that one.
    from burnish.tune.offers import Offer

PAPER_GENERATIONS = 100
DEFAULT_BUDGET_S = 180
_BUILDS_FOR_OFFERS = 10
_BRIEF_S, _BRIEF_BUILDS = 30, 20

#: Raised when a winner is confirmed in a new way, so that finished searches are confirmed again.
_CONFIRMATION_METHOD = 2

_RUN_SETTINGS = {
    "search",
    "objectives",
    "limits",
    "seed",
    "shards",
    "timing_shards",
    "space",
    "evolution",
    "sandbox",
}
#: The first four are covered by content, and the rest cannot change what a search measures.
_NOT_RUN_SETTINGS = {"base", "sources", "directory", "compile_in", "holdout", "test", "writable"}


class Experiment(Record):
    name: str
    #: With its subjects written in place.
    settings: Tune
    run_key: str
    closing_key: str
    generations: int
    #: For each subject, digests of its sources and of its inputs, as they were when this was planned.
    versions: list[str]
    inputs: list[str]
    #: Whether it stands for the first recipe alone, which is confirmed before the search.
    is_opening: bool = False

    @property
    def subjects(self) -> list[Subject]:
        return [subject for subject in self.settings.subject if isinstance(subject, Subject)]

    @property
    def run(self) -> str:
        return f"{self.name}/{self.run_key}"

    @property
    def home(self) -> Path:
        """Where the summary and the confirmed builds go."""
        return self.first if self.is_opening else Path("results/tune", self.name)

    @property
    def folder(self) -> Path:
        return Path("results/tune", self.run)

    @property
    def closing(self) -> Path:
        return self.folder / "closing" / self.closing_key

    @property
    def first(self) -> Path:
        return self.folder / "first"

    @property
    def search(self) -> Search:
        return SEARCHES[self.settings.search]

    @property
    def budget(self) -> Budget:
        return budget_of(self.settings)

    @property
    def is_brief(self) -> bool:
        """Whether the budget is too small to repay what only speeds up or steadies a search."""
        time, builds = self.budget.time or math.inf, self.budget.builds or math.inf
        return time < _BRIEF_S or builds < _BRIEF_BUILDS

    def tries(self, offers: Sequence["Offer"]) -> list["Offer"]:
        """Those that are allowed, and those that the profile suggests if the budget is not too small."""
        settings = self.settings
        has_room = (
            self.search.opens_with_levers and (self.budget.builds or math.inf) >= _BUILDS_FOR_OFFERS
        )
        is_open = settings.offers and has_room
        return [
            each
            for each in offers
            if each.name in settings.allow or (is_open and each.is_suggested)
        ]

    def flags_of(self, recipe: Recipe) -> list[str]:
        """For source files, the whole flag line. For a project, what is added to each of its commands."""
        return as_typed(followed_by(self.subjects[0].own_flags, recipe.flags))

    @property
    def has_default_budget(self) -> bool:
        return not self.settings.budget and bool(self.budget.time)

    @property
    def lineage(self) -> str:
        settings = self.settings.model_dump(mode="json", include=_RUN_SETTINGS)
        return digest(
            settings,
            [each.model_dump(mode="json", exclude=_NOT_RUN_SETTINGS) for each in self.subjects],
        )

    def generation(self, number: int) -> Path:
        return self.folder / "generations" / str(number)

    def save_budget(self, path: StrPath) -> None:
        """Lets a later, larger budget see how many generations this one had."""
        write_json(path, {"budget": self.budget.model_dump(), "generations": self.generations})


def budget_of(settings: Tune) -> Budget:
    open_ended = SEARCHES[settings.search].needs_budget and not settings.generations
    return settings.budget or Budget(time=DEFAULT_BUDGET_S if open_ended else None)


def plan_experiment(name: str, settings: Tune) -> Experiment:
    """Reads the sources and inputs, unless they are unchanged; so set-up errors come at once."""
    # Jobs import this module, and need none of these.
    from burnish.toolchain import fingerprint
    from burnish.toolchain.kinds import kind_of

    subjects = [
        _as_runnable(subject, settings, fingerprint.foreign_target(subject))
        for subject in settings.subject
        if isinstance(subject, Subject)
    ]
    settings = settings.model_copy(update={"subject": subjects})
    in_docker = settings.sandbox == "docker"
    run_key = digest(
        settings.model_dump(mode="json", include=_RUN_SETTINGS, exclude_defaults=True),
        settings.measuring.runs,
        in_docker and settings.docker.model_dump(exclude_defaults=True),
        in_docker
        and settings.docker.is_named
        and fingerprint.image_fingerprint(subjects[0], settings.docker),
        [fingerprint.compiler_fingerprint(subjects[0], each) for each in settings.space.compilers],
        [
            [
                subject.model_dump(mode="json", exclude=_NOT_RUN_SETTINGS, exclude_defaults=True),
                kind_of(subject).fingerprint(),
                fingerprint.inputs_fingerprint(subject, subject.run),
            ]
            for subject in subjects
        ],
    )[:10]
    budget = budget_of(settings)
    generations = settings.generations or _generations(budget, Path("results/tune", name, run_key))
    closing_key = digest(
        _CONFIRMATION_METHOD,
        generations,
        budget.model_dump(),
        settings.minimise,
        settings.offers,
        sorted(settings.allow),
        settings.measuring.model_dump(exclude_defaults=True),
        [[s.holdout, s.test, fingerprint.inputs_fingerprint(s, s.holdout)] for s in subjects],
    )[:10]
    return Experiment(
        name=name,
        settings=settings,
        run_key=run_key,
        closing_key=closing_key,
        generations=generations,
        versions=[kind_of(subject).version() for subject in subjects],
        inputs=[fingerprint.inputs_fingerprint(s, [*s.run, *s.holdout]) for s in subjects],
    )


def _as_runnable(subject: Subject, settings: Tune, foreign_target: str | None) -> Subject:
    if not foreign_target or subject.run_prefix:
        return subject
    if set(settings.watched) - {"size", "compile_time"}:
        raise BurnishError(
            f"this machine cannot run programs for {foreign_target}; give a 'run_prefix' "
            "(--run-prefix), such as an emulator, or tune for size"
        )
    return subject.model_copy(update={"run": [], "holdout": []})


def _generations(budget: Budget, folder: Path) -> int:
    """Snakemake must know the number beforehand.

    Each costs a few jobs' start-up and each lets the search learn, so their number and their length
    both grow as the root of the budget. A budget that was raised always adds at least one.
    """
    amounts = [amount for amount in [budget.time and budget.time / 5, budget.builds] if amount]
    if not amounts:
        return PAPER_GENERATIONS
    count = min(math.ceil(math.sqrt(min(amounts))), MAX_GENERATIONS)
    for finished in map(read_json, folder.glob("closing/*/budget.json")):
        earlier = Budget.model_validate(finished["budget"])
        if earlier == budget:
            return int(finished["generations"])
        if (earlier.time or 0, earlier.builds or 0) < (budget.time or 0, budget.builds or 0):
            count = max(count, finished["generations"] + 1)
    return count
