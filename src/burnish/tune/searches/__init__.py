"""Searches. Each is a module whose `step` maps (state, last results, turn) to (state, population).

The state is JSON and starts empty, and all chance comes from `turn.random`, so a run can be
resumed or extended. A search leaves keeping the best candidates to its caller.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from burnish.config import Tune
from burnish.config.tune import SearchName
from burnish.toolchain.recipe import Recipe
from burnish.toolchain.space import FlagSpace
from burnish.tune.records import Trial

State = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    settings: Tune
    spaces: list[FlagSpace]
    #: The baseline's -O level.
    level: str
    leaders: list[Trial]
    front: list[Trial]
    #: About how many candidates the budget has room for; those at the end may go unbuilt.
    affordable: float
    random: np.random.Generator
    #: Whether this population is the last that the budget has room for.
    is_last: bool = False


Step = Callable[[State, list[Trial], Turn], tuple[State, list[Recipe]]]


def search_named(name: SearchName) -> Step:
    # NS-II is novelty search unchanged; it differs in being asked for its Pareto front.
    step: Step = import_module(f"{__name__}.{'novelty' if name == 'novelty2' else name}").step
    return step
