"""Measures what a gallery's people have in common, such as one camera or one family.

The background's people were each photographed by somebody else. A stranger who stands in the light that the residents
were enrolled in scores far higher than they do, above all with Gabor and DoG features.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from doorsight.base.arrays import Array
from doorsight.recognition.background import Background
from doorsight.recognition.evidence import Cohort
from doorsight.recognition.matcher import Matcher, Templates
from doorsight.recognition.views import ViewSet
from doorsight_tools.gallery.training.people import Album, fit_people

MOST_COMPARED, VIEWS_COMPARED = 60, 8
ENOUGH_PEOPLE = 5
"""Fewer can show that strangers will score high, but never that they will not."""
SHARED_SCORE, NUISANCE_WEIGHT = 1.0, 2.0
"""People who score this much against each other were pictured alike. With SFace's features, whose prior is lower, they
are more likely related, and projecting that away would give names to their other relatives."""


def fit_templates(albums: Sequence[Album], residents: int, background: Background) -> Templates:
    """`albums` are the residents', and then those of the faces never to name."""
    prior, compared = background.cohort, albums[:MOST_COMPARED]
    templates = Templates(fit_people(albums, background), residents, prior)
    found = [np.delete(_scores(album, templates, background), own, 1) for own, album in enumerate(compared)]
    cohort = _cohort(found, len(albums), prior)
    if len(albums) < ENOUGH_PEOPLE or min(cohort.mean, prior.mean) < SHARED_SCORE:
        return replace(templates, cohort=cohort)
    # Some of the people play strangers to a projection that has not seen them.
    found = []
    for fold in range(ENOUGH_PEOPLE):
        known = _projected([album for at, album in enumerate(compared) if at % ENOUGH_PEOPLE != fold], background)
        found += [_scores(album, known, background) for album in compared[fold::ENOUGH_PEOPLE]]
    cohort = _cohort(found, len(albums), replace(prior, mean=0))
    return replace(_projected(albums, background), residents=residents, cohort=cohort)


def _projected(albums: Sequence[Album], background: Background) -> Templates:
    """WCCN again, on what all these people share and on how each one's own pictures vary."""
    groups = [np.array([sample.as_view(background).features for sample in album.samples]) for album in albums]
    common = np.mean([group.mean(0) for group in groups], axis=0)
    within = sum((group - group.mean(0)).T @ (group - group.mean(0)) / len(group) for group in groups) / len(groups)
    nuisance = NUISANCE_WEIGHT * (within + np.outer(common, common))
    values, vectors = np.linalg.eigh(np.eye(len(common)) + len(common) * nuisance)
    projection = ((vectors / np.sqrt(values)) @ vectors.T).astype(np.float32)
    return Templates(fit_people(albums, background, projection), len(albums), background.cohort, projection)


def _cohort(scores: Sequence[Array], people: int, prior: Cohort) -> Cohort:
    if not len(found := np.concatenate([[], *(each.ravel() for each in scores)])):
        return prior
    # Quartiles and limits, so that twins or one person under two names do not set the figures for all.
    lower, middle, upper = np.quantile(found, [0.25, 0.5, 0.75]).tolist()
    deviation, trust = (upper - lower) / (2 * NormalDist().inv_cdf(0.75)), (people - 1) / (people + 1)
    least = prior if people < ENOUGH_PEOPLE else Cohort(0, 1)
    return Cohort(
        max(prior.mean + trust * (min(middle, prior.mean + 2 * prior.deviation) - prior.mean), least.mean),
        max(prior.deviation + trust * (min(deviation, 1.15 * prior.deviation) - prior.deviation), least.deviation),
    )


def _scores(album: Album, templates: Templates, background: Background) -> Array:
    """A few of the album's views × the templates."""
    matcher, samples = Matcher(background, templates), album.samples[:: -(-len(album.samples) // VIEWS_COMPARED)]
    sets = [ViewSet([sample.as_view(background)]) for sample in samples]
    return matcher.scores(matcher.gaussians(sets), templates.models)[0]
