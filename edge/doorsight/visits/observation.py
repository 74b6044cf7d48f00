"""What the state machine is told of one face in one frame."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from doorsight.base.arrays import Image
from doorsight.events import Reason
from doorsight.recognition.views import View
from doorsight.vision.faces import Box


@dataclass(frozen=True)
class Sight:
    """When and where a face was."""

    time_s: float
    box: Box
    camera: int = 0
    taken_at: float = 0
    """Unix time."""


@dataclass(frozen=True)
class Liveness:
    evidence: float = 0
    """For a living face, and against a picture of one."""
    vouches: bool = False
    """Whether this is a sign of life, and more than a lack of signs of a picture."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What is costly to measure comes as a function, so that it is paid for only if a decision needs it."""

    track: Hashable
    sight: Sight
    promise: float
    """The quality to expect of `view`."""
    view: Callable[[bool], View]
    """Of the face or, given True, of its mirror image."""
    liveness: Callable[[], Liveness] = Liveness
    shortcoming: Callable[[], Reason] = lambda: "ambiguous"
    label: int | None = None
    """The resident that the RBF's time window names, or None if the gate discards its label."""
    yaw: float = 0
    moved: bool = True
    """False while the face may be part of the scene."""
    regained: bool = False
    """Whether the tracker lost this face since the last observation."""
    whole: bool = True
    """False for a scrap of a head, whose box says little of where the face is."""
    snapshot: Image | None = None
    """The head and shoulders, if they are wanted. They are only passed on, and decide nothing."""


class Still(NamedTuple):
    face_size: float
    image: Image | None

    @classmethod
    def of(cls, observation: Observation) -> "Still":
        return cls(observation.sight.box.size, observation.snapshot)


def largest(*stills: Still) -> Still:
    return max(stills, key=lambda still: still.face_size)
