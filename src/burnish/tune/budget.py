"""Shares a budget out: the end of the job is provided for first, and generations split the rest."""

import math
import time
from dataclasses import dataclass, field

from burnish.config import Tune
from burnish.jobs import process_age
from burnish.toolchain.placing import MOST_MOVES
from burnish.tune.experiment import DEFAULT_BUDGET_S, Experiment, budget_of
from burnish.tune.records import Baseline, Progress, Selection

#: What Snakemake takes to start, and to get from one job to the next.
START_S = 1.5
GAP_S = 0.11
#: A job's own start-up; and what the summary, the report and the command's own start and end take.
JOB_S = 0.2
REPORTING_S = 3.5

LEAST_CONFIRM_ROUNDS = 8
#: Longer runs are steadier, as well as dearer, so fewer of them do.
SHORT_RUN_S = 0.3
_FEW_CANDIDATES, _AMPLE_CANDIDATES = 16, 150
#: The baseline, the winner, and the best without PGO.
_USUAL_FINALISTS = 3
_CONFIRM_SHARE = 0.08
#: Of a budget of builds, and of one in time.
_MINIMISE_SHARE, _TRIM_SHARE = 0.22, 0.12
_REDUCE_SHARE = 0.05
#: Fewer layouts than four would give too wide an interval to be of use.
_LEAST_MOVES = 3
#: For trying the offers, and for building those that gain as they would ship.
_OFFERS_SHARE, _SHIPPED_OFFERS_SHARE = 0.08, 0.25
#: All that gain together, and the best alone.
_USUAL_OFFERS = 2
#: The winner's two, if it has PGO, and that of the best without.
_FINALISTS_BUILDS = 3
#: The most that building the first recipe as it would ship may take, in a run long enough to stop.
_FIRST_SHARE, _WORTH_STOPPING_S = 0.12, 60
_MOST_RESERVED = 0.5


def seconds_for(experiment: Experiment, baseline: Baseline) -> float | None:
    return (experiment.has_default_budget and baseline.fitting_s) or experiment.budget.time


def fitting_seconds(baseline: Baseline, progress: Progress) -> float:
    """Three minutes; but less if that is far more than a search needs, and more if it is too little."""
    # The search gets about half of a budget.
    candidate_s = 2 * (progress.build_s / progress.threads + progress.measure_s)
    fixed_s = (
        progress.spent_s
        + _shipping_s(baseline, progress, _FINALISTS_BUILDS + 2)
        + LEAST_CONFIRM_ROUNDS * _USUAL_FINALISTS * baseline.run_s
    )
    seconds = max(
        60,
        min(DEFAULT_BUDGET_S, _AMPLE_CANDIDATES * candidate_s),
        fixed_s + _FEW_CANDIDATES * candidate_s,
    )
    return 30 * math.ceil(seconds / 30)


def _shipping_s(baseline: Baseline, progress: Progress, builds: int) -> float:
    """The wall time for so many builds by the exported script. A recipe with PGO takes two."""
    if progress.script_s:
        return max(progress.script_wall_s, builds * progress.script_s / progress.threads)
    if not baseline.full_build_s:
        return progress.build_s * (1 + math.ceil(builds / progress.threads))
    # With LTO, a project's archives hold both bytecode and machine code, and the link makes it again.
    # That is three times a plain build's work, where the build that records a profile does little more.
    compile_s = 2.2 * sum(build.compile_s for build in baseline.program.builds)
    return builds * max(1.2 * baseline.full_build_s, compile_s / progress.threads)


def finalist_moves(settings: Tune) -> int:
    """How often a finalist is linked again with its code moved."""
    moves = int(min(MOST_MOVES, (budget_of(settings).builds or math.inf) / 2))
    return moves if settings.is_for_speed_alone and moves >= _LEAST_MOVES else 0


def search_moves(experiment: Experiment) -> int:
    """How often a candidate is. The paper's searches time one build, as it does."""
    settings = experiment.settings
    wants_any = experiment.search.races and settings.is_for_speed_alone
    has_room = not experiment.is_brief and "compile_time" not in settings.watched
    return _LEAST_MOVES * (wants_any and has_room)


def budget_for_rounds(rounds: int, baseline: Baseline) -> float:
    """The seconds of a budget in which the confirmation has time for that many."""
    return rounds * _USUAL_FINALISTS * (baseline.run_s + baseline.held_out_s) / _CONFIRM_SHARE


@dataclass(frozen=True)
class Clock:
    """Time since a job began. Only a job's own time is charged, never its wait for others."""

    began: float = field(default_factory=lambda: time.monotonic())

    @classmethod
    def of_this_job(cls) -> "Clock":
        return cls(time.monotonic() - process_age() - GAP_S)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began


@dataclass(frozen=True)
class BudgetLeft:
    """The limits on the generation after `selection`. Without a budget they are infinite."""

    experiment: Experiment
    baseline: Baseline
    selection: Selection

    @property
    def total_s(self) -> float:
        return seconds_for(self.experiment, self.baseline) or math.inf

    @property
    def candidate_s(self) -> float:
        """The wall time that one more candidate adds."""
        progress = self.selection.progress
        return progress.build_s / progress.threads + progress.measure_s

    def _confirm_s(self, offers: int) -> float:
        """For the rounds that confirm the winner."""
        round_s = (self.baseline.run_s + self.baseline.held_out_s) * (
            _USUAL_FINALISTS + offers + min(len(self.selection.front), 8)
        )
        wanted = min(
            self.experiment.settings.measuring.confirm_runs * round_s, _CONFIRM_SHARE * self.total_s
        )
        return max(wanted, (LEAST_CONFIRM_ROUNDS + 1) * round_s)

    def _rebuilding_s(self, offers: int) -> float:
        """Finalists are built as they will ship."""
        finalists = self.selection.front or self.selection.leaders[:1]
        has_pgo = any(trial.recipe.pgo for trial in finalists)
        builds = sum(1 + trial.recipe.pgo for trial in finalists) + has_pgo + offers * (1 + has_pgo)
        usual = builds if finalists else _FINALISTS_BUILDS
        return _shipping_s(self.baseline, self.selection.progress, usual)

    def closing_s(self, offers: int) -> float:
        """For all that follows minimising, if that many offers are confirmed."""
        return self._confirm_s(offers) + self._rebuilding_s(offers) + 2 * JOB_S + REPORTING_S

    @property
    def confirms_first(self) -> bool:
        """Whether the first recipe is confirmed before the search goes on."""
        experiment, pgo_s = self.experiment, _shipping_s(self.baseline, self.selection.progress, 2)
        return (
            experiment.search.opens_with_levers
            and experiment.settings.is_for_speed_alone
            and not experiment.is_brief
            and self.total_s >= _WORTH_STOPPING_S
            and (experiment.has_default_budget or pgo_s <= _FIRST_SHARE * self.total_s)
        )

    @property
    def shipped_offers(self) -> int:
        """How many there is time kept for."""
        most = min(_USUAL_OFFERS, len(self.experiment.tries(self.baseline.offers)))
        kept_s = self._rebuilding_s(0) + _SHIPPED_OFFERS_SHARE * self.total_s
        return sum(self._rebuilding_s(count) <= kept_s for count in range(1, most + 1))

    @property
    def offers_s(self) -> float:
        """For trying them. Some need a profile of their own."""
        count = len(self.experiment.tries(self.baseline.offers)) * bool(self.shipped_offers)
        return min(_OFFERS_SHARE * self.total_s, 1.5 * count * self.candidate_s)

    @property
    def reduce_s(self) -> float:
        return (
            min(_REDUCE_SHARE * self.total_s, 40 * self.candidate_s)
            if self.selection.suspects
            else 0
        )

    @property
    def _minimise_s(self) -> float:
        """Trimming takes up to two builds for each of the leader's flags."""
        leaders = self.selection.leaders
        builds = min(50, 4 + 2 * len(leaders[0].recipe.flags)) if leaders else 50
        seconds = min(_TRIM_SHARE * self.total_s, builds * self.candidate_s)
        return seconds if self.experiment.settings.minimise else 0

    @property
    def search_left_s(self) -> float:
        # If more offers gain than are likely to, the trimming makes room for them.
        tried = self.experiment.tries(self.baseline.offers)
        closing_s = self.closing_s(min(any(each.is_likely for each in tried), self.shipped_offers))
        wanted = closing_s + self.offers_s + self.reduce_s + self._minimise_s
        # The rest make do with less, and there is nothing to trim without a search.
        reserve = max(closing_s + self.offers_s, min(wanted, _MOST_RESERVED * self.total_s))
        return self.total_s - reserve - JOB_S - self.selection.progress.spent_s

    @property
    def generations_left(self) -> int:
        return max(1, self.experiment.generations - self.selection.progress.generation)

    @property
    def slice_s(self) -> float:
        """For compiling and running, without the two short jobs after them."""
        return self.search_left_s / self.generations_left - 2 * JOB_S

    @property
    def anchors_s(self) -> float:
        """The least that running the baseline and the leaders adds to a generation."""
        return 10 * self.baseline.run_s

    @property
    def compile_s(self) -> float:
        return (self.slice_s - 2 * JOB_S - self.anchors_s) * (
            1 - self.selection.progress.measure_s / self.candidate_s
        )

    @property
    def builds(self) -> float:
        if not (total := self.experiment.budget.builds):
            return math.inf
        kept = int(total * _MINIMISE_SHARE) * self.experiment.settings.minimise
        return max(
            0, math.ceil((total - kept - self.selection.progress.builds) / self.generations_left)
        )

    @property
    def candidates(self) -> float:
        """About how many fit. After the last generation, those of a further one like it."""
        typical_s = (
            self.total_s * (1 - _MINIMISE_SHARE - _CONFIRM_SHARE) / self.experiment.generations
        )
        if self.selection.progress.generation >= self.experiment.generations:
            builds = (self.experiment.budget.builds or math.inf) / self.experiment.generations
            return min(typical_s / self.candidate_s, builds)
        return min(max(self.slice_s, 0) / self.candidate_s, self.builds)
