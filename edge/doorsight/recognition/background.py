"""What is known about faces in general, for one kind of features. models/README.md says how it is fitted."""

from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.gaussian import Gaussians


@dataclass(frozen=True, eq=False)
class Whitening:
    """Shrinks the directions in which one person varies from day to day, and with distance and light."""

    mean: Array
    matrix: Array

    def __call__(self, features: Array) -> Array:
        return unit((features - self.mean) @ self.matrix)


@dataclass(frozen=True, eq=False)
class Calibration:
    """How scores are spread, for strangers and for the right person."""

    log_tail: Array
    """Ascending: the logarithm of the chance that a stranger's visit reaches one person's…"""
    tail_scores: Array
    """…score, at any of its looks."""
    evidence_weights: Array
    """From `evidence_terms` to the log-likelihood ratio of "this person" against "somebody else"."""
    same_face: float
    """Two people's sets are hardly ever this alike, by the cosine of their means."""
    other_face: float
    """Two fair views from one person's visit are hardly ever this unlike."""

    def threshold(self, false_name_rate: float, people: int) -> float:
        """A stranger has a chance with each person, so each gets an equal part of the rate."""
        return float(np.interp(np.log(false_name_rate / people), self.log_tail, self.tail_scores))

    def evidence(self, scores: Array, quality: float, photographs: Array) -> Array:
        log_ratios: Array = evidence_terms(scores, quality, photographs) @ self.evidence_weights
        return log_ratios


def evidence_terms(scores: Array, quality: Array | float, photographs: Array) -> Array:
    """A low score says more against a person when the view is good and the person is well known."""
    z, q, thin = np.broadcast_arrays(np.maximum(scores, 0), quality, 1 / photographs)
    return np.stack([np.ones_like(z), q, q * q, thin, z, z * q, z * thin, np.minimum(z, 3)], axis=-1)


@dataclass(frozen=True, eq=False)
class Background:
    whitening: Whitening
    quality_weights: Array
    anyone: Gaussians
    """The whitened views of all people, one Gaussian for each of `qualities`. Poor views resemble each other."""
    qualities: Array
    calibration: Calibration

    def quality(self, cues: Array) -> float:
        """The cosine to expect between this view's features and those of a perfect picture of the same moment."""
        return min(max(float(cues @ self.quality_weights), 0.05), 1)
