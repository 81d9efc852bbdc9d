"""Novelty search, NOTICE's Algorithm 1: selection rewards being different, and never sees fitness."""

import numpy as np

from burnish.config.tune import Evolution
from burnish.records import Record
from burnish.toolchain.recipe import Recipe
from burnish.tune.objectives import Floats
from burnish.tune.records import Trial
from burnish.tune.searches import State, Turn, genomes
from burnish.tune.searches.genomes import Genomes


class Archive(Record):
    threshold: float
    #: Oldest first.
    members: list[str] = []
    evaluations: int = 0
    #: Since the threshold was last reviewed.
    additions: int = 0

    def after(self, population: Genomes, scores: Floats, settings: Evolution) -> "Archive":
        threshold, evaluations, additions = self.threshold, self.evaluations, self.additions
        members = list(self.members)
        for genome, score in zip(genomes.to_text(population), scores, strict=True):
            if score > threshold:
                members.append(genome)
                additions += 1
            evaluations += 1
            if evaluations % settings.review_every == 0:
                # The paper's words swap "increased" and "decreased"; this follows its arithmetic.
                threshold *= 1 + settings.scaling * float(np.sign(additions - settings.additions))
                additions = 0
        return Archive(
            threshold=threshold,
            members=members[-settings.archive :],
            evaluations=evaluations,
            additions=additions,
        )


def novelty(population: Genomes, archive: Genomes, nearest: int) -> Floats:
    """Equation 2: the mean symmetric difference to the nearest others, on a scale of 0 to 100."""
    own, others = population.astype(float), np.concatenate([population, archive]).astype(float)
    distances = own @ (1 - others.T) + (1 - own) @ others.T
    np.fill_diagonal(distances, np.inf)
    neighbours = min(nearest, len(others) - 1)
    totals: Floats = np.sort(distances, axis=1)[:, :neighbours].sum(axis=1)
    return totals * float(100 / max(neighbours, 1) / population.shape[1])


def step(state: State, trials: list[Trial], turn: Turn) -> tuple[State, list[Recipe]]:
    settings = turn.settings.evolution
    if not trials:
        return state, genomes.recipes_of(genomes.random_genomes(turn), turn)
    archive = Archive.model_validate(state or {"threshold": settings.threshold})
    population = genomes.genomes_of(trials, turn)
    scores = novelty(
        population, genomes.from_text(archive.members, population.shape[1]), settings.nearest
    )
    children = genomes.next_generation(population, scores, turn)
    return archive.after(population, scores, settings).model_dump(), genomes.recipes_of(
        children, turn
    )
