"""Takes measurements in interleaved rounds, so that a slow spell of the machine hits all alike."""

import random
import time
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from burnish.toolchain.recipe import Failed, Failure

T = TypeVar("T")


class Rounds(Generic[T]):
    def __init__(self, measurers: Mapping[str, Callable[[], T]], seed: int = 0) -> None:
        """Each is called once a round, in shuffled order, until it raises `Failed`."""
        self.running = dict(measurers)
        self.rounds: dict[str, list[T]] = {name: [] for name in measurers}
        self.failures: dict[str, Failure] = {}
        self.count, self._round_s = 0, 0.0
        self._shuffler = random.Random(len(measurers) + seed)

    def run_round(self) -> None:
        began = time.monotonic()
        for name in self._shuffler.sample(list(self.running), len(self.running)):
            try:
                self.rounds[name].append(self.running[name]())
            except Failed as failed:
                self.fail(name, failed)
        self.count += 1
        self._round_s = time.monotonic() - began

    def wants_more(self, least: int, most: int, deadline: float) -> bool:
        in_time = time.monotonic() + self._round_s < deadline
        return self.count < least or (self.count < most and in_time)

    def run(self, least: int, most: int, deadline: float) -> None:
        """The number of rounds depends on the clock alone: stopping on a good result would bias it."""
        while self.wants_more(least, most, deadline):
            self.run_round()

    def fail(self, name: str, failed: Failed) -> None:
        self.failures[name] = failed.failure
        del self.running[name]
