"""Runs programs in interleaved rounds, so that a slow spell of the machine hits all alike."""

import random
import time
from collections.abc import Iterable, Sequence

import numpy as np

from burnish.config.tune import Objective
from burnish.measure.bench import Bench, Program, Reading
from burnish.measure.monitor import Point
from burnish.toolchain.recipe import Failed, Failure
from burnish.tune.objectives import Floats, as_cost, round_values, standard_error

#: With fewer rounds than this, a median cannot outvote a disturbed run or two.
FEW_ROUNDS = 5

_ROUNDS_A_COPY = 5
#: A gap of this many standard errors to the leader decides a race.
_DECISIVE = 2.5
#: More runs cannot improve on this: builds that differ only in layout differ by more.
_PRECISE = 0.002


class Race:
    def __init__(self, bench: Bench, programs: Iterable[Program], noise: float) -> None:
        """Every program is warmed up, and profiled, once. Programs are known by their digests."""
        self.bench, self.noise = bench, noise
        self.running = {program.digest: program for program in programs}
        self.rounds: dict[str, list[list[Reading]]] = {digest: [] for digest in self.running}
        self.profiles: dict[str, list[list[Point]]] = {}
        self.failures: dict[str, Failure] = {}
        self.count, self._round_s = 0, 0.0
        self._shuffler = random.Random(len(self.running))
        for digest, program in list(self.running.items()):
            try:
                self.profiles[digest] = bench.warm_up(program)
            except Failed as failed:
                self._fail(digest, failed)

    def run_round(self) -> None:
        began = time.monotonic()
        if self.count and self.count % _ROUNDS_A_COPY == 0:
            self.bench.sandbox.reinstall()
        for digest in self._shuffler.sample(list(self.running), len(self.running)):
            try:
                self.rounds[digest].append(self.bench.measure(self.running[digest]))
            except Failed as failed:
                self._fail(digest, failed)
        self.count += 1
        self._round_s = time.monotonic() - began

    def wants_more(self, least: int, most: int, deadline: float) -> bool:
        in_time = time.monotonic() + self._round_s < deadline
        return self.count < least or (self.count < most and in_time)

    def run(self, least: int, most: int, deadline: float) -> None:
        while self.wants_more(least, most, deadline):
            self.run_round()

    def costs(self, digest: str, objective: Objective) -> Floats:
        """One for each round that the program ran in."""
        subjects = [case.subject for case in self.bench.cases]
        values = (round_values(readings)[objective] for readings in self.rounds[digest])
        return np.array([as_cost(objective, value, subjects) for value in values])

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

    def _fail(self, digest: str, failed: Failed) -> None:
        self.failures[digest] = failed.failure
        del self.running[digest]
