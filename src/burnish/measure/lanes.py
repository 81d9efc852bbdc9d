"""Times programs on several cores at once. Only ratios within one lane are ever formed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from burnish.errors import BurnishError
from burnish.measure.bench import Bench
from burnish.measure.sandbox import Sandbox
from burnish.process.machine import on_core

T = TypeVar("T")


class Lanes:
    def __init__(
        self, alone: Bench, cores: Sequence[int], open_sandbox: Callable[[int], Sandbox]
    ) -> None:
        """With fewer than two `cores` there is one lane, the bench `alone`, which is not pinned."""
        self.alone, self.cores, self._open_sandbox = alone, cores, open_sandbox
        self._benches: dict[int, Bench] = {}

    @property
    def count(self) -> int:
        return max(1, len(self.cores))

    def each(self, work: Callable[[Bench, int], T]) -> list[T]:
        """Calls `work` with every lane's bench and number, side by side."""
        if self.count > 1:
            try:
                with ThreadPoolExecutor(self.count) as pool:
                    return list(pool.map(lambda lane: self._in_lane(lane, work), range(self.count)))
            except BurnishError:
                # The runs may have been in each other's way. If not, the error comes again.
                self.cores = []
        return [work(self.alone, 0)]

    def _in_lane(self, lane: int, work: Callable[[Bench, int], T]) -> T:
        with on_core(self.cores[lane]):
            if lane not in self._benches:
                self._benches[lane] = self.alone.moved_to(self._open_sandbox(lane))
            return work(self._benches[lane], lane)
