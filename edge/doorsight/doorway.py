"""The whole pipeline behind one call: a frame and its time go in, and events come out."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture
from doorsight.errors import DoorsightError
from doorsight.events import Event, Presence
from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.gallery.person import Person
from doorsight.observer import Observer, Portraits
from doorsight.recognition.views import View
from doorsight.settings import Settings, checked_settings
from doorsight.stills import Identification, identify
from doorsight.vision.faces import Box, Pixels
from doorsight.visits.machine import VisitMachine
from doorsight.visits.visit import Visit


@dataclass(frozen=True, eq=False)
class EndedVisit:
    visit: Visit
    people: Sequence[Person]
    portraits: dict[View, Image]


class Doorway:
    """Watches one door, through one camera or several. It does no input or output, and is for use from one thread."""

    def __init__(
        self,
        gallery: Gallery | LoadedGallery,
        settings: Settings | None = None,
        on_visit_end: Callable[[EndedVisit], None] | None = None,
        on_snapshot: Callable[[str, Image], None] | None = None,
    ) -> None:
        """`on_snapshot` gets a visit's id and its head and shoulders, at each verdict and `waiting`."""
        self._settings = checked_settings(settings or Settings())
        self._gallery = _loaded(gallery)
        self._on_visit_end, self._on_snapshot, self._portraits = on_visit_end, on_snapshot, Portraits()
        on_end, on_news = self._hand_over if on_visit_end else None, self._show if on_snapshot else None
        self._machine = VisitMachine(self._gallery.matcher, self._gallery.people, self._settings, on_end, on_news)
        self._observers: dict[int, Observer] = {}
        self._times_s: dict[int, float] = {}
        self.dropped = self._machine.dropped
        """How many faces came to no name or `stranger`, by reason."""
        self.seen: list[Box] = []
        """Each face that was found in the last frame."""

    @property
    def present(self) -> list[Presence]:
        """Who is in view now."""
        return self._machine.present

    @property
    def idle(self) -> bool:
        """Whether no face is being followed."""
        return not any(observer.tracks for observer in self._observers.values())

    def process(self, frame: Pixels, time_s: float, camera: int = 0, taken_at: float | None = None) -> list[Event]:
        """`frame` is uint8, in blue-green-red or grey. `time_s` counts from any start, and never runs backwards.

        `taken_at` is the frame's Unix time, from which events get their `time`. By default it is now.
        """
        picture, before_s = _checked(frame), self._times_s.get(camera, -math.inf)
        if not (math.isfinite(time_s) and time_s >= before_s):
            raise DoorsightError(f"a frame's time cannot be {time_s} after {before_s}; use a monotonic clock")
        self._times_s[camera], events = time_s, []
        if camera in self._observers and self._observers[camera].shape != picture.shape:
            events = self.flush(camera if len(self._observers) > 1 else None)
        if camera not in self._observers:
            portraits = self._portraits if self._on_visit_end else None
            self._observers[camera] = Observer(self._gallery, camera, self.dropped, portraits, bool(self._on_snapshot))
        machine, taken_at = self._machine, time.time() if taken_at is None else taken_at
        observations, ended, labels = self._observers[camera].observe(
            picture, time_s, taken_at, machine.is_settled, self._settings.frames
        )
        decided = machine.step(time_s, observations, ended)
        self.seen = [one.sight.box for one in observations if one.moved]
        labelled = [
            machine.announcer.frame(visit, sight, label, stable)
            for track, sight, label, stable in labels
            if (visit := machine.visit_of(track))
        ]
        return events + labelled + decided

    def flush(self, camera: int | None = None) -> list[Event]:
        """End every open visit, since the source has ended or stalled. Given a camera, end only its tracks."""
        self.seen = []
        if camera is None:
            self._observers.clear()
            return self._machine.flush()
        observer = self._observers.pop(camera, None)
        return self._machine.step(self._times_s[camera], ended=observer.tracks) if observer else []

    def swap(self, gallery: Gallery | LoadedGallery) -> list[Event]:
        """End every open visit, and go on with another gallery. Cooldowns carry over. If it fails, nothing changes."""
        loaded = _loaded(gallery, self._gallery)
        events = self.flush()
        self._gallery = loaded
        self._machine.use(loaded.matcher, loaded.people)
        return events

    def identify(self, image: Image) -> list[Identification]:
        """The faces in one still picture, largest first. It starts no visit, and cannot tell a face from a print."""
        return identify(self._gallery, _checked(image), self._settings)

    def _show(self, visit: Visit) -> None:
        if self._on_snapshot and (snapshot := visit.still.image) is not None:
            self._on_snapshot(visit.id, snapshot)

    def _hand_over(self, visit: Visit) -> None:
        if self._on_visit_end:
            portraits = {view: self._portraits[view] for view in (*visit.views.views, *visit.spare_views.views)}
            self._on_visit_end(EndedVisit(visit, self._gallery.people, portraits))


def _loaded(gallery: Gallery | LoadedGallery, previous: LoadedGallery | None = None) -> LoadedGallery:
    if not isinstance(gallery, Gallery | LoadedGallery):
        raise DoorsightError(f"a {type(gallery).__name__} is no gallery; read the file with Gallery.load(path)")
    return LoadedGallery(gallery, previous) if isinstance(gallery, Gallery) else gallery


def _checked(frame: Pixels) -> Picture:
    if isinstance(frame, Picture):
        return frame
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.ndim < 2 or not frame.size:
        raise DoorsightError("a frame must be a uint8 numpy array of pixels; check that the camera's read succeeded")
    if frame.shape[2:] not in ((), (3,)):
        raise DoorsightError(f"a frame cannot have the shape {frame.shape}; convert it to blue-green-red or to grey")
    return Picture(frame)
