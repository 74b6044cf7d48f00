"""Fits the likelihood ratio and its two bounds, on people whom the other statistics have not seen."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from doorsight.base.arrays import Array
from doorsight.gallery.person import Person
from doorsight.recognition.background import Background
from doorsight.recognition.evidence import AGREEMENTS, Bounds, Calibration, Cohort, agreement_likelihoods, scores
from doorsight.recognition.matcher import Matcher, Templates
from doorsight.recognition.views import ViewSet
from doorsight.settings import Settings
from doorsight.visits.machine import VisitMachine
from doorsight_tools.gallery.training.cohort import fit_templates
from doorsight_tools.gallery.training.people import Album, fit_people
from doorsight_tools.models.background.replay import Walk, play
from doorsight_tools.models.background.survey import Surveyed

Fold = tuple[Background, Sequence[Surveyed]]

LIKEST_STRANGER = 0.6
"""Beyond this agreement, two of the survey's "people" are one person under two names."""
CHANGED_SHARE = 0.1
"""A real head turns further than a rendered one: this often, it changes as much in a visit as between days."""
HOUSEHOLDS = (4, 4, 4, 40, 40, 40)
COUNTED_RATE = 0.004
"""The false-name rate at which the overshoot is measured. Rarer names are too few to count."""
CALLED_STRANGER_RATE = 0.01


def calibrate(folds: Sequence[Fold]) -> Calibration:
    strangers, other_days, same_day = (np.hstack(trials) for trials in zip(*map(_trials, folds), strict=True))
    deviation = float(strangers[0].std())
    unbounded = Calibration(
        deviation,
        _mixture(strangers / deviation, AGREEMENTS <= LIKEST_STRANGER),
        another_day := _mixture(other_days / deviation),
        (1 - CHANGED_SHARE) * _mixture(same_day / deviation) + CHANGED_SHARE * another_day,
        overshoot=1,
        stranger_odds=1,
    )
    rng = np.random.default_rng(0)
    visits = np.array(
        [
            (size, *visit)
            for background, photos in folds
            for size in HOUSEHOLDS
            for visit in household_visits(replace(background, calibration=unbounded), photos, size, rng)
        ]
    )
    sizes, residents, qualities, odds = visits.T
    # Each rate must hold for households of every size, and in poor, fair and good views alike.
    grades = np.digitize(qualities, np.quantile(qualities, [1 / 3, 2 / 3]))
    strata = [*(sizes == size for size in set(HOUSEHOLDS)), *(grades == grade for grade in range(3))]

    peak = max(np.quantile(odds[stratum & (residents == 0)], 1 - COUNTED_RATE) for stratum in strata)
    trough = np.quantile(odds[residents == 1], CALLED_STRANGER_RATE)
    return replace(unbounded, overshoot=COUNTED_RATE * math.exp(peak), stranger_odds=math.exp(trough))


def _trials(fold: Fold) -> tuple[Array, Array, Array]:
    """Scores over expected scores: of strangers, of the right person on another day, and within one visit."""
    background, photos = fold
    albums = by_person(photos)
    photos = [photo for photo in photos if len(albums[photo.person]) > 1]
    others = [Album([[other.sample] for other in albums[photo.person] if other is not photo]) for photo in photos]
    matcher = Matcher(background, Templates(fit_people(others, background), len(photos), Cohort(0, 1)))
    walks = [(own, Walk.of(walk, background).views) for own, photo in enumerate(photos) for walk in photo.walks]
    owners, sets = zip(
        *((own, views[:end]) for own, views in walks for end in {len(views) // 2 + 1, len(views)}), strict=True
    )
    trials = np.array(scores(matcher.gaussians([ViewSet(views) for views in sets]), matcher.templates.models))
    people = np.array([photo.person for photo in photos])

    halves = [(views[:-2], views[-1:]) for _, views in walks if len(views) > 2]
    returns = [(one, other) for (own, one), (again, other) in pairwise(walks) if own == again]
    pairs = ([matcher.gaussians([ViewSet(views)]) for views in pair] for pair in halves + returns)
    same_day = np.hstack([np.array(scores(*pair))[:, 0] for pair in pairs])
    return trials[:, people[list(owners), None] != people][:, ::7], trials[:, np.arange(len(sets)), owners], same_day


def _mixture(trials: Array, allowed: Array | bool = True) -> Array:
    """By expectation-maximisation, stopped early so that the shares stay smooth."""
    likelihoods, shares = agreement_likelihoods(*trials) + 1e-30, np.ones(len(AGREEMENTS)) * allowed
    for _ in range(150):
        shares = shares * (likelihoods / (likelihoods @ shares)[:, None]).mean(0)
    return shares


def household_visits(
    background: Background, photos: Sequence[Surveyed], size: int, rng: np.random.Generator
) -> Iterator[tuple[bool, float, float]]:
    """Whether a resident came, the quality of their views, and the odds that came nearest to a wrong verdict.

    The state machine runs with its bounds out of reach, so that every visit is followed to its end.
    """
    albums = by_person(photos)
    chosen = rng.choice([name for name, album in albums.items() if len(album) > 1], size, replace=False).tolist()
    tried = {name: albums[name][rng.integers(len(albums[name]))] for name in chosen}
    enrolled = [Album([[photo.sample] for photo in albums[name] if photo is not tried[name]]) for name in chosen]
    matcher = Matcher(background, fit_templates(enrolled, size, background))
    people = [Person(name, name, 0, 0) for name in chosen]
    for photo in [*tried.values(), *(photo for photo in photos if photo.person not in tried)]:
        for walk in photo.walks:
            machine = VisitMachine(matcher, people, Settings(picture_check=False))
            machine.bounds = Bounds(math.inf, -math.inf)
            visits = [(visit.match, visit.views.quality) for visit in play(Walk.of(walk, background), machine)]
            match, quality = visits[-1]
            resident = photo.person in tried
            yield resident, quality, match.resident_odds if resident else max(match.name_odds for match, _ in visits)


def by_person(photos: Sequence[Surveyed]) -> dict[str, list[Surveyed]]:
    albums = defaultdict(list)
    for photo in photos:
        albums[photo.person].append(photo)
    return albums
