"""The daemon's end. It answers on threads of its own, so no client can hold up a door."""

import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from doorsight.base.files import write_atomically
from doorsight.base.images import jpeg
from doorsight.base.picture import Picture
from doorsight.errors import DoorsightError
from doorsight.service.live import protocol
from doorsight.service.live.protocol import DoorStatus, LiveFrame, Reply, Request

JPEG_QUALITY = 92
FRAME_WAIT_S, CLIENT_TIMEOUT_S, POLL_S = 2, 10, 0.02
MOST_CLIENTS = 8


@dataclass(frozen=True)
class Shown:
    """A camera's latest picture."""

    picture: Picture
    time_s: float
    faces: list[tuple[int, int, int, int]]


class LiveServer:
    def __init__(self, status: Callable[[], list[DoorStatus]], shown: Mapping[str, list[Shown | None]]) -> None:
        """The doors keep `shown` up to date, with an entry for each of their cameras."""
        self._status, self._shown = status, shown
        self._places = threading.Semaphore(MOST_CLIENTS)
        self._path = _socket_folder(next(iter(shown))) / protocol.SOCKET_NAME
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.connect(str(self._path))
            raise DoorsightError(f"another doorsightd serves {self._path}; stop it, or turn live_view off here")
        try:
            if self._path.is_socket():
                self._path.unlink()
            self._server = socketserver.ThreadingUnixStreamServer(str(self._path), self._serve, bind_and_activate=False)
            self._server.server_bind()
            self._path.chmod(0o600)  # before it listens
            self._server.server_activate()
        except OSError as error:
            remedy = "set RUNTIME_DIRECTORY to a folder with a short path, or turn live_view off"
            raise DoorsightError(
                f"cannot make the socket {self._path} ({error.strerror or error}); {remedy}"
            ) from error
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, args=(None,), name="live", daemon=True).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _serve(self, connection: Any, *_: object) -> Any:
        if not self._places.acquire(timeout=CLIENT_TIMEOUT_S):
            return
        try:
            connection.settimeout(CLIENT_TIMEOUT_S)
            with suppress(OSError, EOFError, msgspec.DecodeError), connection.makefile("rwb") as stream:
                protocol.send(stream, self._answer(protocol.receive_request(stream)))
        finally:
            self._places.release()

    def _answer(self, request: Request) -> Reply:
        if request.door is None:
            return Reply(doors=self._status())
        cameras = self._shown.get(request.door, [])
        if not 0 <= request.camera < len(cameras):
            return Reply(error=f"the door {request.door} has no camera {request.camera}; they are counted from 0")
        deadline_s = time.monotonic() + FRAME_WAIT_S
        while not (shown := cameras[request.camera]) or shown.time_s == request.after_s:
            if time.monotonic() > deadline_s:
                return Reply()
            time.sleep(POLL_S)
        return Reply(frame=_encoded(shown, request.width))


class StatusFile:
    """How the doors are, with no picture or name, in the runtime folder if there is one."""

    def __init__(self) -> None:
        folder = os.environ.get("RUNTIME_DIRECTORY")
        self._path = Path(folder, protocol.STATUS_NAME) if folder else None
        self._written, self._due_s = b"", 0.0

    def update(self, status: Callable[[], list[DoorStatus]]) -> None:
        if self._path:
            data = msgspec.json.encode([msgspec.structs.replace(door, present=[]) for door in status()])
            if data != self._written or time.monotonic() > self._due_s:
                self._written, self._due_s = data, time.monotonic() + protocol.STATUS_PERIOD_S
                with suppress(OSError):  # the gallery's report has warned of it
                    write_atomically(self._path, data)

    def close(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()


def _encoded(shown: Shown, most_width: int | None) -> LiveFrame:
    height, width, _ = shown.picture.shape
    if most_width and 0 < most_width < width:
        image = shown.picture.resized((most_width, max(1, round(height * most_width / width))))
    else:
        image = shown.picture.bgr()
    return LiveFrame(jpeg=jpeg(image, JPEG_QUALITY), time_s=shown.time_s, size=(width, height), faces=shown.faces)


def _socket_folder(door: str) -> Path:
    if folder := os.environ.get("RUNTIME_DIRECTORY"):
        return Path(folder)
    root = protocol.user_runtime()
    root.mkdir(0o700, exist_ok=True)
    if not protocol.is_private(root):
        raise DoorsightError(f"{root} is open to other users; remove it, or set RUNTIME_DIRECTORY to a private folder")
    (root / door).mkdir(0o700, exist_ok=True)
    return root / door
