"""The bounded set of views that a visit gathers, and when another one is worth its cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition import gaussian
from doorsight.recognition.gaussian import Gaussians

SET_SIZE = 5
QUALITY_POWER = 6
SHRINKAGE, MOST_AXES, OWN_VARIANCE = 0.8, 4, 0.7
"""A set's covariance is mostly the background's: `OWN_VARIANCE` of what all people's views spread over."""

LEAST_QUALITY, FAIR_QUALITY, GOOD_QUALITY = 0.35, 0.55, 0.72
STEP, LARGE_STEP, LAST_STEP = 0.08, 0.3, 0.02
FIRST_QUALITY, FIRST_PATIENCE_S = 0.45, 1.0
LEAST_PAUSE_S = 0.28
RETRY_PAUSES_S = (0.45, 1.0, 4.0)
RETRY_SLACK = 0.08
SETTLED_S = 2.0
EARLY_MARGIN = 0.4
"""Added to the threshold at every look but one, which keeps most of the false-name rate for the best evidence."""


@dataclass(frozen=True, eq=False)
class View:
    features: Array
    """Whitened, of length 1."""
    quality: float
    label: int | None = None
    """The RBF's label, or None if the gate discarded it."""


class ViewSet:
    """The best few views. Frames of one visit are not independent, so more of them would add no confidence."""

    def __init__(self, views: Sequence[View] = ()) -> None:
        self.views = sorted(views, key=lambda view: -view.quality)[:SET_SIZE]
        qualities = np.array([view.quality for view in self.views], np.float32)
        self.weights = qualities**QUALITY_POWER / (qualities**QUALITY_POWER).sum()
        self.quality = float(self.weights @ qualities)
        self._features = np.array([view.features for view in self.views])

    def __len__(self) -> int:
        return len(self.views)

    def plus(self, view: View) -> "ViewSet":
        return ViewSet([*self.views, view])

    def direction(self) -> Array:
        return unit(self.weights @ self._features)

    def likeness(self, other: "ViewSet") -> float:
        return float(self.direction() @ other.direction())

    def support(self, label: int) -> float:
        """The share of the set that the RBF gave this label. Discarded views count against every label."""
        return float(self.weights @ [view.label == label for view in self.views])

    def gaussian(self) -> Gaussians:
        return shrunk_gaussian(self._features, self.weights)


def shrunk_gaussian(features: Array, weights: Array) -> Gaussians:
    """The model of a visit or of a person. Its mean is put back on the unit sphere, where single views lie."""
    length = np.linalg.norm(weights @ features / weights.sum())
    prior = OWN_VARIANCE / features.shape[1]
    return gaussian.fit(
        features / length, weights, most_axes=MOST_AXES, shrinkage=SHRINKAGE, prior_variance=prior, floor=prior
    )


class ViewChooser:
    """Allows a view for each step up in quality, and three retries, however long the visit is.

    Every view is a chance of a false name, so this bound is what lets one threshold hold for any length of visit.
    """

    def __init__(self) -> None:
        self._best, self._taken_s, self._retries = 0.0, -math.inf, 0
        self._usable_s = self._improved_s = math.inf
        self.taken = 0

    def wants(self, quality: float, time_s: float, promising: bool = True) -> bool:
        """Without a `promising` match so far, only a much better or a good view can change the verdict."""
        waited_s = time_s - self._taken_s
        if quality < LEAST_QUALITY or waited_s < LEAST_PAUSE_S:
            return False
        if not self.taken:
            self._usable_s = min(self._usable_s, time_s)
            return quality >= FIRST_QUALITY or time_s - self._usable_s >= FIRST_PATIENCE_S
        if quality >= self._best + (STEP if promising else LARGE_STEP) or quality >= GOOD_QUALITY > self._best + STEP:
            return True
        due = self._retries < len(RETRY_PAUSES_S) and waited_s >= RETRY_PAUSES_S[self._retries] * (
            1 if promising else 2
        )
        return due and quality >= max(self._best - RETRY_SLACK, 0 if promising else GOOD_QUALITY)

    def wants_last(self, quality: float, promising: bool = True) -> bool:
        """Whether the best moment deserves a look, or a second one, now that the visit is over."""
        return promising or quality >= self._best + LAST_STEP

    def has_settled(self, time_s: float) -> bool:
        """Whether the views have stopped getting better."""
        return time_s - self._improved_s >= SETTLED_S

    def took(self, quality: float, time_s: float) -> None:
        if quality >= self._best + STEP or not self.taken:
            self._improved_s = time_s
        else:
            self._retries += 1
        self.taken += 1
        self._best, self._taken_s = max(self._best, quality), time_s
