"""The whole pipeline behind one call: a frame and its time go in, and events come out."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.errors import DoorsightError
from doorsight.events import Event
from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.views import View
from doorsight.settings import Settings, checked_settings
from doorsight.vision.engine import Engine
from doorsight.vision.features.restoration import view_cues
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking.scanner import Scanner
from doorsight.vision.tracking.tracker import Track
from doorsight.visits.announcer import Announcer
from doorsight.visits.continuity import Continuity, continuity
from doorsight.visits.matcher import Matcher
from doorsight.visits.tracklet import Tracklet

LEAST_SIGHTINGS, LEAST_DURATION_S = 3, 0.45
"""Anything less is a flicker. A name may come sooner than `LEAST_DURATION_S`, since the match vouches for the face."""


class Doorway:
    """Watches one camera. It does no input or output, and is for use from one thread."""

    _engine: Engine
    _scanner: Scanner

    def __init__(
        self,
        gallery: Gallery | LoadedGallery,
        settings: Settings | None = None,
        on_visit_end: Callable[[Tracklet], None] | None = None,
    ) -> None:
        self._settings = checked_settings(settings or Settings())
        self._on_visit_end = on_visit_end
        self.dropped: Counter[str] = Counter()
        """How many faces came to no name or `stranger`, by reason."""
        self._announcer = Announcer(self._settings.door, self._settings.cooldown_s, self.dropped)
        self._tracklets: dict[Track, Tracklet] = {}
        self._time_s = -math.inf
        self._shape: tuple[int, ...] = ()
        self._load(gallery if isinstance(gallery, LoadedGallery) else LoadedGallery(gallery))

    def process(self, frame: Image, time_s: float) -> list[Event]:
        """`frame` is uint8, in blue-green-red or grey. `time_s` counts from any start, and never runs backwards."""
        frame = _as_colour(frame)
        if not (math.isfinite(time_s) and time_s >= self._time_s):
            raise DoorsightError(f"a frame's time cannot be {time_s} after {self._time_s}; use a monotonic clock")
        self._time_s = time_s
        events = self.flush() if frame.shape != self._shape else []
        self._shape = frame.shape
        named = [
            track for track, tracklet in self._tracklets.items() if tracklet.visit.person and not tracklet.last_sure
        ]
        scan = self._scanner.scan(frame, time_s, settled=named)
        for track, moved in scan.ended.items():
            events += self._close(track, moved)
        # Nearest first, so that a face is named before its reflection is.
        for track, sighting in sorted(scan.seen.items(), key=lambda item: -item[1].box.size):
            events += self._observe(track, sighting)
        # Faces that need no look still get their label, in a way that cannot change what is decided.
        for track in named if self._settings.frames else ():
            if track not in scan.seen and (glimpse := self._scanner.glimpse(frame, track, time_s)):
                events.append(self._label(self._tracklets[track], glimpse, self._frame_features(glimpse)))
        return events

    def flush(self) -> list[Event]:
        """End every open visit: the source has ended, or lost its picture."""
        events = [
            event for track in list(self._tracklets) for event in self._close(track, self._scanner.has_moved(track))
        ]
        self._scanner = Scanner(self._engine.detector, self.dropped)
        return events

    def swap(self, gallery: Gallery | LoadedGallery) -> list[Event]:
        """End every open visit, and go on with another gallery. Cooldowns carry over."""
        loaded = gallery if isinstance(gallery, LoadedGallery) else LoadedGallery(gallery, self._gallery)
        events = self.flush()
        self._load(loaded)
        return events

    def _load(self, gallery: LoadedGallery) -> None:
        self._gallery, self._engine, self._frame_rbf = gallery, gallery.engine, gallery.frame_rbf
        self._matcher = Matcher(gallery, self._settings.false_name_rate)
        self._frame_whitening, self._people = gallery.frame_whitening, gallery.people
        self._scanner = Scanner(self._engine.detector, self.dropped)
        self._announcer.use(gallery.people, self._matcher)

    def _observe(self, track: Track, sighting: Sighting) -> list[Event]:
        tracklet = self._tracklets.get(track) or self._tracklets.setdefault(track, Tracklet(sighting, self._people))
        quality = self._matcher.background.quality(view_cues([*tracklet.recent, sighting])) * sighting.wholeness
        features = self._frame_features(sighting)
        tracklet.add(sighting, quality, features)
        if track.sightings < LEAST_SIGHTINGS or not self._scanner.has_moved(track):
            return []

        visit, events = tracklet.visit, []
        wanted = visit.chooser.wants(quality, self._time_s, visit.is_promising(self._matcher.threshold))
        wanted = wanted and visit.person is None and tracklet.shows_something_new()
        if wanted or tracklet.needs_check(quality):
            view, portrait = self._look(tracklet, tracklet.recent, quality)
            if tracklet.has_jumped(continuity(visit, view, sighting.face.yaw, self._matcher)):
                self._tracklets[track] = Tracklet(sighting, self._people)
                events += self._end(tracklet)
                tracklet, wanted = self._tracklets[track], True
                tracklet.add(sighting, quality, features)
            if wanted:
                self._weigh(tracklet, view, portrait)
        if self._settings.frames:
            events.append(self._label(tracklet, sighting, features))
        return events + self._judge(tracklet, over=False)

    def _frame_features(self, sighting: Sighting) -> Array:
        return self._frame_whitening(self._engine.frame_features(sighting.thumbnail))

    def _label(self, tracklet: Tracklet, sighting: Sighting, features: Array) -> Event:
        label = tracklet.window.add(self._frame_rbf(features[None])[0])
        return self._announcer.frame(tracklet.visit, sighting, label, tracklet.window.stable)

    def _look(self, tracklet: Tracklet, sightings: Sequence[Sighting], quality: float) -> tuple[View, Image]:
        portrait = self._engine.portrait(list(sightings))
        features = self._engine.view_features(portrait, mirrored=tracklet.visit.chooser.taken % 2 == 1)
        return self._matcher.view(features, quality), portrait

    def _weigh(self, tracklet: Tracklet, view: View, portrait: Image) -> None:
        tracklet.keep(view, portrait)
        tracklet.visit.views = tracklet.visit.views.plus(view)
        tracklet.visit.chooser.took(view.quality, self._time_s)
        tracklet.visit.match = self._matcher.match(tracklet.visit.views)

    def _close(self, track: Track, moved: bool) -> list[Event]:
        tracklet = self._tracklets.pop(track)
        visit, (quality, sightings) = tracklet.visit, tracklet.best
        brief = track.sightings < LEAST_SIGHTINGS or track.seen_s - visit.first_s < LEAST_DURATION_S
        if not moved or (brief and visit.verdict is None):
            self.dropped["flicker" if brief else "never_moved"] += 1
            return []
        undecided = visit.person is None
        promising = undecided and visit.is_promising(self._matcher.threshold)
        # A name comes from the first views that will do, but a recording to learn from should have the best.
        if (undecided or self._on_visit_end) and visit.chooser.wants_last(quality, promising):
            view, portrait = self._look(tracklet, sightings, quality)
            finding = continuity(visit, view, sightings[-1].face.yaw, self._matcher)
            if undecided and finding is not Continuity.OTHER:
                self._weigh(tracklet, view, portrait)
            elif finding is Continuity.SAME:
                tracklet.keep(view, portrait)
        return self._end(tracklet)

    def _end(self, tracklet: Tracklet) -> list[Event]:
        tracklet.disown_suspect_end()
        events = self._judge(tracklet, over=True) + self._announcer.end(tracklet.visit, self._time_s)
        if self._on_visit_end and tracklet.visit.announced:
            self._on_visit_end(tracklet)
        return events

    def _judge(self, tracklet: Tracklet, over: bool) -> list[Event]:
        present = (other.visit for other in self._tracklets.values())
        return self._announcer.judge(tracklet.visit, present, self._time_s, tracklet.shortcoming() if over else None)


def _as_colour(frame: Image) -> Image:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.ndim < 2 or not frame.size:
        raise DoorsightError("a frame must be a uint8 numpy array of pixels; check that the camera's read succeeded")
    if frame.shape[2:] not in ((), (3,)):
        raise DoorsightError(f"a frame cannot have the shape {frame.shape}; convert it to blue-green-red or to grey")
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
