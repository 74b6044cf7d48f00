"""What passes over the live view's socket: MessagePack, each message after its length. And where that socket is."""

import os
import tempfile
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from doorsight.errors import DoorsightError
from doorsight.events import Presence
from doorsight.service.health import Health

if TYPE_CHECKING:
    from doorsight.base.arrays import Image

SOCKET_NAME, STATUS_NAME = "live.sock", "doors.json"
STATUS_PERIOD_S = 30
"""The status file is written at least this often, so an older one is a dead daemon's."""
SERVICES = Path("/run/doorsight")
LONGEST_REQUEST, LONGEST_REPLY = 1000, 64_000_000


class CameraStatus(msgspec.Struct, frozen=True, kw_only=True):
    online: bool
    fault: str
    """Empty, or one sentence with the cause and the remedy."""
    size: tuple[int, int] | None
    """The width and height of the latest picture, upright."""
    region: tuple[float, float, float, float]
    rotation: int


class DoorStatus(msgspec.Struct, frozen=True, kw_only=True):
    door: str
    online: bool
    live_view: bool
    """Whether frames may be asked for. Without it, `present` stays empty."""
    gallery: str
    checksum: str | None
    """Of the gallery in use, as `stored_checksum` gives it."""
    refused: str | None
    error: str | None
    """The checksum of a replacement that was not taken, and why."""
    cameras: list[CameraStatus]
    present: list[Presence]
    health: Health | None


class LiveFrame(msgspec.Struct, frozen=True, kw_only=True):
    jpeg: bytes
    """The whole picture, upright, before `region`."""
    time_s: float
    size: tuple[int, int]
    """The source's width and height, in which `faces` are given. The JPEG may be smaller."""
    faces: list[tuple[int, int, int, int]]

    def image(self) -> "Image":
        import cv2
        import numpy as np

        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise DoorsightError("the live view sent a damaged picture; try again")
        return image


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """With no door, it asks for the status of all."""

    door: str | None = None
    camera: int = 0
    width: int | None = None
    after_s: float | None = None


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    doors: list[DoorStatus] = []
    frame: LiveFrame | None = None
    error: str | None = None


def send(stream: IO[bytes], message: Request | Reply) -> None:
    data = msgspec.msgpack.encode(message)
    stream.write(len(data).to_bytes(4) + data)
    stream.flush()


def receive_request(stream: IO[bytes]) -> Request:
    return msgspec.msgpack.decode(_receive(stream, LONGEST_REQUEST), type=Request)


def receive_reply(stream: IO[bytes]) -> Reply:
    return msgspec.msgpack.decode(_receive(stream, LONGEST_REPLY), type=Reply)


def _receive(stream: IO[bytes], longest: int) -> bytes:
    length = int.from_bytes(stream.read(4))
    if not 0 < length <= longest or len(data := stream.read(length)) < length:
        raise EOFError
    return data


def user_runtime() -> Path:
    """Holds a folder for each daemon that this user started by hand, as `SERVICES` does for each service."""
    if folder := os.environ.get("XDG_RUNTIME_DIR"):
        return Path(folder, "doorsight")
    return Path(tempfile.gettempdir(), f"doorsight-{os.getuid()}")


def is_private(folder: Path) -> bool:
    status = folder.lstat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o077
