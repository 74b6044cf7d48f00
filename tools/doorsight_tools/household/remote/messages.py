"""What `doorsight device` answers: lines of JSON, marked so that a login script's chatter does no harm."""

import sys
from typing import Literal

import msgspec

from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.household.forgetting.visits import Traces

MARK = b"doorsight/1 "

EngineChoice = tuple[EngineName, FrameFeatures]


class DoorAnswer(msgspec.Struct, frozen=True):
    door: str
    outcome: Literal["took", "refused", "silent"]
    error: str | None = None


class SentVisit(msgspec.Struct, frozen=True):
    name: str
    data: bytes


class Found(msgspec.Struct, frozen=True):
    people: dict[str, str]
    """The id of each, by name."""
    engine: EngineChoice | None
    """None where there is no gallery."""
    traces: Traces


def send(message: object) -> None:
    sys.stdout.buffer.write(MARK + msgspec.json.encode(message) + b"\n")
