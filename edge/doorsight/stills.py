"""Says who is in one still picture."""

import msgspec

from doorsight.base.picture import Picture
from doorsight.events import Reason, Verdict
from doorsight.gallery.loaded import LoadedGallery
from doorsight.settings import Settings
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.sighting import Sighting
from doorsight.visits.machine import VisitMachine

SEARCH_SIDE = 1280


class Identification(msgspec.Struct, frozen=True, kw_only=True):
    """One face. The keys mean what an event's do."""

    verdict: Verdict
    name: str | None
    person: str | None
    confidence: float | None
    reason: Reason | None
    box: tuple[int, int, int, int]


def identify(gallery: LoadedGallery, picture: Picture, settings: Settings) -> list[Identification]:
    faces = faces_in(gallery.engine.own_detector(), picture, min(1, SEARCH_SIDE / max(picture.shape)))
    found = []
    for face in sorted(faces, key=lambda face: -face.box.size):
        sighting = Sighting.cut(picture, face)
        views = [gallery.view([sighting], mirrored)[0] for mirrored in (False, True)]
        visit = VisitMachine(gallery.matcher, gallery.people, settings).judge(views, sighting.shortcoming())
        person = None if visit.named is None else gallery.people[visit.named]
        found.append(
            Identification(
                verdict=visit.verdict or "unsure",
                name=person.name if person else None,
                person=person.id if person else None,
                confidence=None if visit.confidence is None else round(visit.confidence, 4),
                reason=visit.reason if visit.verdict == "unsure" else None,
                box=face.box.rounded(),
            )
        )
    return found
