"""Weighs a set of views against everyone in a gallery, or against another set."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from doorsight.base.arrays import Array, sigmoid, unit
from doorsight.recognition import tunables
from doorsight.recognition.background import Background
from doorsight.recognition.evidence import Cohort, face_gaussians, scores
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.views import ViewSet


@dataclass(frozen=True, eq=False)
class Templates:
    models: Gaussians
    """The residents, in order, and then the faces never to name."""
    residents: int
    cohort: Cohort
    projection: Array | None = None
    """From the background's whitened features to those of `models`, where they differ."""


@dataclass(frozen=True, eq=False)
class Match:
    """Beforehand, a stranger is as likely as all the residents together."""

    log_ratios: Array
    """For each template, against anyone."""
    residents: int

    @property
    def best(self) -> int:
        return int(self.log_ratios[: self.residents].argmax())

    @cached_property
    def name_odds(self) -> float:
        """The logarithm of the odds of the best resident against everybody else, known or not."""
        return self._odds(np.arange(len(self.log_ratios)) == self.best) if self.residents else -np.inf

    @cached_property
    def resident_odds(self) -> float:
        """The same for any resident. With none enrolled, there is no telling."""
        return self._odds(np.arange(len(self.log_ratios)) < self.residents) if self.residents else 0

    def _odds(self, chosen: Array) -> float:
        rest = np.logaddexp.reduce(self.log_ratios[~chosen], initial=np.log(self.residents))
        return float(np.logaddexp.reduce(self.log_ratios[chosen]) - rest)


def corroborated(likeness: float, one: Match, other: Match) -> float:
    """The evidence that two sets show one person. If either is a resident's, the template is a second witness."""
    surer, rest = sorted((one, other), key=lambda match: -match.name_odds)
    trust = float(sigmoid(surer.name_odds))
    return likeness + trust * float(rest.log_ratios[surer.best] - likeness) / 2 if trust else likeness


class Matcher:
    def __init__(self, background: Background, templates: Templates) -> None:
        self.background, self.templates = background, templates

    def match(self, views: ViewSet) -> Match:
        models, cohort = self.templates.models, self.templates.cohort
        if not (views and len(models)):
            return Match(np.zeros(len(models)), self.templates.residents)
        raw, expected = self.scores(self.gaussians([views]), models)
        ratios = self.background.calibration.log_ratios(*cohort.corrected(raw[0], expected[0]))
        return Match(ratios, self.templates.residents)

    def compare(self, views: ViewSet, others: Sequence[ViewSet], same_day: bool = True) -> Array:
        """The log-likelihood ratio that `views` shows the same person as each of `others`, at the same door."""
        return self.ratios(self.gaussians([views]), self.gaussians(others), same_day) if others else np.empty(0)

    def ratios(self, one: Gaussians, others: Gaussians, same_day: bool) -> Array:
        raw, expected = self.scores(one, others)
        # One camera saw both, whatever the gallery's photographs were taken with.
        mean, deviation = max(astuple(self.templates.cohort), astuple(self.background.cohort))
        door = Cohort(mean + tunables.SAME_CAMERA_MEAN, deviation * tunables.SAME_CAMERA_DEVIATION)
        return self.background.calibration.log_ratios(*door.corrected(raw.T, expected.T), same_day)[:, 0]

    def scores(self, sets: Gaussians, people: Gaussians) -> tuple[Array, Array]:
        found, expected = scores(sets, people)
        return found / self.background.calibration.deviation, expected / self.background.calibration.deviation

    def gaussians(self, sets: Sequence[ViewSet]) -> Gaussians:
        directions = np.array([views.direction for views in sets])
        if self.templates.projection is not None:
            directions = unit(directions @ self.templates.projection)
        return face_gaussians(directions, self.background.photograph * np.array([views.quality for views in sets]))
