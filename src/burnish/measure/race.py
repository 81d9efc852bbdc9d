"""Races programs on a bench, and stops running those that have clearly lost."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from burnish.config.tune import Objective
from burnish.measure.bench import Bench, Program, Reading
from burnish.measure.costs import Values, as_cost, round_values
from burnish.measure.monitor import Usage
from burnish.measure.rounds import Rounds
from burnish.measure.statistics import Floats, standard_error
from burnish.toolchain.recipe import Failed

#: With fewer rounds than this, a median cannot outvote a disturbed run or two.
FEW_ROUNDS = 5

_ROUNDS_A_COPY = 5
#: A gap of this many standard errors to the leader decides a race.
_DECISIVE = 2.5
#: More runs cannot improve on this: builds that differ only in layout differ by more.
_PRECISE = 0.002


class Race(Rounds[list[Reading]]):
    def __init__(
        self, bench: Bench, programs: Iterable[Program], noise: float, first_layout: int = 0
    ) -> None:
        """Programs are known by their digests. Each is first run once, untimed, to warm it up."""
        by_digest = {program.digest: program for program in programs}
        measurers = {name: partial(self._measure, each) for name, each in by_digest.items()}
        super().__init__(measurers, seed=first_layout)
        self.bench, self.noise, self._first_layout = bench, noise, first_layout
        self._values: dict[str, list[Values]] = {}
        #: What each used during that first run, by workload.
        self.usage: dict[str, list[list[Usage]]] = {}
        for digest, program in by_digest.items():
            try:
                self.usage[digest] = bench.warm_up(program)
            except Failed as failed:
                self.fail(digest, failed)

    def _measure(self, program: Program) -> list[Reading]:
        return self.bench.measure(program, layout=self._first_layout + self.count)

    def run_round(self) -> None:
        if self.count and self.count % _ROUNDS_A_COPY == 0:
            self.bench.sandbox.reinstall()
        super().run_round()

    def absorb(self, other: "Race") -> None:
        """Adds the rounds that the same programs have run in another lane."""
        self.failures |= other.failures
        self.running = {name: each for name, each in self.running.items() if name in other.running}
        for name in self.running:
            self.rounds[name] += other.rounds[name]
        self.count += other.count

    def costs(self, digest: str, objective: Objective) -> Floats:
        """One for each round that the program ran in."""
        subjects = [case.subject for case in self.bench.cases]
        # Every round asks for all the earlier ones again.
        known = self._values.setdefault(digest, [])
        known += map(round_values, self.rounds[digest][len(known) :])
        return np.array([as_cost(objective, each[objective], subjects) for each in known])

    def gains(self, digest: str, over: str, objective: Objective) -> Floats:
        """Log ratios, for the rounds that both ran in."""
        own, other = self.costs(digest, objective), self.costs(over, objective)
        shared = min(len(own), len(other))
        return np.log(other[:shared] / own[:shared])

    def drop_decided(
        self, challengers: Sequence[str], leaders: Sequence[str], objective: Objective
    ) -> None:
        """Stop running challengers that have lost to the best of `leaders`, or are known well enough."""
        baseline = self.bench.baseline.digest
        alive = [digest for digest in leaders if digest in self.running]
        best = max(alive, key=lambda digest: np.median(self.gains(digest, baseline, objective)))
        for digest in challengers:
            if digest in self.running and digest != best:
                gains = self.gains(digest, best, objective)
                error = standard_error(gains, self.noise)
                # After one run only a rout counts, since that run may have been disturbed.
                margin = _DECISIVE * error + 0.3 / self.count**3
                if np.median(gains) < -margin or error < _PRECISE:
                    del self.running[digest]
