"""What is known about faces in general, for one kind of features. models/README.md says how it is fitted."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from doorsight.base.arrays import Array, sigmoid, unit
from doorsight.recognition import tunables
from doorsight.recognition.evidence import Calibration, Cohort
from doorsight.recognition.views import Cover, View


@dataclass(frozen=True, eq=False)
class Whitening:
    """WCCN: shrinks the directions in which one person varies from day to day, and with distance and light."""

    mean: Array
    matrix: Array

    def __call__(self, features: Array) -> Array:
        return unit((unit(features) - self.mean) @ self.matrix)


@dataclass(frozen=True, eq=False)
class Background:
    whitening: Whitening
    promise_weights: Array
    cover_weights: Array
    quality_weights: Array
    """Logistic regressions, on the terms that `promise`, `covers` and `quality_terms` show."""
    offsets: Array
    """From `offset_terms` to the mean of such views. Poor views resemble each other, and so do all sunglasses."""
    photograph: float
    """The correlation between an ordinary photograph's features and its person's."""
    calibration: Calibration
    cohort: Cohort
    """What to expect of strangers at a real door, until a gallery has enough people to show it."""

    def promise(self, cues: Array) -> float:
        """The quality to expect of a view, before its features have been paid for."""
        return float(sigmoid(cues @ self.promise_weights)) / self.photograph

    def covers(self, features: Array, cues: Array) -> Array:
        """The probability that each `Cover` is hidden."""
        return self._covers(self.whitening(features), cues)

    def _covers(self, whitened: Array, cues: Array) -> Array:
        return sigmoid(np.concatenate([cues, whitened]) @ self.cover_weights)

    def view(self, features: Array, cues: Array, quality: float | None = None) -> View:
        """`features` are as the engine gives them. `quality` is given for a crop that was rated before it was saved."""
        whitened = self.whitening(features)
        covers = self._covers(whitened, cues)
        if quality is None:
            quality = float(sigmoid(quality_terms(features, cues, covers) @ self.quality_weights)) / self.photograph
        centred = unit(whitened - offset_terms(quality, covers) @ self.offsets).astype(np.float32)
        return View(
            centred, quality, get_args(Cover)[covers.argmax()] if covers.max() > tunables.COVER_CHANCE else None
        )


def quality_terms(features: Array, cues: Array, covers: Array) -> Array:
    """The length of SFace's output falls with all that it cannot make out."""
    length = math.log(features @ features + 1e-12) / 2
    return np.concatenate([cues, covers, [length, length**2]])


def offset_terms(quality: float, covers: Array) -> Array:
    return np.array([1, quality, quality**2, *covers])
