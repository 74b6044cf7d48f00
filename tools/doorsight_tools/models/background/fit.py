"""Turns a survey of many people into background statistics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from doorsight.base.arrays import Array, sigmoid, unit
from doorsight.recognition.background import Background, Whitening, offset_terms, quality_terms
from doorsight.recognition.evidence import Calibration, Cohort
from doorsight.recognition.views import Cover
from doorsight_tools.gallery.training.samples import AUGMENTATIONS
from doorsight_tools.models.background.calibration import calibrate
from doorsight_tools.models.background.survey import Surveyed

FOLDS = 3


@dataclass(frozen=True)
class FitOptions:
    dimensions: int
    ridge: float
    """Added to the within-person covariance, as a share of its mean eigenvalue."""
    cohort: Cohort
    """Chosen, and not fitted: no two of the survey's people share a camera or a family."""
    changed_share: float
    """Chosen too, since real heads turn further than rendered ones: how often a face changes within a visit as much
    as it does between days."""
    mirror: Array | None = None
    """For features whose mirror image is a reordering of them: that order. Averaging the two cancels side light."""


def fit_background(survey: Sequence[Surveyed], options: FitOptions) -> Background:
    """The calibration comes from people whom the rest was not fitted on, as a household's are not."""
    people, folds = sorted({photo.person for photo in survey}), []
    for fold in range(FOLDS):
        held_out = set(people[fold::FOLDS])
        background = uncalibrated([photo for photo in survey if photo.person not in held_out], options)
        folds.append((background, [photo for photo in survey if photo.person in held_out]))
    return replace(
        uncalibrated(survey, options), calibration=calibrate(folds, options.changed_share), cohort=options.cohort
    )


def uncalibrated(survey: Sequence[Surveyed], options: FitOptions) -> Background:
    # The photographs come first. They and their copies are views too, which enrolment must rate.
    parts = [(index, "", photo.sample.view[None], photo.sample.cues[None]) for index, photo in enumerate(survey)]
    for index, photo in enumerate(survey):
        parts += [(index, walk.cover, walk.features, walk.cues) for walk in photo.walks]
        copies = zip(AUGMENTATIONS, photo.sample.augmented_views, photo.sample.augmented_cues, strict=True)
        parts += [(index, augmentation.cover, features[None], cues[None]) for augmentation, features, cues in copies]
    indices, covers, feature_rows, cue_rows = zip(*parts, strict=True)
    photo_of, cover_of = (np.repeat(column, [len(rows) for rows in cue_rows]) for column in (indices, covers))
    features, cues = np.vstack(feature_rows).astype(np.float32), np.vstack(cue_rows)
    person_of = np.unique([photo.person for photo in survey], return_inverse=True)[1]

    faces = cover_of != "all"
    whitening = _whitening(unit(features[faces]), photo_of[faces], person_of, options)
    whitened = centred = whitening(features)
    cover_terms = np.hstack([cues, whitened])
    cover_weights = np.column_stack([_logistic(cover_terms, cover_of == cover) for cover in get_args(Cover)])
    found = sigmoid(cover_terms @ cover_weights)
    terms = np.array([quality_terms(*view) for view in zip(features, cues, found, strict=True)])
    for _ in range(2):  # qualities are measured on centred views, and views are centred by their quality
        agreements = (centred * _other_days(centred[: len(survey)], person_of)[photo_of]).sum(1)
        photograph = math.sqrt(agreements[: len(survey)].mean())
        quality_weights = _logistic(terms, agreements / photograph)
        qualities = sigmoid(terms @ quality_weights) / photograph
        kinds = np.array([offset_terms(*view) for view in zip(qualities, found, strict=True)])
        offsets = np.linalg.lstsq(kinds, whitened, rcond=None)[0].astype(np.float32)
        centred = unit(whitened - kinds @ offsets)
    unknown = Calibration(1, np.empty(0), np.empty(0), np.empty(0), overshoot=1, stranger_odds=1)
    promise_weights = _logistic(cues, agreements / photograph)
    return Background(
        whitening, promise_weights, cover_weights, quality_weights, offsets, photograph, unknown, Cohort(0, 1)
    )


def _other_days(photographs: Array, person_of: Array) -> Array:
    """For each photograph, the mean of its person's others, or zero if there are none."""
    totals = np.zeros((person_of.max() + 1, photographs.shape[1]), np.float32)
    np.add.at(totals, person_of, photographs)
    means: Array = (totals[person_of] - photographs) / np.maximum(np.bincount(person_of)[person_of] - 1, 1)[:, None]
    return means


def _whitening(views: Array, photo_of: Array, person_of: Array, options: FitOptions) -> Whitening:
    """Whiten how a view differs from the same person's photographs of other days."""
    if options.mirror is not None:
        views = (views + views[:, options.mirror]) / 2
    clean = views[: len(person_of)]
    mean = clean.mean(0)
    spread = np.vstack([clean, views[len(clean) :: 4]]) - mean
    axes = np.linalg.eigh(spread.T @ spread)[1][:, -options.dimensions :]
    differences = (views @ axes - (_other_days(clean, person_of) @ axes)[photo_of])[
        np.bincount(person_of)[person_of[photo_of]] > 1
    ]
    values, vectors = np.linalg.eigh(differences.T @ differences / len(differences))
    matrix = axes @ vectors / np.sqrt(values + options.ridge * values.mean())
    return Whitening(mean, (matrix / np.abs(matrix).max()).astype(np.float16).astype(np.float32))


def _logistic(terms: Array, targets: Array) -> Array:
    """Logistic regression by Newton's method, with a little ridge. The targets need not be 0 or 1."""
    weights, ridge = np.zeros(terms.shape[1]), 0.3
    for _ in range(12):
        fitted = sigmoid(terms @ weights)
        curvature = terms.T * (fitted * (1 - fitted)) @ terms + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curvature, terms.T @ (targets - fitted) - ridge * weights)
    return weights
