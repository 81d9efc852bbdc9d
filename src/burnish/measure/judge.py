"""Turns finished races into the figures that are reported: costs, and ratios with intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from burnish.config.tune import Objective
from burnish.measure.bench import Program
from burnish.measure.costs import MEASURED, Values, as_cost, build_values, round_values
from burnish.measure.race import Race
from burnish.measure.statistics import Comparison, Floats, compare_over_layouts
from burnish.toolchain.recipe import Failure

#: A size is exact. Repeated this often, it has an interval at any level of confidence.
_EXACT_REPEATS = 32


@dataclass(frozen=True)
class Judge:
    race: Race
    confidence: float = 0.95
    #: The same programs, on workloads that took no part in choosing them.
    held_out: Race | None = None
    #: By the folder of each program's first build.
    compile_times: Mapping[str, Floats] = field(default_factory=dict)

    def failure(self, program: Program) -> Failure | None:
        failures = self.race.failures | (self.held_out.failures if self.held_out else {})
        return program.failure or failures.get(program.digest)

    def values(self, program: Program) -> Values:
        subjects = [case.subject for case in self.race.bench.cases]
        costs = self._costs(program).items()
        return {name: as_cost(name, float(np.median(each)), subjects) for name, each in costs}

    def comparisons(
        self, program: Program, over: Program | None = None
    ) -> dict[Objective, Comparison]:
        """How much better it is than `over`, which by default is the baseline."""
        usual = self._costs(over or self.race.bench.baseline)
        return {
            name: compare_over_layouts(
                usual[name], own, self.layouts if name in MEASURED else 1, self.confidence
            )
            for name, own in self._costs(program).items()
        }

    @property
    def layouts(self) -> int:
        moves = max(build.moves for build in self.race.bench.baseline.builds)
        return min(1 + moves, self.race.count)

    def parts(self, program: Program) -> dict[str, Comparison]:
        """For a program that prints several timings: how much better than the baseline each is."""
        cases, found = self.race.bench.cases, {}
        for index, case in enumerate(cases):
            usual, own = (
                [each[index].parts for each in self.race.rounds[which.digest]]
                for which in [self.race.bench.baseline, program]
            )
            for name in usual[0]:
                costs = (
                    np.array([as_cost("printed", each[name], [case.subject]) for each in rounds])
                    for rounds in [usual, own]
                )
                label = f"workload {index + 1}: {name}" if len(cases) > 1 else name
                found[label] = compare_over_layouts(
                    next(costs), next(costs), self.layouts, self.confidence
                )
        return found if len(found) > 1 else {}

    def on_held_out(self, program: Program, objective: Objective) -> Comparison | None:
        if not self.held_out or objective not in MEASURED:
            return None
        return Judge(self.held_out, self.confidence).comparisons(program)[objective]

    def _costs(self, program: Program) -> dict[Objective, Floats]:
        measured = round_values(self.race.rounds[program.digest][0])
        costs = {name: self.race.costs(program.digest, name) for name in measured}
        costs["size"] = np.full(_EXACT_REPEATS, build_values(program)["size"])
        if self.compile_times:
            costs["compile_time"] = self.compile_times[program.builds[0].folder]
        return costs
