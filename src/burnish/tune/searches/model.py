"""Estimates each change's effect from candidates that made several at once.

A candidate's log gain is taken to be the sum of its changes' effects. Most effects are nil and a few
are large, so the prior is Student's t, fitted by reweighting a Bayesian linear regression.
"""

from dataclasses import dataclass

import numpy as np

from burnish.tune.objectives import Floats

_DEGREES_OF_FREEDOM = 2
_REFITS = 4


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    spread: Floats


def fit(design: Floats, gains: Floats, errors: Floats, mean: Floats, spread: Floats) -> Posterior:
    """`design` has a row for each candidate and a 1 for each of its changes."""
    seen = design.any(axis=0)
    posterior = Posterior(mean.copy(), spread.copy())
    weighted = design[:, seen] / errors[:, None]
    evidence, surprise = weighted.T @ weighted, weighted.T @ ((gains - design @ mean) / errors)
    variance = prior = spread[seen] ** 2
    for _ in range(_REFITS):
        covariance = np.linalg.inv(evidence + np.diag(1 / variance))
        shift, uncertainty = covariance @ surprise, np.diag(covariance)
        variance = (_DEGREES_OF_FREEDOM * prior + shift**2 + uncertainty) / (
            _DEGREES_OF_FREEDOM + 1
        )
    posterior.mean[seen] += shift
    posterior.spread[seen] = np.sqrt(uncertainty)
    return posterior
