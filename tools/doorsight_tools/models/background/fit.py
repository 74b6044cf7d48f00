"""Turns a survey of many people into background statistics."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from doorsight.base.arrays import Array, sigmoid
from doorsight.recognition.background import Background, Calibration, Whitening, evidence_terms
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.views import EARLY_MARGIN, View, ViewChooser, ViewSet
from doorsight_tools.gallery.training.people import Album, fit_anyone, fit_templates
from doorsight_tools.models.background.survey import MeasuredWalk, Surveyed

FOLDS = 3
WELL_KNOWN = 3
QUALITY_TIERS = 3
COUNTED_TAIL = np.geomspace(1e-4, 0.5, 16)
"""Rarer scores are too few to count, so the tail beyond these is continued as an exponential, which errs high."""


@dataclass(frozen=True)
class WccnOptions:
    dimensions: int
    ridge: float
    """Added to the within-person covariance, as a share of its mean eigenvalue."""
    mirror: Array | None = None
    """For features whose mirror image is a reordering of them: that order. Averaging the two cancels side light."""


def fit_background(survey: Sequence[Surveyed], recipe: WccnOptions) -> Background:
    """The calibration comes from people whom the whitening was not fitted on, as a household's are not."""
    people = sorted({photo.person for photo in survey})
    trials = []
    for fold in range(FOLDS):
        held_out = set(people[fold::FOLDS])
        background = _uncalibrated([photo for photo in survey if photo.person not in held_out], recipe)
        trials.append(_try_out([photo for photo in survey if photo.person in held_out], background))
    return replace(_uncalibrated(survey, recipe), calibration=_calibrate(trials))


def _uncalibrated(survey: Sequence[Surveyed], recipe: WccnOptions) -> Background:
    clean = np.array([photo.sample.view for photo in survey])
    passages = [(index, passage) for index, photo in enumerate(survey) for passage in photo.passages]
    views = np.vstack([passage.views for _, passage in passages])
    cues = np.vstack([passage.cues for _, passage in passages])
    photo_of = np.concatenate([[index] * len(passage.views) for index, passage in passages])
    person_of = np.unique([photo.person for photo in survey], return_inverse=True)[1]

    whitening = _whitening(clean, views, photo_of, person_of, recipe)
    whitened = whitening(views)
    quality_weights = np.linalg.lstsq(cues, (whitened * whitening(clean)[photo_of]).sum(1), rcond=None)[0]
    tiers = np.array_split(np.argsort(cues @ quality_weights), QUALITY_TIERS)
    anyone = Gaussians.stack([fit_anyone(whitened[tier]) for tier in tiers])
    qualities = np.array([(cues[tier] @ quality_weights).mean() for tier in tiers])
    empty = np.zeros(0)
    return Background(whitening, quality_weights, anyone, qualities, Calibration(empty, empty, empty, 1, -1))


def _whitening(clean: Array, views: Array, photo_of: Array, person_of: Array, recipe: WccnOptions) -> Whitening:
    """Whiten how a view differs from the same person's photographs of other days."""
    if recipe.mirror is not None:
        clean, views = ((features + features[:, recipe.mirror]) / 2 for features in (clean, views))
    mean = clean.mean(0)
    spread = np.vstack([clean, views[::4]]) - mean
    axes = np.linalg.eigh(spread.T @ spread)[1][:, -recipe.dimensions :]

    totals = np.zeros((person_of.max() + 1, clean.shape[1]), np.float32)
    np.add.at(totals, person_of, clean)
    others = np.bincount(person_of)[person_of] - 1
    other_days = (totals[person_of] - clean) / np.maximum(others, 1)[:, None]
    differences = ((views - other_days[photo_of]) @ axes)[others[photo_of] > 0]
    values, vectors = np.linalg.eigh(differences.T @ differences / len(differences))
    matrix = axes @ vectors / np.sqrt(values + recipe.ridge * values.mean())
    return Whitening(mean, (matrix / np.abs(matrix).max()).astype(np.float16).astype(np.float32))


@dataclass(frozen=True, eq=False)
class FoldScores:
    """Passages against galleries that each lack one photograph: the passage's own, for the right person."""

    peaks: Array
    """passages × galleries: the highest score at any look, less the margin that early looks must clear"""
    finals: Array
    own: Array
    """For each passage, the gallery of the right person."""
    strangers: Array
    """passages × galleries: whether they are different people"""
    qualities: Array
    photographs: Array
    likeness_of_strangers: Array

    def strangers_peaks(self, well_known: bool) -> Array:
        """In the better views, where strangers score highest."""
        better = self.qualities >= np.quantile(self.qualities, 1 / 3)
        peaks: Array = self.peaks[self.strangers & better[:, None] & ((self.photographs >= WELL_KNOWN) == well_known)]
        return peaks


def _try_out(survey: Sequence[Surveyed], background: Background) -> FoldScores:
    by_person = defaultdict(list)
    for photo in survey:
        by_person[photo.person].append(photo)
    survey = [photo for photo in survey if len(by_person[photo.person]) > 1]
    albums = [Album([[other.sample] for other in by_person[photo.person] if other is not photo]) for photo in survey]
    roster = fit_templates(albums, background)

    own, peaks, finals, sets = [], [], [], []
    for index, photo in enumerate(survey):
        for passage in photo.passages:
            looks = list(_looks(passage, background))
            scores = np.array([roster.scores(views, background) for views in looks])
            own.append(index)
            peaks.append(np.maximum(scores[-1], scores.max(0) - EARLY_MARGIN))
            finals.append(scores[-1])
            sets.append(looks[-1])
    person_of = np.array([photo.person for photo in survey])
    strangers = person_of[own, None] != person_of
    directions = np.array([views.direction() for views in sets])
    return FoldScores(
        *(np.array(peaks), np.array(finals), np.array(own), strangers),
        *(np.array([views.quality for views in sets]), roster.photographs),
        (directions @ directions.T)[strangers[:, own]],
    )


def _looks(passage: MeasuredWalk, background: Background) -> Iterator[ViewSet]:
    """The set after each view that the daemon would take at the most."""
    chooser, views = ViewChooser(), ViewSet()
    candidates = [
        View(features, background.quality(cues))
        for features, cues in zip(background.whitening(passage.views), passage.cues, strict=True)
    ]
    for view, time_s in zip(candidates, passage.times_s, strict=True):
        if chooser.wants(view.quality, time_s):
            chooser.took(view.quality, time_s)
            yield (views := views.plus(view))
    # The daemon's last look may be at the mirror image of a view it has had; the next best moment stands in for that.
    unused = [view for view in candidates if view not in views.views]
    if unused:
        yield views.plus(max(unused, key=lambda view: view.quality))


def _calibrate(trials: Sequence[FoldScores]) -> Calibration:
    """The rate must hold for many photographs and for few, so the higher tail counts."""
    strata = (np.concatenate([trial.strangers_peaks(well_known) for trial in trials]) for well_known in (True, False))
    log_tail, scores = np.log(COUNTED_TAIL), np.max([np.quantile(peaks, 1 - COUNTED_TAIL) for peaks in strata], axis=0)
    slope, far = np.polyfit(log_tail[:4], scores[:4], 1)[0], np.log(1e-9)
    return Calibration(
        np.r_[far, log_tail],
        np.r_[scores[0] + slope * (far - log_tail[0]), scores],
        _evidence_weights(trials),
        *np.quantile(np.concatenate([trial.likeness_of_strangers for trial in trials]), [1 - 5e-4, 0.9]).tolist(),
    )


def _evidence_weights(trials: Sequence[FoldScores], prior_odds: float = 1 / 40) -> Array:
    """Logistic regression by Newton's method, weighted toward the odds at which doors decide."""
    right, wrong = [], []
    for trial in trials:
        terms = evidence_terms(trial.finals, trial.qualities[:, None], trial.photographs)
        right.append(terms[np.arange(len(trial.own)), trial.own])
        wrong.append(terms[trial.strangers][::5])
    counts = [sum(map(len, group)) for group in (right, wrong)]
    terms, is_right = np.vstack(right + wrong), np.repeat([1, 0], counts)
    shares = np.repeat([prior_odds / counts[0], 1 / counts[1]], counts)
    weights = np.zeros(terms.shape[1])
    for _ in range(40):
        probability = sigmoid(terms @ weights + np.log(prior_odds))
        curvature = terms.T * (shares * probability * (1 - probability)) @ terms + 1e-7 * np.eye(len(weights))
        step = np.linalg.solve(curvature, terms.T @ (shares * (is_right - probability)) - 1e-7 * weights)
        weights += step / max(1, np.abs(terms @ step).max() / 3)  # a full step from afar overshoots
    return weights
