"""What a gallery would say of a recorded visit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.background import Whitening
from doorsight.recognition.views import View, ViewSet
from doorsight.settings import Settings
from doorsight.visits.matcher import Matcher
from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models import pretrained


class Judge:
    def __init__(self, gallery: Gallery) -> None:
        self._people, self._matcher = gallery.people, _matcher_of_whitened_views(gallery)

        self._general = pretrained.background(gallery.engine.view_features)

    def name_for(self, visit: LoadedVisit) -> str | None:
        return self._name(visit.views.views)

    def name_for_samples(self, samples: Sequence[Sample]) -> str | None:
        return self._name([View(self._general.whitening(one.view), one.quality(self._general)) for one in samples])

    def _name(self, whitened: Sequence[View]) -> str | None:
        views = ViewSet([self._matcher.view(view.features, view.quality) for view in whitened])
        named = self._matcher.match(views).named
        return None if named is None else self._people[named].name


def _matcher_of_whitened_views(gallery: Gallery) -> Matcher:
    """The visits' features have had the general whitening, and need only what this gallery adds to it."""
    general = pretrained.background(gallery.engine.view_features).whitening.matrix
    further = np.linalg.lstsq(general, gallery.background.whitening.matrix, rcond=None)[0]
    background = replace(gallery.background, whitening=Whitening(np.zeros(len(further), np.float32), further))
    return Matcher(LoadedGallery(replace(gallery, background=background)), Settings().false_name_rate)
