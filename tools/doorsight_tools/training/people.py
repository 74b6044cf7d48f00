"""Fits each person's Gaussian, and finds how strangers score against it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from doorsight.arrays import Array, unit
from doorsight.recognition.background import Background
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.roster import Roster, advantages
from doorsight.recognition.views import OWN_VARIANCE, View, ViewSet, shrunk_gaussian
from doorsight_tools.training.samples import Sample

NIGHT_WEIGHT = 0.3
IMAGINED_STRANGERS = 1500
MOST_COMPARED, VIEWS_COMPARED = 60, 6
CHANCE_SPREAD = 0.07


@dataclass(frozen=True)
class Caution:
    """What to assume of the scores of a stranger who is seen by the camera that took the residents' pictures."""

    kinship: float
    spread: float


SFACE_CAUTION, CLASSIC_CAUTION = Caution(1.0, 1.0), Caution(3.5, 1.5)


@dataclass(frozen=True, eq=False)
class Album:
    """One person's samples, by the photograph or video that they came from."""

    occasions: Sequence[Sequence[Sample]]

    @property
    def samples(self) -> list[Sample]:
        return [sample for occasion in self.occasions for sample in occasion]

    def weighted_views(self, background: Background) -> tuple[Array, Array]:
        """Whitened views and their weights. A video's many frames count as little more than a photograph."""
        features, weights = [], []
        for occasion in self.occasions:
            for sample in occasion:
                weight = background.quality(sample.cues) ** 2 / len(occasion) ** 0.7
                features += [sample.view, sample.night_view]
                weights += [weight, NIGHT_WEIGHT * weight]
        return background.whitening(np.array(features)), np.array(weights, np.float32)


def fit_roster(albums: Sequence[Album], background: Background) -> Roster:
    models = Gaussians.stack([shrunk_gaussian(*album.weighted_views(background)) for album in albums])
    means, deviations = [], []
    for tier in range(len(background.anyone)):
        gains = advantages(as_sets(imagined_views(background, tier)), models, background.anyone)[..., tier]
        means.append(gains.mean(0))
        deviations.append(gains.std(0))
    photographs = np.array([len(album.occasions) for album in albums], np.float32)
    return Roster(models, np.column_stack(means), np.column_stack(deviations), photographs)


def with_kinship(roster: Roster, albums: Sequence[Album], background: Background, caution: Caution) -> Roster:
    """Measure how the people score against each other. The fewer they are, the more is left to `caution`."""
    rows = []
    for own, album in enumerate(albums[:MOST_COMPARED] if len(albums) > 1 else []):
        for sample in album.samples[:: -(-len(album.samples) // VIEWS_COMPARED)]:
            views = ViewSet([View(background.whitening(sample.view), background.quality(sample.cues))])
            rows.append(np.delete(roster.raw_scores(views, background), own))
    if not rows:
        return replace(roster, kinship=caution.kinship, spread=caution.spread)
    scores, trust = np.array(rows), (len(albums) - 1) / (len(albums) + 1)
    # Quartiles, so that twins or one person under two names do not set the figures for all.
    lower, middle, upper = np.quantile(scores, [0.25, 0.5, 0.75])
    kinship = trust * min(middle, 2 * caution.kinship) + (1 - trust) * caution.kinship
    spread = trust * min((upper - lower) / 1.349, 1.15 * caution.spread) + (1 - trust) * caution.spread
    return replace(roster, kinship=float(kinship), spread=max(1.0, float(spread) - CHANCE_SPREAD))


def imagined_views(background: Background, tier: int, count: int = IMAGINED_STRANGERS) -> Array:
    """Draws from the model of anyone. They are the same every time, and come in opposite pairs to cancel luck."""
    anyone, rng = background.anyone, np.random.default_rng(tier)
    basis, floor = anyone.bases[tier], anyone.floors[tier]
    noise = rng.standard_normal((count // 2, basis.shape[1]), np.float32)
    spread = noise * np.sqrt(floor) + (noise @ basis.T * (np.sqrt(anyone.variances[tier]) - np.sqrt(floor))) @ basis
    return unit(anyone.means[tier] + np.vstack([spread, -spread]))


def as_sets(views: Array) -> Gaussians:
    """What `shrunk_gaussian` makes of each view on its own."""
    count, d = views.shape
    empty = np.zeros((count, 0, d), np.float32)
    return Gaussians(views, empty, empty[..., 0], np.full(count, OWN_VARIANCE / d, np.float32))
