"""Finds trouble before the search: in a project's build and tests, and in what a workload measures."""

import math
import re
import time
from pathlib import Path

from burnish.config.tune import Objective
from burnish.errors import BurnishError
from burnish.measure.bench import NOT_REPEATABLE, Bench, Program
from burnish.measure.hotspots import TimeSpent
from burnish.measure.race import Race
from burnish.toolchain.elf import is_elf
from burnish.toolchain.flags.space import FlagSpace
from burnish.toolchain.project.recording import Recording
from burnish.toolchain.promises import interface_of
from burnish.toolchain.recipe import Failed, Failure, Recipe
from burnish.tune.export.shipping import Shipper
from burnish.tune.programs import ProgramMaker

_CLOCK = re.compile(
    r"^(clock(_gettime)?|gettimeofday|times?|getrusage|alarm|setitimer|timer_settime)$|_clock3now"
)
_ALIKE = 0.02


def second_builds(maker: ProgramMaker, bench: Bench, firsts: list[Recording]) -> list[Shipper]:
    """Builds and tests a project's baseline again, and holds its output to the first build's."""
    if not firsts:
        return []
    # A time that the build writes into the program should differ now, and not first in the search.
    time.sleep(max(0, max(each.ended for each in firsts) + 1 - time.time()))
    shippers = maker.shippers(bench)
    try:
        bench.measure(Program(builds=[each.baseline for each in shippers]))
    except Failed as failed:
        raise BurnishError(
            f"two builds of the same sources disagree on {failed.failure.detail}\n{NOT_REPEATABLE}"
        ) from None
    return shippers


def require_fixed_work(
    maker: ProgramMaker, bench: Bench, spent: TimeSpent, only: tuple[str, ...] | None
) -> None:
    """A program that loops until its time is up is as quick without any optimisation as with it."""
    builder, (build,) = maker.builders[0], bench.baseline.builds
    imports = {name for file in filter(is_elf, build.files) for name in interface_of(file).imports}
    is_busy = sum(spent.functions.values()) > 0.3 or any(
        "vdso" in name for name in spent.out_of_reach
    )
    if (
        not (is_busy and any(map(_CLOCK.search, imports)))
        or builder.plan.level == "-O0"
        or bench.expected[0].benchmarks
    ):
        return
    slow = maker.build(Recipe(flags=("-O0",), only=only))
    if slow.failure or slow.digest == bench.baseline.digest:
        return
    race = Race(bench, [bench.baseline, slow], noise=0)
    race.run(2, 2, math.inf)
    if slow.digest not in race.running:
        return

    def is_alike(clock: Objective) -> bool:
        own, usual = (race.costs(each.digest, clock).min() for each in [slow, bench.baseline])
        return bool(abs(own / usual - 1) < _ALIKE)

    # It may watch either clock, and on a busy machine only that one is steady.
    if is_alike("time") or is_alike("cpu"):
        usual = race.costs(bench.baseline.digest, "time").min()
        raise BurnishError(
            f"`{bench.cases[0].workload.line}` takes {usual:.2f} s even at -O0, so it runs "
            "for a fixed time, and no build can be faster by the clock. Optimise the count or "
            "rate that it prints (--prints 'words (\\S+)' --maximise), or give it a fixed amount of work."
        )


def passing_tests(shipper: Shipper, space: FlagSpace) -> tuple[FlagSpace, list[str]]:
    """The space without LTO, or without the strongest level, if the project's tests fail with it."""
    builder = shipper.builder

    def failure_with(*flags: str) -> Failure | None:
        folder = Path(builder.tools.shell.folder, "tried")
        return shipper.build(Recipe(flags=(*flags, *space.pinned)), folder).failure

    strongest, lto = space.levels[0], space.lto or ()
    is_new_level = strongest != builder.plan.level and len(space.levels) > 1
    if (
        not builder.subject.test
        or not (lto or is_new_level)
        or not (both := failure_with(strongest, *lto))
    ):
        return space, []
    level_alone = is_new_level and (failure_with(strongest) if lto else both)
    if level_alone:
        space, others = passing_tests(shipper, space.but(levels=space.levels[1:]))
        return space, [left_out(strongest, level_alone), *others]
    return space.but(lto=None), [left_out("LTO", both)]


def left_out(lever: str, failure: Failure) -> str:
    return f"{lever} was left out, because with it: {failure.reason}\n{failure.detail}".strip()
