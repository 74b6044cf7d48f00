"""Fits each person's Gaussian, and finds how strangers score against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.background import Background
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.templates import Templates, advantages
from doorsight.recognition.views import OWN_VARIANCE, shrunk_gaussian
from doorsight_tools.gallery.training.samples import Sample

NIGHT_WEIGHT = 0.3
OCCASION_QUALITY_RANGE = 0.15
IMAGINED_STRANGERS = 1500
ANYONE_AXES = 40
OCCASIONS_FOR_CONSTANCY, CONSTANCY_WEIGHT, LARGEST_HANDICAP = 3, 1.5, 0.25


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
            best = max(sample.quality(background) for sample in occasion)
            # The poor frames of a video or a visit add more of the camera than of the person.
            kept = [sample for sample in occasion if sample.quality(background) >= best - OCCASION_QUALITY_RANGE]
            for sample in kept:
                features.append(sample.view)
                weights.append(sample.quality(background) ** 2 / len(kept) ** 0.7)
                if sample.door_quality is None:
                    features.append(sample.night_view)
                    weights.append(NIGHT_WEIGHT * weights[-1])
        return background.whitening(np.array(features)), np.array(weights, np.float32)


def fit_templates(albums: Sequence[Album], background: Background) -> Templates:
    models = Gaussians.stack([shrunk_gaussian(*album.weighted_views(background)) for album in albums])
    means, deviations = [], []
    for tier in range(len(background.anyone)):
        gains = advantages(as_sets(sampled_impostors(background, tier)), models, background.anyone)[..., tier]
        means.append(gains.mean(0))
        deviations.append(gains.std(0))
    photographs = np.array([len(album.occasions) for album in albums], np.float32)
    handicaps = _handicaps(albums, background)[:, None] * np.column_stack(deviations)
    return Templates(models, np.column_stack(means) + handicaps, np.column_stack(deviations), photographs)


def _handicaps(albums: Sequence[Album], background: Background) -> Array:
    """Someone who always looks the same scores high, and can spare part of the false-name rate for those who vary."""
    constancy = np.full(len(albums), np.nan, np.float32)
    for index, album in enumerate(albums):
        firsts = [occasion[0].view for occasion in album.occasions if occasion[0].door_quality is None]
        if len(firsts) >= OCCASIONS_FOR_CONSTANCY:
            faces = background.whitening(np.array(firsts))
            constancy[index] = (faces @ faces.T)[np.triu_indices(len(faces), 1)].mean()
    known = constancy[np.isfinite(constancy)]
    excess = np.nan_to_num(constancy - (np.median(known) if len(known) else 0))
    handicaps: Array = np.clip(CONSTANCY_WEIGHT * excess, -LARGEST_HANDICAP, LARGEST_HANDICAP)
    return handicaps


def fit_anyone(views: Array) -> Gaussians:
    """The Gaussian of many people's views. With more views than dimensions, the covariance is the small matrix."""
    values, vectors = np.linalg.eigh(np.cov(views.T))
    parts = views.mean(0), vectors.T[-ANYONE_AXES:], values[-ANYONE_AXES:], values[:-ANYONE_AXES].mean()
    return Gaussians(*(np.array([part], np.float32) for part in parts))


def sampled_impostors(background: Background, tier: int, count: int = IMAGINED_STRANGERS) -> Array:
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
