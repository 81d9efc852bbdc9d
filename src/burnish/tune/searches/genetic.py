"""A genetic algorithm that selects on the first objective."""

import numpy as np

from burnish.toolchain.recipe import Recipe
from burnish.tune.objectives import merit
from burnish.tune.records import Trial
from burnish.tune.searches import State, Turn
from burnish.tune.searches.genomes import genomes_of, next_generation, random_genomes, recipes_of


def step(state: State, trials: list[Trial], turn: Turn) -> tuple[State, list[Recipe]]:
    # A generation that the budget left empty must not cost the search its parents.
    parents = trials or turn.leaders
    if not parents:
        return state, recipes_of(random_genomes(turn), turn)
    fitness = np.array([merit(trial, turn.settings) for trial in parents])
    return state, recipes_of(next_generation(genomes_of(parents, turn), fitness, turn), turn)
