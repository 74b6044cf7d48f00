"""The one measure of evidence: how much likelier a set of views is from a given person than from anyone."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from doorsight.base.arrays import Array
from doorsight.recognition.gaussian import Gaussians, divergence

AGREEMENTS = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.05, 1.2, 1.5, 2, 3, 4.5])
"""How well two sets of views may agree, as a share of what is expected of one person on two days."""
MOST_CORRELATION = 0.97
COHORT_PRIOR_PEOPLE = 3
"""The gallery's cohort counts as this many people beside those whom a set is scored against."""
FULL_SCORE = 8
"""About what the right person scores in a good view."""


def face_gaussians(directions: Array, correlations: Array) -> Gaussians:
    """What is known of each face: N(ρu, (1 − ρ²)/d I). With ρ = 0 that is anyone, and the spread narrows as ρ grows."""
    (count, d), rho = directions.shape, np.minimum(correlations, MOST_CORRELATION).astype(np.float32)
    no_axes = np.zeros((count, 0, d), np.float32)
    return Gaussians(rho[:, None] * directions, no_axes, no_axes[..., 0], (1 - rho**2) / d)


def pooled_correlation(correlations: Array) -> float:
    """Of separate occasions together. They are independent, so their precisions add."""
    squares = np.minimum(correlations, MOST_CORRELATION) ** 2
    precision = float((squares / (1 - squares)).sum())
    return math.sqrt(precision / (1 + precision))


@cache
def anyone(dimensions: int) -> Gaussians:
    return face_gaussians(np.zeros((1, dimensions), np.float32), np.zeros(1))


def scores(sets: Gaussians, people: Gaussians) -> tuple[Array, Array]:
    """D(p₀‖anyone) − D(p₀‖pₖ), in standard deviations above a stranger's, and what the right person would score.

    Both are sets × people.
    """
    d = sets.means.shape[1]
    gains = divergence(sets, anyone(d)) - divergence(sets, people) + divergence(anyone(d), people)
    correlations = np.outer(np.linalg.norm(sets.means, axis=1), np.linalg.norm(people.means, axis=1)) + 1e-6
    return gains * people.floors * math.sqrt(d) / correlations, correlations * math.sqrt(d)


@dataclass(frozen=True)
class Cohort:
    """The mean and the deviation of the scores that different people get against each other at one door."""

    mean: float
    deviation: float

    def corrected(self, found: Array, expected: Array) -> tuple[Array, Array]:
        """T-norm. One camera or one family makes faces alike, and a set's scores against the others show how much.

        What all share is no part of anyone's own likeness, so the right person can be expected to score that much less.
        """
        typical = np.minimum(found, self.mean + 2.5 * self.deviation)
        others = typical.sum(-1, keepdims=True) - typical + COHORT_PRIOR_PEOPLE * self.mean
        shared = np.maximum(others / (found.shape[-1] - 1 + COHORT_PRIOR_PEOPLE), 0)
        return (found - shared) / self.deviation, expected * np.maximum(1 - shared / FULL_SCORE, 0.5) / self.deviation


@dataclass(frozen=True)
class Bounds:
    """Where the sequential test stops, as logarithms of odds."""

    name: float
    stranger: float


@dataclass(frozen=True, eq=False)
class Calibration:
    """Faces vary more than one Gaussian allows, so each hypothesis is a mixture, with a share for each agreement."""

    deviation: float
    """Of strangers' scores, which the mixtures take to be 1."""
    strangers: Array
    other_days: Array
    same_day: Array
    overshoot: float
    """Wald's bound for a name is 1 / rate. Most visits that cross it go far beyond, so this much of it is enough."""
    stranger_odds: float
    """The odds for any resident that few residents' own visits fall to."""

    def bounds(self, false_name_rate: float) -> Bounds:
        """The odds are of one resident against all else, with the prior shared out, so these hold for any household."""
        return Bounds(math.log(max(self.overshoot / false_name_rate, 1)), math.log(self.stranger_odds))

    def log_ratios(self, found: Array, expected: Array, same_day: bool = False) -> Array:
        likelihoods = agreement_likelihoods(found, expected)
        same = likelihoods @ (self.same_day if same_day else self.other_days)
        ratios: Array = np.log(same + 1e-300) - np.log(likelihoods @ self.strangers + 1e-300)
        return ratios


def agreement_likelihoods(found: Array, expected: Array) -> Array:
    """Of each score under each of `AGREEMENTS`, along a new last axis, and up to a factor."""
    likelihoods: Array = np.exp(-((found[..., None] - expected[..., None] * AGREEMENTS) ** 2) / 2)
    return likelihoods
