"""One person's stay at the door, through any number of tracks and cameras."""

import math
import uuid
from collections.abc import Sequence
from typing import NamedTuple

from doorsight.base.arrays import sigmoid
from doorsight.events import Reason, Verdict
from doorsight.recognition import tunables
from doorsight.recognition.matcher import Match
from doorsight.recognition.views import View, ViewSet
from doorsight.visits.observation import Observation, Sight, Still, largest
from doorsight.visits.tracklet import Tracklet


def hastened(odds: float, settled: bool) -> float:
    """What cannot be taken back needs more evidence while better views are still coming."""
    return odds if settled else odds - math.log(tunables.HASTE_ODDS)


class Twin(NamedTuple):
    """Another visit that may show the same face. Both numbers are logarithms."""

    visit: "Visit"
    odds: float
    evidence: float


class Look(NamedTuple):
    camera: int
    yaw: float
    promise: float


class Visit:
    def __init__(self, tracklet: Tracklet, match: Match) -> None:
        self.id = uuid.uuid4().hex
        self.tracklets, self.views, self.match = [tracklet], ViewSet(), match
        self.first_s = self.improved_s = tracklet.first.time_s
        self.verdict: Verdict | None = None
        self.confidence: float | None = None
        self.resident: int | None = None
        """Whose face it is, by their place in the gallery. For a `picture`, that is never said."""
        self.picture = self.waited = self.approached = self.announced = False
        self.live: bool | None = None
        self.earned: Sight | None = None
        """Where the face was when its name became due. The track may move on while the picture check runs."""
        self.company: dict[Visit, None] = {}
        self.twin: Twin | None = None
        """The likeliest."""
        self.spare_views = ViewSet()
        self._joined_to: Visit | None = None
        self.returning: tuple[str, int] | None = None
        self._first = self._lost = self._resting = self._smallest = tracklet.first
        self._still = tracklet.still
        self._peak, self._looks = 0.0, list[Look]()
        self._shortcoming = tracklet.latest.shortcoming()

    @property
    def last(self) -> Sight:
        """The latest sight of any kind."""
        return max([*(one.last for one in self.tracklets), self._lost], key=lambda one: one.time_s)

    @property
    def sight(self) -> Sight:
        """Of the tracks in view, the largest face: not its reflection."""
        return max((one.sight for one in self.tracklets), key=lambda one: one.box.size, default=self._lost)

    @property
    def still(self) -> Still:
        """Of the largest face that is not in doubt."""
        return largest(self._still, *(one.still for one in self.tracklets))

    @property
    def named(self) -> int | None:
        return None if self.picture else self.resident

    @property
    def covered(self) -> bool:
        """Whether something hides part of the face in its best view."""
        return bool(self.views) and max(self.views.views, key=lambda view: view.quality).cover is not None

    @property
    def reason(self) -> Reason:
        """Why it is `unsure`."""
        return "picture" if self.picture else "covered" if self.covered else self._shortcoming

    def looks(self, camera: int) -> list[Look]:
        """Each camera errs in its own way, so a view competes only with those that its camera gave."""
        return [look for look in self._looks if look.camera == camera]

    def has_settled(self, now_s: float) -> bool:
        return now_s - self.improved_s >= tunables.SETTLED_S

    def is_in_view(self, now_s: float) -> bool:
        return bool(self.tracklets) or now_s - self.last.time_s <= tunables.LOOK_AWAY_S

    def prior_odds(self, other: Sight) -> float:
        """That it shows that face. They rise if it began where that was lost, or while another camera showed it."""
        began = self._first
        if began.camera != other.camera:
            return tunables.OTHER_CAMERA_ODDS if began.time_s - other.time_s <= tunables.LOOK_AWAY_S else 1
        return tunables.SAME_PLACE_ODDS if began.time_s > other.time_s and began.box.coincides(other.box) else 1

    def companions(self) -> list["Visit"]:
        """The other people who have been in view at the same time, as the visits that they turned out to be."""
        others = dict.fromkeys(other._as_joined() for other in self.company)
        return [
            other for other in others if other is not self and not other.picture and (other.verdict or other.tracklets)
        ]

    def worth(self, observation: Observation) -> float:
        """What a view may add by being better, or by being different, times the hope of a resident's name.

        The hope of joining another camera's visit counts as well, since their views are pooled only from then on.
        """
        looks = self.looks(camera := observation.sight.camera)
        promise, best = observation.promise, max((look.promise for look in looks), default=0)
        turn = min((abs(observation.yaw - look.yaw) for look in looks), default=0)
        fresh = (tunables.FRESH_SHARE + turn) * min(promise / (best or 1), 1) ** 4 / (len(looks) or math.inf)
        hint = math.log(tunables.LABEL_ODDS) * (observation.label is not None)
        joining = self.twin.odds if self.twin and self.twin.visit.last.camera != camera else -math.inf
        hope = float(sigmoid(max(self.match.resident_odds + hint, joining)))
        return hope * (max(promise**2 - best**2, 0) + fresh * promise**2)

    def saw(self, observation: Observation) -> None:
        sight = observation.sight
        if observation.promise >= tunables.IMPROVEMENT * self._peak:
            self._peak, self.improved_s = observation.promise, sight.time_s
            self._shortcoming = observation.shortcoming()
        if sight.camera != self._resting.camera:
            return
        if sight.box.distance(self._resting.box) > sight.box.size:
            self._resting = sight
        if observation.whole and sight.box.size < self._smallest.box.size:
            self._smallest = sight
        grown = sight.box.size >= tunables.APPROACH_GROWTH * self._smallest.box.size
        self.approached |= grown or sight.time_s - self._resting.time_s >= tunables.LOOK_AWAY_S

    def took(self, looks: Sequence[tuple[Observation, View]]) -> None:
        self.views = self.views.plus([view for _, view in looks])
        self._looks += [Look(one.sight.camera, one.yaw, one.promise) for one, _ in looks]

    def lose(self, tracklet: Tracklet, last: Sight) -> None:
        self.tracklets.remove(tracklet)
        self._lost = max(last, self._lost, key=lambda one: one.time_s)
        self._still = largest(self._still, tracklet.still)

    def absorb(self, other: "Visit") -> None:
        other._joined_to = self
        self.tracklets += other.tracklets
        self.views, self.spare_views = (
            self.views.plus(other.views.views),
            self.spare_views.plus(other.spare_views.views),
        )
        self.first_s, self.improved_s = min(self.first_s, other.first_s), max(self.improved_s, other.improved_s)
        self.company, other.company = self.company | other.company, {}
        self.approached |= other.approached
        self._lost = max(self._lost, other._lost, key=lambda one: one.time_s)
        self._looks += other._looks
        self._still = largest(self._still, other._still)
        if other._peak > self._peak:
            self._peak, self._shortcoming = other._peak, other._shortcoming

    def close(self) -> None:
        """Let go of other visits, so that a day of overlapping ones is no chain in memory."""
        self.company, self.twin = {}, None

    def _as_joined(self) -> "Visit":
        return self._joined_to._as_joined() if self._joined_to else self
