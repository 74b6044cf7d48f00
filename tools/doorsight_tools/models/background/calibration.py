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
from doorsight.visits.visit import Visit, hastened
from doorsight_tools.gallery.training.cohort import fit_templates
from doorsight_tools.gallery.training.people import Album, fit_people
from doorsight_tools.models.background.replay import Walk, play
from doorsight_tools.models.background.survey import Surveyed

Fold = tuple[Background, Sequence[Surveyed]]

LIKEST_STRANGER = 0.3
"""Likelier look-alikes are too few to fit a share to. The bound for a name allows for them."""
HOUSEHOLDS = (4, 12, 40, 150)
COUNTED_RATE = 0.004
"""The false-name rate at which the overshoot is measured. Rarer names are too few to count."""
CALLED_STRANGER_RATE, MOST_STRANGER_ODDS = 0.015, 0.12
"""Weak features keep that rate at odds that are too even to raise an alarm on."""


def calibrate(folds: Sequence[Fold], changed_share: float) -> Calibration:
    strangers, other_days, same_day = (np.hstack(trials) for trials in zip(*map(_trials, folds), strict=True))
    deviation = float(strangers[0].std())
    unbounded = Calibration(
        deviation,
        _mixture(strangers / deviation, AGREEMENTS <= LIKEST_STRANGER),
        another_day := _mixture(other_days / deviation),
        (1 - changed_share) * _mixture(same_day / deviation) + changed_share * another_day,
        overshoot=1,
        stranger_odds=1,
    )
    rng = np.random.default_rng(0)
    visits = np.array(
        [
            visit
            for background, photos in folds
            for visit in _household_visits(replace(background, calibration=unbounded), photos, rng)
        ]
    )
    residents, qualities, odds = visits.T
    # The poorest views can get nobody a name, and would flatter a door that has few of them.
    strangers = (residents == 0) & (qualities > np.median(qualities))
    peak = np.quantile(odds[strangers], 1 - COUNTED_RATE)
    trough = np.quantile(odds[residents == 1], CALLED_STRANGER_RATE)
    return replace(
        unbounded, overshoot=COUNTED_RATE * math.exp(peak), stranger_odds=min(math.exp(trough), MOST_STRANGER_ODDS)
    )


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


def _household_visits(
    background: Background, photos: Sequence[Surveyed], rng: np.random.Generator
) -> Iterator[tuple[bool, float, float]]:
    """Whether a resident came, the quality of their views, and the odds that came nearest to a wrong verdict."""
    albums = by_person(photos)
    enrollable = [name for name, album in albums.items() if len(album) > 1]
    for size in HOUSEHOLDS:
        if size >= len(enrollable):  # nobody might be left to play a stranger
            break
        chosen = rng.choice(enrollable, size, replace=False).tolist()
        tried = {name: albums[name][rng.integers(len(albums[name]))] for name in chosen}
        enrolled = [Album([[photo.sample] for photo in albums[name] if photo is not tried[name]]) for name in chosen]
        matcher = Matcher(background, fit_templates(enrolled, size, background))
        people = [Person(name, name, 0, 0) for name in chosen]
        for photo in [*tried.values(), *(photo for photo in photos if photo.person not in tried)]:
            for walk in photo.walks:
                visit, peak_odds = _followed_to_its_end(Walk.of(walk, background), matcher, people)
                if photo.person not in tried:
                    yield False, visit.views.quality, peak_odds
                elif not visit.covered:
                    yield True, visit.views.quality, visit.match.resident_odds


def _followed_to_its_end(walk: Walk, matcher: Matcher, people: Sequence[Person]) -> tuple[Visit, float]:
    """The visit, and its highest odds of a name. The bounds are out of reach, so that no verdict cuts it short."""
    machine = VisitMachine(matcher, people, Settings(picture_check=False))
    machine.bounds = Bounds(math.inf, -math.inf)
    steps = [(visit, hastened(visit.match.name_odds, settled)) for visit, settled in play(walk, machine)]
    return steps[-1][0], max(odds for _, odds in steps)


def by_person(photos: Sequence[Surveyed]) -> dict[str, list[Surveyed]]:
    albums = defaultdict(list)
    for photo in photos:
        albums[photo.person].append(photo)
    return albums
