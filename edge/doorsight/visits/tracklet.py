"""A stretch of one track that shows one person, and when its next view is worth the cost."""

import math

from doorsight.recognition import tunables
from doorsight.recognition.views import View
from doorsight.visits.observation import Observation, Sight, Still, largest
from doorsight.visits.picture_check import PictureCheck


class Tracklet:
    def __init__(self, first: Observation) -> None:
        self.first = self.verified = self.confirmed = self.last = first.sight
        """`confirmed` is the last whole sight that is not in doubt. A view or the RBF has borne out `verified`."""
        self.still = self._verified_still = Still.of(first)
        """Of the largest face up to `confirmed`."""
        self.latest = first
        self.best: Observation | None = None
        """The most promising observation since the last view."""
        self.picture_check = PictureCheck()
        self.in_doubt = False
        self.suspicion = 0.0
        """The evidence, summed over the views in `held`, that the track is now on somebody else."""
        self.held: list[tuple[Observation, View]] = []
        self._looked_s, self._checks, self._label = first.sight.time_s, 0, first.label

    @property
    def sight(self) -> Sight:
        """Where to say that the person is."""
        return self.confirmed if self.last.time_s - self.confirmed.time_s <= tunables.LOOK_AWAY_S else self.last

    def add(self, observation: Observation) -> None:
        leapt = not observation.sight.box.overlap(self.latest.sight.box)
        self.in_doubt |= observation.regained or leapt or observation.label != self._label
        if observation.whole and not self.in_doubt:
            self.confirmed, self.still = observation.sight, largest(self.still, Still.of(observation))
            if observation.label is not None:
                self._verify(observation)
        self.latest, self.best = observation, max(observation, self.best or observation, key=lambda one: one.promise)
        self.last = observation.sight
        self.picture_check.add(observation)

    def take_back(self) -> None:
        """Disown all that came after the last sure sight."""
        self.last = self.confirmed = self.verified
        self.still = self._verified_still
        self.picture_check.discard_frames()

    def waited_s(self, now_s: float) -> float:
        return now_s - self._looked_s

    def needs_check(self, name: int | None) -> bool:
        """`name` is the resident that the track has been taken for. Each check that finds no jump delays the next."""
        unvouched = name is not None and self.latest.label != name
        pause_s = tunables.CHECK_S if self.in_doubt else tunables.UNVOUCHED_CHECK_S if unvouched else math.inf
        return self.waited_s(self.last.time_s) >= pause_s * (1 + self._checks * (not self.held))

    def looked(self, checking: bool) -> None:
        self._looked_s, self._checks = self.last.time_s, self._checks + checking
        self._label, self.best = self.latest.label, None

    def accept(self, observation: Observation) -> None:
        """The held views have gone into the visit. Only one that speaks for the same person ends a doubt."""
        borne_out, self.held, self.suspicion = self.suspicion >= 0, [], 0.0
        if borne_out:
            self._verify(observation)
            self.in_doubt &= observation is not self.latest
            if observation is self.latest and observation.whole:
                self.confirmed = observation.sight

    def _verify(self, observation: Observation) -> None:
        self.verified, self._verified_still = observation.sight, self.still
