"""Measures what a gallery's people have in common, such as one camera or one family.

The background's people were each photographed by somebody else. A stranger who stands in the light that the residents
were enrolled in scores far higher than they do, above all with Gabor and DoG features.
"""

from collections.abc import Sequence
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


def fit_templates(albums: Sequence[Album], residents: int, background: Background) -> Templates:
    """`albums` are the residents', and then those of the faces never to name."""
    prior, models = background.cohort, fit_people(albums, background)
    matcher = Matcher(background, Templates(models, residents, prior))
    found = [np.delete(_scores(album, matcher), own, 1).ravel() for own, album in enumerate(albums[:MOST_COMPARED])]
    return Templates(models, residents, _cohort(np.concatenate([[], *found]), len(albums), prior))


def _cohort(found: Array, people: int, prior: Cohort) -> Cohort:
    if not len(found):
        return prior
    # Quartiles and limits, so that twins or one person under two names do not set the figures for all.
    lower, middle, upper = np.quantile(found, [0.25, 0.5, 0.75]).tolist()
    deviation, trust = (upper - lower) / (2 * NormalDist().inv_cdf(0.75)), (people - 1) / (people + 1)
    least = prior if people < ENOUGH_PEOPLE else Cohort(0, 1)
    return Cohort(
        max(prior.mean + trust * (min(middle, prior.mean + 2 * prior.deviation) - prior.mean), least.mean),
        max(prior.deviation + trust * (min(deviation, 1.15 * prior.deviation) - prior.deviation), least.deviation),
    )


def _scores(album: Album, matcher: Matcher) -> Array:
    """A few of the album's views × the gallery's people."""
    samples = album.samples[:: -(-len(album.samples) // VIEWS_COMPARED)]
    sets = [ViewSet([sample.as_view(matcher.background)]) for sample in samples]
    return matcher.scores(matcher.gaussians(sets), matcher.templates.models)[0]
