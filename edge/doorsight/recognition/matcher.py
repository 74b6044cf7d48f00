"""Judges a set of views: whose it is, and how sure that is."""

from dataclasses import dataclass

import numpy as np

from doorsight.arrays import Array
from doorsight.gallery import Gallery
from doorsight.network import Network
from doorsight.recognition.views import View, ViewSet
from doorsight.recognition.window import Gate

VIEW_GATE = Gate(ratio=1.25, floor=0.08)
LEAST_SUPPORT = 0.5
LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True, eq=False)
class Match:
    scores: Array
    """For each resident."""
    named: int | None
    """The best resident, if the score clears the threshold and the gated labels agree."""
    confidence: float
    """The probability that this is the best resident, if half of all visitors are strangers."""
    stranger_probability: float

    @property
    def best(self) -> int:
        return int(self.scores.argmax())


class Matcher:
    def __init__(self, gallery: Gallery, false_name_rate: float) -> None:
        self.background, self._roster = gallery.background, gallery.roster
        self._residents = len(gallery.people)
        self._rbf = Network(gallery.view_rbf)
        self.threshold = self.background.calibration.threshold(false_name_rate, self._residents)

    def view(self, features: Array, quality: float) -> View:
        whitened = self.background.whitening(features)
        label = VIEW_GATE.label(self._rbf(whitened[None])[0])
        return View(whitened, quality, label.index if label.accepted else None)

    def match(self, views: ViewSet) -> Match:
        residents = self._residents
        scores = self._roster.scores(views, self.background)
        evidence = self.background.calibration.evidence(scores, views.quality, self._roster.photographs)
        # Beforehand, a stranger is as likely as all residents together. Those in _strangers/ count as one more each.
        odds = np.exp(np.minimum(evidence, 50)) / residents
        probabilities = odds[:residents] / (1 + odds.sum())
        best = int(scores[:residents].argmax())
        agreed = scores[best] >= max(self.threshold, scores.max()) and views.support(best) >= LEAST_SUPPORT
        # Two residents can both clear the threshold, and then neither may be named.
        unrivalled = odds[best] >= LEAST_CONFIDENCE * odds.sum()
        named = best if agreed and unrivalled else None
        return Match(scores[:residents], named, float(probabilities[best]), float(1 - probabilities.sum()))
