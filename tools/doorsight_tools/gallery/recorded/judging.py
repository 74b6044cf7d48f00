"""What a gallery would say of a recorded visit, or of a photograph."""

from collections.abc import Sequence

from doorsight.gallery.file import Gallery
from doorsight.recognition.matcher import Matcher
from doorsight.settings import Settings
from doorsight.visits.machine import VisitMachine
from doorsight.visits.visit import Visit
from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.gallery.training.samples import Sample


class Judge:
    def __init__(self, gallery: Gallery, settings: Settings | None = None) -> None:
        self._people, self._background = gallery.people, gallery.background
        matcher = Matcher(gallery.background, gallery.templates)
        self._machine = VisitMachine(matcher, gallery.people, settings or Settings())

    def visit_of(self, samples: Sequence[Sample]) -> Visit:
        return self._machine.judge([sample.as_view(self._background) for sample in samples])

    def name_for(self, visit: LoadedVisit) -> str | None:
        return self._name(self._machine.judge(visit.views.views))

    def name_for_samples(self, samples: Sequence[Sample]) -> str | None:
        return self._name(self.visit_of(samples))

    def _name(self, visit: Visit) -> str | None:
        return None if visit.named is None else self._people[visit.named].name
