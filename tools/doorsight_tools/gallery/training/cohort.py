"""Allows for what a gallery's people have in common, such as one camera or one family.

The background's people were each photographed by somebody else. A stranger who stands in the light that the residents
were enrolled in scores far higher than they do, above all with Gabor and DoG features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.background import Background, Whitening
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.templates import ENOUGH_PEOPLE, USUAL_SCORE, Templates
from doorsight.recognition.views import View, ViewSet
from doorsight.vision.kinds import EngineName
from doorsight_tools.gallery.training.people import Album, fit_anyone, fit_templates, sampled_impostors

MOST_COMPARED, VIEWS_COMPARED = 60, 8
ADAPT_FROM_KINSHIP, FOLDS = 1.0, 5
WITHIN_WEIGHT, COMMON_WEIGHT = 2.0, 2.0
REFERENCE_CHANCE = 2e-4


@dataclass(frozen=True)
class Caution:
    """The mean and deviation to assume of strangers' scores, when the gallery has too few people to show them."""

    kinship: float
    deviation: float


CAUTION = {"hybrid": Caution(1.0, 1.0), "classic": Caution(3.5, 1.7)}


def fit_to_household(
    albums: Sequence[Album], background: Background, engine: EngineName
) -> tuple[Background, Templates]:
    roster, caution = fit_templates(albums, background), CAUTION[engine]
    compared = albums[:MOST_COMPARED]
    scores = np.concatenate(
        [np.delete(_scores(one, roster, background), k, 1).ravel() for k, one in enumerate(compared)]
    )
    if engine == "classic" and len(albums) >= ENOUGH_PEOPLE and np.median(scores) >= ADAPT_FROM_KINSHIP:
        scores = np.concatenate([_held_out_scores(compared, fold, background) for fold in range(FOLDS)])
        background = _adapted(albums, background)
        roster, caution = fit_templates(albums, background), replace(caution, kinship=USUAL_SCORE)

    kinship, deviation = caution.kinship, caution.deviation
    if len(scores):
        # Quartiles and limits, so that twins or one person under two names do not set the figures for all.
        lower, middle, upper = np.quantile(scores, [0.25, 0.5, 0.75])
        trust = (len(albums) - 1) / (len(albums) + 1)
        kinship += trust * (min(middle, 2 * CAUTION[engine].kinship) - kinship)
        deviation += trust * (min((upper - lower) / 1.349, 1.15 * deviation) - deviation)
    if len(albums) < ENOUGH_PEOPLE:
        kinship, deviation = max(kinship, caution.kinship), max(deviation, caution.deviation)
    # The calibrated threshold already covers a normal distribution this wide.
    covered = (background.calibration.threshold(REFERENCE_CHANCE, 1) - USUAL_SCORE) / -NormalDist().inv_cdf(
        REFERENCE_CHANCE
    )
    return background, replace(roster, kinship=float(kinship), spread=max(1.0, float(deviation / covered)))


def _scores(album: Album, roster: Templates, background: Background) -> Array:
    """A few of the album's views × the roster's people."""
    samples = album.samples[:: -(-len(album.samples) // VIEWS_COMPARED)]
    views = (View(background.whitening(sample.view), sample.quality(background)) for sample in samples)
    return np.array([roster.raw_scores(ViewSet([view]), background) for view in views])


def _held_out_scores(albums: Sequence[Album], fold: int, background: Background) -> Array:
    """Some of the people play strangers to an adaptation that has not seen them."""
    known = [album for index, album in enumerate(albums) if index % FOLDS != fold]
    adapted = _adapted(known, background)
    roster = fit_templates(known, adapted)
    return np.concatenate([_scores(album, roster, adapted).ravel() for album in albums[fold::FOLDS]])


def _adapted(albums: Sequence[Album], background: Background) -> Background:
    """Whiten further by what all these people share, and by how each one's own pictures vary."""
    groups = [background.whitening(np.array([sample.view for sample in album.samples])) for album in albums]
    common = np.mean([group.mean(0) for group in groups], axis=0)
    within = sum((group - group.mean(0)).T @ (group - group.mean(0)) / len(group) for group in groups) / len(groups)
    nuisance = WITHIN_WEIGHT * within + COMMON_WEIGHT * np.outer(common, common)
    values, vectors = np.linalg.eigh(np.eye(len(common)) + len(common) * nuisance)
    further = ((vectors / np.sqrt(values)) @ vectors.T).astype(np.float32)
    tiers = (unit(sampled_impostors(background, tier, 8000) @ further) for tier in range(len(background.anyone)))
    whitening = Whitening(background.whitening.mean, background.whitening.matrix @ further)
    return replace(background, whitening=whitening, anyone=Gaussians.stack([fit_anyone(views) for views in tiers]))
