"""Fits each person's Gaussian."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.background import Background
from doorsight.recognition.evidence import face_gaussians, pooled_correlation
from doorsight.recognition.gaussian import Gaussians, principal_axes
from doorsight.recognition.views import ViewSet
from doorsight_tools.gallery.training.samples import AUGMENTATIONS, Sample

COPY_WEIGHTS = np.array([1, *(augmentation.weight for augmentation in AUGMENTATIONS)], np.float32)


@dataclass(frozen=True, eq=False)
class Album:
    """One person's samples, by the photograph or video that they came from."""

    occasions: Sequence[Sequence[Sample]]

    @property
    def samples(self) -> list[Sample]:
        return [sample for occasion in self.occasions for sample in occasion]


def fit_person(album: Album, background: Background, projection: Array | None = None) -> Gaussians:
    """Each occasion is pooled as a visit is. The axes are how distance, night and sunglasses change them."""
    directions, qualities = [], []
    for occasion in album.occasions:
        rows = ([sample.as_view(background), *sample.as_augmented_views(background)] for sample in occasion)
        sets = [ViewSet(views) for views in zip(*rows, strict=True)]
        directions.append([views.direction for views in sets])
        qualities.append(sets[0].quality)
    copies = np.tensordot(np.array(qualities, np.float32), np.array(directions), 1)
    copies = unit(copies if projection is None else copies @ projection)
    mean = unit(COPY_WEIGHTS @ copies)
    correlations = background.photograph * np.array(qualities)
    constancy = _constancy(np.array(directions)[:, 0], correlations)
    person = face_gaussians(mean[None], np.array([constancy * pooled_correlation(constancy * correlations)]))
    _, axes, variances = principal_axes(copies - np.outer(copies @ mean, mean), COPY_WEIGHTS)
    return replace(
        person, bases=axes[None], variances=person.floors + (1 - len(mean) * person.floors) * variances[None]
    )


def _constancy(directions: Array, correlations: Array) -> float:
    """Below 1 for someone whose pictures agree less than most people's do. Their visits will agree less too."""
    pairs = np.triu_indices(len(directions), 1)
    expected = np.outer(correlations, correlations)[pairs].sum() + 1e-6
    shortfall = max(1 - float((directions @ directions.T)[pairs].sum()) / expected, 0)
    trust = (len(directions) - 1) / (len(directions) + 1)
    return math.sqrt(1 - trust * min(shortfall, 1))


def fit_people(albums: Sequence[Album], background: Background, projection: Array | None = None) -> Gaussians:
    nobody = face_gaussians(np.zeros((0, background.offsets.shape[1]), np.float32), np.zeros(0))
    return Gaussians.stack([nobody, *(fit_person(album, background, projection) for album in albums)])
