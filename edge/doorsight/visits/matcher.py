"""Judges a set of views: whose it is, and how sure that is."""

import math
import random
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from doorsight.base.arrays import Array
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.templates import USUAL_SCORE
from doorsight.recognition.views import EARLY_MARGIN, View, ViewSet
from doorsight.recognition.window import Gate
from doorsight.vision.network import Network

VIEW_GATE = Gate(ratio=1.25, floor=0.08)
LEAST_SUPPORT = 0.5
LEAST_CONFIDENCE = 0.9
LEAST_EVIDENCE = 0.15
"""A name also needs a likelihood ratio of this over the false-name rate. In a small gallery the threshold alone is so
low that a look-alike in good view reaches it, although the right person would score far higher."""
CALLED_STRANGER_RATE = 0.015
"""The tolerated share of residents' visits that are called a stranger's, however poor the views are."""
IMAGINED_VISITS = 300


@dataclass(frozen=True, eq=False)
class Match:
    scores: Array
    """For each resident."""
    named: int | None
    """The best resident, if the score clears the threshold and the gated labels agree."""
    clear: bool
    """Whether it clears the threshold by enough to be announced while better views may still come."""
    probabilities: Array
    """For each resident, if half of all visitors are strangers."""
    stranger_bar: float
    """The probability that a `stranger` verdict needs, with views like these."""

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    @property
    def confidence(self) -> float:
        return float(self.probabilities[self.best])

    @property
    def stranger_probability(self) -> float:
        return max(float(1 - self.probabilities.sum()), 0)

    def doubting(self, factors: dict[int, float]) -> "Match":
        """With the odds of some residents multiplied by these factors, on other evidence. 0 rules one out."""
        scores, probabilities = self.scores.copy(), self.probabilities.copy()
        for resident, factor in factors.items():
            probabilities[resident] *= factor
            scores[resident] = scores[resident] if factor else -np.inf
        left = probabilities.sum() + self.stranger_probability + 1e-12
        return replace(self, scores=scores, probabilities=probabilities / left)


class Matcher:
    def __init__(self, gallery: LoadedGallery, false_name_rate: float) -> None:
        self.background, self._roster = gallery.background, gallery.roster
        self._residents = len(gallery.people)
        self._rbf = Network(gallery.view_rbf)
        self.threshold = self.background.calibration.threshold(false_name_rate, self._residents)
        self._least_odds = LEAST_EVIDENCE / false_name_rate / self._residents
        # A turn of the head, which the statistics lack, takes Gabor and DoG features as far as another face does.
        self.sees_past_pose = gallery.engine_name == "hybrid"
        self._least_stranger_bar = 0.9 if self.sees_past_pose else 0.95
        self._bars: dict[float, float] = {}
        # Faces are as much more alike at this door as the people of the gallery are.
        inflation = max(self._roster.kinship - USUAL_SCORE, 0) / math.sqrt(self._roster.models.means.shape[1])
        self.same_face = self.background.calibration.same_face * self._roster.spread + inflation

    def view(self, features: Array, quality: float) -> View:
        whitened = self.background.whitening(features)
        label = VIEW_GATE.label(self._rbf(whitened[None])[0])
        return View(whitened, quality, label.index if label.accepted else None)

    def match(self, views: ViewSet) -> Match:
        residents = self._residents
        scores = self._roster.scores(views, self.background)
        odds = self._odds(scores, views.quality)
        probabilities = odds[:residents] / (1 + odds.sum())
        best = int(scores[:residents].argmax())
        agreed = scores[best] >= max(self.threshold, scores.max()) and views.support(best) >= LEAST_SUPPORT
        # Two residents can both clear the threshold, and then neither may be named.
        unrivalled = odds[best] >= LEAST_CONFIDENCE * odds.sum()
        named = best if agreed and unrivalled and odds[best] >= self._least_odds else None
        clear = bool(scores[best] >= self.threshold + EARLY_MARGIN and odds[best] >= 2 * self._least_odds)
        return Match(
            scores[:residents], named, clear, probabilities, self._stranger_bar(round(views.quality * 25) / 25)
        )

    def _odds(self, scores: Array, quality: float) -> Array:
        """For each model against a stranger, who beforehand is as likely as all the residents together."""
        evidence = self.background.calibration.evidence(scores, quality, self._roster.photographs)
        odds: Array = np.exp(np.minimum(evidence, 50)) / self._residents
        return odds

    @cached_property
    def _imagined_scores(self) -> Array:
        draw = random.Random(0).gauss  # numpy.random would take 3 MB more
        scores = (draw(USUAL_SCORE / 2, 1) for _ in range(IMAGINED_VISITS * len(self._roster.models)))
        return np.fromiter(scores, np.float32).reshape(IMAGINED_VISITS, -1)

    def _stranger_bar(self, quality: float) -> float:
        """Residents give any scores `odds` times as often as strangers do, so imagined strangers show the rate."""
        if quality not in self._bars:
            odds = np.sort(self._odds(self._imagined_scores, quality)[:, : self._residents].sum(1))
            tolerated = np.interp(CALLED_STRANGER_RATE, np.cumsum(odds) / IMAGINED_VISITS, odds, right=np.inf)
            self._bars[quality] = max(float(1 / (1 + tolerated)), self._least_stranger_bar)
        return self._bars[quality]
