"""Everyone a gallery knows, as Gaussians, and a set's score against each."""

from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array
from doorsight.recognition.background import Background
from doorsight.recognition.gaussian import Gaussians, divergence
from doorsight.recognition.views import ViewSet

USUAL_SCORE = 0.5
"""Up to here, a set's mean score against other people is only chance."""
KINSHIP_WEIGHT = 3
ENOUGH_PEOPLE = 5
"""Fewer can show that strangers will score high, but never that they will not."""


def advantages(sets: Gaussians, people: Gaussians, anyone: Gaussians) -> Array:
    """D(p₀‖anyone) − D(p₀‖pₖ): how much better each person explains each set. sets × people × qualities"""
    gains: Array = divergence(sets, anyone)[:, None] - divergence(sets, people)[..., None]
    return gains


@dataclass(frozen=True, eq=False)
class Templates:
    models: Gaussians
    stranger_means: Array
    stranger_deviations: Array
    """people × qualities: the advantage that strangers get. Some people have a more common face than others."""
    photographs: Array
    """How many separate occasions each model rests on."""
    kinship: float = 0
    spread: float = 1
    """The mean and the deviation of the scores that the people here get against each other."""

    def scores(self, views: ViewSet, background: Background) -> Array:
        """The raw scores, less what this set has in common with everybody here.

        People pictured by one camera, or from one family, resemble each other more than the background's people do,
        and so may a stranger. The set's scores against the others show by how much.
        """
        raw = self.raw_scores(views, background)
        bounded = np.minimum(raw, self.kinship + 2.5 * self.spread)
        common = (bounded.sum() - bounded + KINSHIP_WEIGHT * self.kinship) / (len(raw) - 1 + KINSHIP_WEIGHT)
        least = max(USUAL_SCORE, self.kinship if len(raw) < ENOUGH_PEOPLE else 0)
        scores: Array = USUAL_SCORE + (raw - np.maximum(common, least)) / self.spread
        return scores

    def raw_scores(self, views: ViewSet, background: Background) -> Array:
        """Each person's advantage, in standard deviations above a stranger's with views of this quality."""
        gains = advantages(views.gaussian(), self.models, background.anyone)[0]
        blend = [np.interp(views.quality, background.qualities, tier) for tier in np.eye(len(background.qualities))]
        scores: Array = (gains - self.stranger_means) / self.stranger_deviations @ blend
        return scores
