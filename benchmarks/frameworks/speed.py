"""Times `burnish test` beside `ctest -j2`, the plain program and gtest-parallel, and compares verdicts.

    python benchmarks/frameworks/speed.py FOLDER [SUITE...] [--rounds N] [--gtest-parallel PATH]

Prints a row of medians for each suite. The commands take turns on two cores, in a new order each round.
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from burnish.order.frameworks import programs
from commands import BURNISH, timed, verdicts
from suites import SUITES, Suite


def row(suite: Suite, build: Path, rounds: int, parallel: Path | None, scratch: Path) -> list[str]:
    program, state, ours = build / suite.program, build / ".burnish", [*BURNISH, "."]
    commands = {"burnish": ours, "ctest": ["ctest", "-j2"]}
    if suite.framework and not suite.other_targets:  # One program holds all the tests.
        commands["plain"] = [program]
    if parallel and suite.framework == "GoogleTest":
        commands["parallel"] = [sys.executable, parallel, "-w2", "-d", scratch, program]
    shutil.rmtree(state, ignore_errors=True)
    first = timed([*ours, "--junit", scratch / "first.xml"], build)
    timed([*ours, "--junit", scratch / "second.xml"], build)
    # Tests that share a file fail under `ctest -j2`, so the verdicts to match are those of one job.
    timed(["ctest", "--output-junit", scratch / "ctest.xml"], build)
    expected = verdicts(scratch / "ctest.xml").items()
    differing = {
        name
        for run in ["first", "second"]
        for name, _ in expected ^ verdicts(scratch / f"{run}.xml").items()
    }
    seconds = {name: [] for name in commands}
    for number in range(rounds):
        for name in random.Random(number).sample(list(commands), len(commands)):
            seconds[name].append(timed(commands[name], build))
    medians = [
        f"{statistics.median(seconds[name]):.3f}" if name in seconds else ""
        for name in ["burnish", "ctest", "plain", "parallel"]
    ]
    return [
        suite.name,
        suite.framework,
        f"{len(expected):,}",
        f"{first:.2f}",
        *medians,
        str(len(differing)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="*", default=list(SUITES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gtest-parallel", type=Path)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print(
        "| suite | framework | tests | first run | burnish | ctest -j2 | plain | parallel | differ |"
    )
    programs.watcher(), programs.digester(), programs.preload()  # Each is compiled on first use.
    parallel = options.gtest_parallel and options.gtest_parallel.resolve()
    for name in options.suites:
        with tempfile.TemporaryDirectory() as scratch:
            build = options.folder.resolve() / name / "build"
            print(
                "|",
                " | ".join(row(SUITES[name], build, options.rounds, parallel, Path(scratch))),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
