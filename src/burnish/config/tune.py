"""Settings of one `tune` experiment."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from burnish.config.base import Settings
from burnish.config.sandbox import Docker, InfluxDB
from burnish.config.subject import Subject, SubjectRef
from burnish.config.values import Command, Seconds, Several, Share, Words, listed

Objective = Literal["time", "cpu", "memory", "size", "compile_time", "printed"]
SearchName = Literal["auto", "novelty", "genetic", "random", "nsga2", "novelty2"]
OfferName = Literal["compiler", "march", "allocator", "binding", "static"]
Kind = Literal["levels", "switches", "values", "params"]

MAX_GENERATIONS = 2000


class Budget(Settings):
    """What the whole job may spend. Written short as `3m` or `200 builds`."""

    time: Seconds | None = Field(None, description="Wall time, confirmation included.")
    builds: int | None = Field(None, ge=2, description="Candidates built.")


def _budget(value: Any) -> Any:
    if isinstance(value, dict | Budget):
        return value
    builds = re.fullmatch(r"\s*(\d+)\s*builds?\s*", str(value), re.IGNORECASE)
    return {"builds": builds[1]} if builds else {"time": value}


def _names(value: Any) -> Any:
    return [name for each in listed(value) for name in str(each).replace(",", " ").split()]


def _server(value: Any) -> Any:
    return {"url": value} if isinstance(value, str) else value


class Space(Settings):
    """What the search may change."""

    pgo: bool = Field(True, description="Try profile-guided optimisation.")
    lto: bool = Field(True, description="Try link-time optimisation.")
    kinds: Several[Kind] = Field(
        ["levels", "switches", "values", "params"],
        description="`-O` levels, on/off flags, flags with a value, and `--param`s.",
    )
    compilers: Several[Command] = Field([], description="Compilers to try besides the subject's.")
    march: Several[str] = Field([], description="Values of `-march` to try, `native` included.")
    fast_math: bool = Field(False, description="Try flags that change floating-point results.")
    only: Words = Field([], description="Search just these flags, known to the policy or not.")
    pin: Words = Field([], description="Flags that every candidate gets.")
    exclude: Words = Field([], description="Flags, or globs of them, that the search leaves alone.")


class Evolution(Settings):
    """Parameters of the paper's searches. The defaults are its Table II."""

    population: int | None = Field(
        None, ge=2, le=10_000, description="Default: 50, or as many as the budget allows."
    )
    elitism: int = Field(10, ge=0, description="Copied unchanged; at most a fifth of a population.")
    tournament: int = Field(2, ge=1, description="Tournament size.")
    crossover: float = Field(0.5, ge=0, le=1, description="Chance that two parents are crossed.")
    mutation: float = Field(0.1, ge=0, le=1, description="Chance that a gene is flipped.")
    nearest: int = Field(15, ge=1, description="Neighbours that novelty is measured against.")
    threshold: float = Field(30, ge=0, le=100, description="Novelty needed to enter the archive.")
    archive: int = Field(500, ge=1, description="Size of the archive, first in, first out.")
    review_every: int = Field(200, ge=1, description="Evaluations between threshold reviews.")
    additions: int = Field(3, ge=0, description="Archive additions wanted between reviews.")
    scaling: float = Field(0.05, ge=0, lt=1, description="Share by which a review moves it.")


class Measuring(Settings):
    """How often programs are run, and what counts as a gain."""

    runs: int = Field(3, ge=1, description="Timed runs of each candidate in the paper's searches.")
    confirm_runs: int = Field(
        200,
        ge=8,
        description="Most interleaved rounds that confirm a winner; fewer if time is short.",
    )
    lanes: bool = Field(
        True, description="Time a search's candidates on every core at once, where that is fair."
    )
    confidence: Share = Field(0.95, gt=0.5, lt=1, description="Level of the intervals.")
    min_gain: Share = Field(0.005, description="What the interval's low end must reach.")


class Tune(Settings):
    """A search for better compiler flags."""

    subject: Several[SubjectRef] = Field(
        [], description="A subject, or a training set of them. Default: the one of the same name."
    )
    search: SearchName = Field("auto", description="The search.")
    objectives: Several[Objective] = Field(
        ["time"],
        min_length=1,
        description="What to improve; several give a Pareto front. For `nsga2` and `novelty2`: time, memory.",
    )
    limits: dict[Objective, Share] = Field(
        {}, description="How much worse than the baseline a winner may be, as in `size: 5%`."
    )
    budget: Annotated[Budget, BeforeValidator(_budget)] | None = Field(
        None,
        description="Default: for `auto`, from measured costs; for the paper's searches, none.",
    )
    generations: int | None = Field(
        None, ge=1, le=MAX_GENERATIONS, description="Default: from the budget, or else 100."
    )
    minimise: bool = Field(True, description="Cut the winner down to the flags that matter.")
    offers: bool = Field(True, description="Also try levers that cost something besides flags.")
    allow: Annotated[list[OfferName], BeforeValidator(_names)] = Field(
        [], description="The offers that may be the best build."
    )
    seed: int = Field(0, ge=0, description="Seed of the search.")
    shards: int = Field(
        1, ge=1, le=1000, description="Compile jobs a generation; they share the cores."
    )
    timing_shards: int = Field(
        1, ge=1, le=1000, description="Timing jobs a generation, each for a cluster's node."
    )
    space: Space = Field(default_factory=Space)
    evolution: Evolution = Field(default_factory=Evolution)
    measuring: Measuring = Field(default_factory=Measuring)
    sandbox: Literal["local", "docker"] = Field("local", description="Where candidates run.")
    docker: Docker = Field(default_factory=Docker)
    influxdb: Annotated[InfluxDB, BeforeValidator(_server)] | None = Field(
        None, description="Default: samples stay in files."
    )

    @property
    def is_for_speed_alone(self) -> bool:
        return self.objectives in (["time"], ["cpu"], ["printed"])

    @property
    def watched(self) -> list[Objective]:
        """The objectives, then whatever else is limited."""
        return list(dict.fromkeys([*self.objectives, *self.limits]))

    @property
    def uses_docker(self) -> bool:
        compiles = any(isinstance(each, Subject) and each.compile_in for each in self.subject)
        return compiles or self.sandbox == "docker"

    @model_validator(mode="before")
    @classmethod
    def _trade_off_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("search") in ("nsga2", "novelty2"):
            return given | {"objectives": given.get("objectives") or ["time", "memory"]}
        return given

    @model_validator(mode="after")
    def _objectives_differ(self) -> Self:
        if len(set(self.objectives)) < len(self.objectives):
            raise ValueError("an objective is listed twice")
        return self
