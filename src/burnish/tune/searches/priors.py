"""What a change tends to do, before anything is known of the program.

priors.csv is written by benchmarks/tune/learn_priors.py.
"""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burnish.config.tune import Objective

TABLE = Path(__file__).with_suffix(".csv")


class Belief(NamedTuple):
    """About a change's log gain."""

    mean: float
    spread: float


_UNKNOWN = Belief(-0.002, 0.012)
#: For the large levers, which are tried directly and so need only a rough start.
_SPEED = {
    "-O2": Belief(-0.01, 0.04),
    "-O1": Belief(-0.15, 0.06),
    "-Os": Belief(-0.25, 0.1),
    "-Oz": Belief(-0.35, 0.1),
    "-flto": Belief(0.01, 0.03),
    "pgo": Belief(0.08, 0.1),
    "opt-in": Belief(0.01, 0.04),
}
_SIZE = {
    "-O2": Belief(0.15, 0.1),
    "-O1": Belief(0.2, 0.1),
    "-Os": Belief(0.4, 0.15),
    "-Oz": Belief(0.45, 0.15),
    "-flto": Belief(0.1, 0.1),
    "pgo": Belief(0.05, 0.15),
}


@cache
def _learned() -> dict[tuple[str, bool, str], dict[str, str]]:
    with TABLE.open(newline="") as file:
        return {
            (row["compiler"], row["pgo"] == "yes", row["flags"]): row
            for row in csv.DictReader(file)
        }


def belief(family: str, pgo: bool, change: str, objective: Objective) -> Belief:
    """Memory and compile time are taken to go with the size of the code."""
    is_speed = objective in ("time", "cpu", "printed")
    levers, column = (_SPEED, "time") if is_speed else (_SIZE, "size")
    if change in levers:
        return levers[change]
    row = _learned().get((family, pgo, change))
    return Belief(float(row[f"{column}_mean"]), float(row[f"{column}_spread"])) if row else _UNKNOWN
