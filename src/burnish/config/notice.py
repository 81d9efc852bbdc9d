"""Settings of NOTICE's four experiments."""

from typing import Literal

from pydantic import Field

from burnish.config.base import Settings
from burnish.config.subject import SubjectRef
from burnish.config.tune import Tune
from burnish.config.values import Several


class Notice(Settings):
    """The paper's experiments, which the targets `rq1` to `rq4` and `notice` run."""

    training: Several[SubjectRef] = Field(min_length=1, description="RQ1's training set.")
    unseen: Several[SubjectRef] = Field(min_length=1, description="RQ2's programs.")
    single: SubjectRef = Field(description="RQ4's program.")
    searches: Several[Literal["random", "genetic", "auto"]] = Field(
        ["random", "genetic", "auto"], description="What novelty search is compared with."
    )
    auto_objectives: Several[Literal["time", "memory", "cpu"]] = Field(
        ["time", "memory", "cpu"],
        description="What `auto` is run for. Each costs about three of the other searches.",
    )
    repeats: int = Field(5, ge=1, le=100, description="Independent runs of each search.")
    rounds: int = Field(30, ge=8, description="Interleaved rounds that measure the winners afresh.")
    unseen_rounds: int | None = Field(
        None, ge=8, description="The same for RQ2, which has more programs. Default: `rounds`."
    )
    tune: Tune = Field(
        default_factory=Tune, description="Settings for all searches, as under `tune`."
    )

    def rounds_for(self, question: str) -> int:
        return (question == "rq2" and self.unseen_rounds) or self.rounds
