"""Plays a measured walk to the daemon's own state machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from doorsight.recognition.background import Background
from doorsight.recognition.views import View
from doorsight.vision.faces import Box
from doorsight.vision.tracking.tracker import LOST_AFTER_S
from doorsight.visits.machine import VisitMachine
from doorsight.visits.observation import Observation, Sight
from doorsight.visits.visit import Visit
from doorsight_tools.models.background.survey import MeasuredWalk


@dataclass(frozen=True, eq=False)
class Walk:
    observations: Sequence[Observation]
    views: Sequence[View]

    @classmethod
    def of(cls, walk: MeasuredWalk, background: Background) -> "Walk":
        views = [background.view(*view) for view in zip(walk.features, walk.cues, strict=True)]
        observations = [
            Observation(
                "walk", Sight(time_s, Box(0, 0, 1, 1)), background.promise(cues), partial(_given, view), yaw=yaw
            )
            for time_s, cues, view, yaw in zip(walk.times_s.tolist(), walk.cues, views, walk.yaws.tolist(), strict=True)
        ]
        return cls(observations, views)


def play(walk: Walk, machine: VisitMachine) -> Iterator[tuple[Visit, bool]]:
    """The open visits after each observation, and after the face has gone, and whether each has settled."""
    for observation in walk.observations:
        machine.step(observation.sight.time_s, [observation])
        yield from ((visit, visit.has_settled(observation.sight.time_s)) for visit in machine.visits)
    machine.step(walk.observations[-1].sight.time_s + LOST_AFTER_S, ended=["walk"])
    yield from ((visit, True) for visit in machine.visits)


def _given(view: View, _mirrored: bool) -> View:
    return view
