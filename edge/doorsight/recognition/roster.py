"""Everyone a gallery knows, as Gaussians, and a set's score against each."""

from dataclasses import dataclass

import numpy as np

from doorsight.arrays import Array
from doorsight.recognition.background import Background
from doorsight.recognition.gaussian import Gaussians, divergence
from doorsight.recognition.views import ViewSet


def advantages(sets: Gaussians, people: Gaussians, anyone: Gaussians) -> Array:
    """D(p₀‖anyone) − D(p₀‖pₖ): how much better each person explains each set. sets × people × qualities"""
    gains: Array = divergence(sets, anyone)[:, None] - divergence(sets, people)[..., None]
    return gains


@dataclass(frozen=True, eq=False)
class Roster:
    models: Gaussians
    stranger_means: Array
    stranger_deviations: Array
    """people × qualities: the advantage that strangers get. Some people have a more common face than others."""
    photographs: Array
    """How many separate occasions each model rests on."""

    def scores(self, views: ViewSet, background: Background) -> Array:
        """Each person's advantage, in standard deviations above a stranger's with views of this quality."""
        gains = advantages(views.gaussian(), self.models, background.anyone)[0]
        blend = [np.interp(views.quality, background.qualities, tier) for tier in np.eye(len(background.qualities))]
        scores: Array = (gains - self.stranger_means) / self.stranger_deviations @ blend
        return scores
