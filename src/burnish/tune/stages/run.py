"""Measures a generation's new binaries, and notes each in the journal."""

import math
import re
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from burnish.measure.bench import Bench, Program
from burnish.measure.costs import MEASURED, build_values
from burnish.measure.lanes import Lanes
from burnish.measure.race import FEW_ROUNDS, Race
from burnish.metrics.samples import Row, Samples
from burnish.process.machine import require_machine
from burnish.tune.budget import SHORT_RUN_S, BudgetLeft, Clock
from burnish.tune.experiment import Experiment
from burnish.tune.first_gain import confirm_first
from burnish.tune.journal import Journal
from burnish.tune.objectives import within_limits
from burnish.tune.programs import open_lanes, open_maker
from burnish.tune.records import Baseline, Built, Candidate, Measured, Ran, Selection

_MOST_ROUNDS = 40
#: Candidates are measured in groups, which bounds both what a kill loses and the live containers.
_GROUP = 24
_ANCHORS = 2
_LEAST_RUNNING_SHARE = 0.1


def run_generation(
    experiment: Experiment,
    baseline: Baseline,
    selection: Selection,
    shards: Sequence[Built],
    clock: Clock,
    threads: int = 1,
    shard: int = 0,
) -> Ran:
    """One of the generation's `timing_shards`. The first also keeps the leaders' new samples."""
    require_machine(baseline.machine, experiment.folder)
    generation, journal = selection.progress.generation + 1, Journal(experiment)
    built = {each.recipe.key: each for part in shards for each in part.candidates}
    candidates = [built[recipe.key] for recipe in selection.population if recipe.key in built]
    programs = {
        each.program.digest: each.program for each in candidates if not each.program.failure
    }
    new = [digest for digest in programs if journal.is_new_in(generation, digest)]
    own = new[shard :: experiment.settings.timing_shards]
    anchors = _anchors(experiment, baseline, selection) if new else []
    compile_s, running_s = max(part.spent_s for part in shards), 0.0
    if generation == 1 and shard == 0:
        confirm_first(experiment, baseline, threads)
    if waiting := [programs[digest] for digest in own if not journal.has(digest)]:
        slice_s = BudgetLeft(experiment, baseline, selection).slice_s
        began = time.monotonic()
        # When the compiles overran, the runs still get their due: they decide the winner.
        due_s = max(len(new) * selection.progress.measure_s, _LEAST_RUNNING_SHARE * compile_s)
        deadline = max(clock.began + slice_s - compile_s, began + due_s)
        profiled = {each.program.digest for each in [*candidates, *anchors] if each.recipe.pgo}
        leaders = [each.program for each in anchors]
        measurer = _Measurer(experiment, baseline, generation, journal, profiled, leaders, shard)
        most = min(baseline.lanes(threads), len(waiting))
        with open_lanes(experiment, baseline.program, most, shard) as lanes:
            measurer.measure(waiting, lanes, deadline)
        running_s = time.monotonic() - began
    others = set(new) - set(own) | {each.program.digest for each in anchors if shard}
    return Ran(
        entries=[
            Measured(candidate=each)
            if each.program.digest in others
            else journal.entry(each, each in anchors)
            for each in [*candidates, *anchors]
        ],
        builds=sum(part.builds for part in shards),
        busy_s=sum(part.busy_s for part in shards),
        threads=sum(part.threads for part in shards),
        spent_s=compile_s + clock.elapsed,
        running_s=running_s,
        at_ns=time.time_ns(),
    )


def _anchors(experiment: Experiment, baseline: Baseline, selection: Selection) -> list[Candidate]:
    """The leaders run again, so that a challenger must beat them today and a lucky one loses its lead."""
    if not experiment.search.races or not selection.leaders:
        return []
    with open_maker(experiment, 1, baseline) as maker:
        return maker.build_many([trial.recipe for trial in selection.leaders[:_ANCHORS]])


@dataclass
class _Measurer:
    experiment: Experiment
    baseline: Baseline
    generation: int
    journal: Journal
    #: The digests of the programs that were built with PGO.
    profiled: set[str]
    anchors: list[Program]
    shard: int

    def __post_init__(self) -> None:
        # Keeps these samples apart, in a shared database, from any other run's of the same binary.
        self._attempt = uuid.uuid4().hex[:8]

    def measure(self, programs: list[Program], lanes: Lanes, deadline: float) -> None:
        """One that fails in a lane is tried again alone, since another lane may have been in its way."""

        def in_lane(bench: Bench, lane: int) -> None:
            own = programs[lane :: lanes.count]
            self._in_groups(own, bench, deadline, is_alone=lanes.count == 1)

        lanes.each(in_lane)
        unsettled = [*programs, *self.anchors * (self.shard == 0)]
        self._in_groups(unsettled, lanes.alone, deadline, is_alone=True)

    def _in_groups(
        self, programs: list[Program], bench: Bench, deadline: float, is_alone: bool
    ) -> None:
        began, left = time.monotonic(), list(filter(self._is_unmeasured, programs))
        for start in range(0, len(left), _GROUP):
            share = min(start + _GROUP, len(left)) / len(left)
            group = left[start : start + _GROUP]
            self._as_one_race(group, bench, began + (deadline - began) * share, is_alone)

    def _is_unmeasured(self, program: Program) -> bool:
        return not self.journal.has(program.digest, since=self.generation)

    def _as_one_race(
        self, programs: list[Program], bench: Bench, deadline: float, is_alone: bool
    ) -> None:
        """Anchors run with every group, but only their first samples in a generation are kept."""
        reference, started_ns = self.baseline.program, time.time_ns()
        for program in programs:
            bench.sandbox.introduce(program.digest, self._name(program.digest))
        race = Race(bench, [reference, *self.anchors, *programs], self.baseline.noise)
        self._hold(race, programs, self.anchors, deadline)
        for program in filter(self._is_unmeasured, [*programs, *self.anchors * (self.shard == 0)]):
            digest = program.digest
            if digest not in race.failures:
                self.journal.add(digest, self.generation, self._samples(race, digest, started_ns))
            elif is_alone:
                self.journal.add(digest, self.generation, race.failures[digest])
        for program in programs:
            if program.digest != reference.digest:
                bench.sandbox.release(program.digest)

    def _hold(
        self, race: Race, programs: list[Program], anchors: list[Program], deadline: float
    ) -> None:
        settings, reference = self.experiment.settings, self.baseline.program
        measured = [
            objective for objective in self.experiment.settings.watched if objective in MEASURED
        ]
        if not self.experiment.search.races or not measured:
            runs = settings.measuring.runs if measured else 1
            return race.run(runs, runs, math.inf)
        if measured != settings.objectives[:1] or len(settings.objectives) > 1:
            return race.run(2, _MOST_ROUNDS // 4, deadline)  # A slow one may be on the front.
        fixed = {reference.digest, *(anchor.digest for anchor in anchors)}
        challengers = [program.digest for program in programs if program.digest not in fixed]
        eligible = [*fixed, *(program.digest for program in programs if self._is_eligible(program))]
        race.run_round()
        # A build costs far more than short runs do, so it is worth one in each of its layouts.
        layouts = 1 + max(build.moves for program in programs for build in program.builds)
        least = max(2, layouts if self.baseline.run_s < SHORT_RUN_S else 0)
        while race.wants_more(least, _MOST_ROUNDS, deadline):
            # The best without PGO is offered too, so it needs a fair figure even if it cannot win.
            apart = self.profiled - {reference.digest} if race.count < FEW_ROUNDS else set()
            race.drop_decided(
                [each for each in challengers if each in apart], eligible, measured[0]
            )
            race.drop_decided(
                [each for each in challengers if each not in apart],
                [each for each in eligible if each not in apart],
                measured[0],
            )
            if not race.running.keys() - fixed and race.count >= FEW_ROUNDS:
                break
            race.run_round()
        return None

    def _is_eligible(self, program: Program) -> bool:
        own, usual = build_values(program), build_values(self.baseline.program)
        return within_limits(
            {name: usual[name] / own[name] for name in own}, self.experiment.settings
        )

    def _name(self, digest: str) -> str:
        experiment = re.sub(r"[^A-Za-z0-9.]+", "_", self.experiment.name)
        return f"burnish-{experiment}-g{self.generation}-{digest[:10]}-{self._attempt}"

    def _samples(self, race: Race, digest: str, started_ns: int) -> Samples:
        paired = zip(race.rounds[digest], race.rounds[self.baseline.program.digest], strict=False)
        runs: list[Row] = [
            {"round": number, "workload": index}
            | own.model_dump(exclude_none=True)
            | {
                f"baseline_{name}": value
                for name, value in other.model_dump(exclude_none=True).items()
            }
            for number, both in enumerate(paired)
            for index, (own, other) in enumerate(zip(*both, strict=True))
        ]
        profile: list[Row] = []
        for index, points in enumerate(race.usage[digest]):
            offset = profile[-1]["elapsed"] + 1e-6 if profile else 0
            profile += [
                each | {"elapsed": offset + each["elapsed"], "workload": index} for each in points
            ]
        return Samples(
            container_name=self._name(digest),
            experiment=self.experiment.name,
            generation=self.generation,
            machine=self.baseline.machine,
            started_ns=started_ns,
            profile=profile,
            runs=runs,
        )
