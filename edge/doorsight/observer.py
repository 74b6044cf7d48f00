"""Turns one camera's frames into observations for the visit state machine."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakKeyDictionary

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.views import View
from doorsight.recognition.window import Gate, Label, TimeWindow
from doorsight.vision.features.restoration import FUSED_SIGHTINGS, fusable, view_cues
from doorsight.vision.liveness.check import liveness
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking.scanner import Scanner
from doorsight.vision.tracking.tracker import Track
from doorsight.visits.observation import Liveness, Observation, Sight

WINDOW_FRAMES = 5

Portraits = WeakKeyDictionary[View, Image]
FrameLabel = tuple[Track, Sight, Label, Label | None]
"""With the time window's last accepted label."""


@dataclass(eq=False)
class _Followed:
    recent: deque[Sighting] = field(default_factory=lambda: deque(maxlen=FUSED_SIGHTINGS))
    window: TimeWindow = field(default_factory=lambda: TimeWindow(WINDOW_FRAMES, Gate()))
    shown: TimeWindow = field(default_factory=lambda: TimeWindow(WINDOW_FRAMES, Gate()))
    """The window of `frame` events, which takes in more frames and so must not be the one that decides."""


class Observer:
    def __init__(
        self, gallery: LoadedGallery, camera: int, dropped: Counter[str], portraits: Portraits | None, snapshots: bool
    ) -> None:
        """`portraits`, if given, gets the picture of each view for as long as that view is kept."""
        self._gallery, self._camera, self._portraits, self._snapshots = gallery, camera, portraits, snapshots
        self._scanner = Scanner(gallery.engine.own_detector(), dropped)
        self._followed: dict[Track, _Followed] = {}
        self.shape: tuple[int, ...] = ()

    @property
    def tracks(self) -> list[Track]:
        return self._scanner.tracks

    def observe(
        self, frame: Picture, time_s: float, taken_at: float, is_settled: Callable[[Track], bool], labels: bool
    ) -> tuple[list[Observation], list[Track], list[FrameLabel]]:
        """The faces in the frame, the tracks that have ended, and with `labels` the RBF's label for every face."""
        self.shape = frame.shape
        settled = [track for track in self.tracks if is_settled(track)]
        scan = self._scanner.scan(frame, time_s, settled)
        for track in scan.ended:
            self._followed.pop(track, None)
        glimpses = {
            track: glimpse
            for track in (settled if labels else ())
            if track not in scan.seen and (glimpse := self._scanner.glimpse(frame, track, time_s))
        }
        observations, shown = [], []
        for track, sighting in (scan.seen | glimpses).items():
            followed = self._followed.get(track) or self._followed.setdefault(track, _Followed())
            sight, outputs = Sight(time_s, sighting.box, self._camera, taken_at), self._gallery.label(sighting)
            if track in scan.seen:
                observations.append(self._observation(track, followed, sighting, sight, followed.window.add(outputs)))
            if labels and track.moved:
                shown.append((track, sight, followed.shown.add(outputs), followed.shown.stable))
        return observations, scan.ended, shown

    def _observation(
        self, track: Track, followed: _Followed, sighting: Sighting, sight: Sight, label: Label
    ) -> Observation:
        if track.regained:
            followed.recent.clear()  # no portrait may blend two people
        followed.recent.append(sighting)
        recent = list(followed.recent)
        sightings, earlier = [*fusable(recent), sighting], recent[0] if len(recent) > 1 else None
        return Observation(
            track,
            sight,
            self._gallery.matcher.background.promise(view_cues(sightings)) * sighting.in_frame,
            partial(self._view, sightings),
            partial(self._liveness, earlier, sighting),
            sighting.shortcoming,
            label.index if label.accepted and label.index < len(self._gallery.people) else None,
            sighting.face.yaw,
            track.moved,
            track.regained,
            sighting.is_whole,
            sighting.patch if self._snapshots else None,
        )

    def _view(self, sightings: Sequence[Sighting], mirrored: bool) -> View:
        view, portrait = self._gallery.view(sightings, mirrored)
        view = replace(view, camera=self._camera)
        if self._portraits is not None:
            self._portraits[view] = portrait
        return view

    def _liveness(self, earlier: Sighting | None, sighting: Sighting) -> Liveness:
        return Liveness(*liveness(self._gallery.engine.minifasnet, earlier, sighting))
