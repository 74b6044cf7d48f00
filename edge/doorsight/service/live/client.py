"""Asks the daemons on this machine, or on another through `doorsight device live`."""

import os
import socket
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import IO

import msgspec

from doorsight.errors import DoorsightError
from doorsight.service.live import protocol
from doorsight.service.live.protocol import SOCKET_NAME, STATUS_NAME, DoorStatus, LiveFrame, Reply, Request

TIMEOUT_S, REMOTE_TIMEOUT_S = 10, 30
GREETING = b"doorsight-live 1\n"
"""A relay's first words. Whatever a login script prints comes before them."""


class LiveView(ABC):
    """Any thread may use one."""

    def doors(self) -> list[DoorStatus]:
        """Those of every daemon that has a runtime folder, or `live_view` on."""
        return self._checked(Request()).doors

    def frame(
        self, door: str, camera: int = 0, width: int | None = None, after_s: float | None = None
    ) -> LiveFrame | None:
        """The latest, at most `width` wide, unless its `time_s` is `after_s`. None if 2 s bring none."""
        return self._checked(Request(door=door, camera=camera, width=width, after_s=after_s)).frame

    def frames(self, door: str, camera: int = 0, width: int | None = None) -> Iterator[LiveFrame | None]:
        """Without end, and each only once."""
        after_s = None
        while True:
            yield (frame := self.frame(door, camera, width, after_s))
            after_s = frame.time_s if frame else after_s

    @abstractmethod
    def ask(self, request: Request) -> Reply: ...

    def _checked(self, request: Request) -> Reply:
        if (reply := self.ask(request)).error:
            raise DoorsightError(reply.error)
        return reply


class LocalView(LiveView):
    def __init__(self, runtime: Path | None = None) -> None:
        """`runtime` holds a socket, or a folder for each. By default: the services' and this user's."""
        self._runtime = runtime

    def ask(self, request: Request) -> Reply:
        doors: list[DoorStatus] = []
        try:
            for path in self._find(SOCKET_NAME):
                with suppress(FileNotFoundError, ConnectionRefusedError):  # that daemon has stopped
                    served = _exchange(path, Request()).doors
                    if any(status.door == request.door for status in served):
                        return _exchange(path, request)
                    doors += served
            for path in self._find(STATUS_NAME):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime < 2 * protocol.STATUS_PERIOD_S:
                        listed = msgspec.json.decode(path.read_bytes(), type=list[DoorStatus])
                        doors += [status for status in listed if not status.live_view]
        except (OSError, EOFError, msgspec.DecodeError) as error:
            cause = "belongs to another user; use sudo" if isinstance(error, PermissionError) else None
            return Reply(error=f"the live view {cause or 'does not answer; see the log of doorsightd'}")
        if request.door:
            return Reply(error=f"no running daemon shows the door {request.door}; set live_view = true, and restart it")
        return Reply(doors=doors)

    def _find(self, name: str) -> list[Path]:
        roots = [self._runtime or Path(os.environ.get("RUNTIME_DIRECTORY") or protocol.SERVICES)]
        if not hasattr(socket, "AF_UNIX"):
            return []
        if not self._runtime and (own := protocol.user_runtime()).exists() and protocol.is_private(own):
            roots.append(own)
        return [path for root in roots for above in ("", "*/") for path in sorted(root.glob(above + name))]


class RemoteView(LiveView):
    def __init__(self, command: Sequence[str]) -> None:
        """`command` runs `doorsight device live RUNTIME` elsewhere. It starts when needed, and again after a fault."""
        self._command, self._lock = command, threading.Lock()
        self._relay: subprocess.Popen[bytes] | None = None

    def ask(self, request: Request) -> Reply:
        with self._lock:
            fresh = not self._relay or self._relay.poll() is not None
            relay = self._start() if fresh or not self._relay else self._relay
            assert relay.stdin and relay.stdout
            timer = threading.Timer(REMOTE_TIMEOUT_S, relay.kill)
            timer.start()
            try:
                if fresh and not any(line.endswith(GREETING) for line in relay.stdout):
                    raise EOFError
                protocol.send(relay.stdin, request)
                return protocol.receive_reply(relay.stdout)
            except (OSError, EOFError, msgspec.DecodeError):
                self._errors.seek(0)
                *_, cause = ["no answer", *self._errors.read().decode(errors="replace").strip().splitlines()]
                self.close()
                return Reply(error=f"cannot reach the live view ({cause}); check ssh, and Doorsight's version there")
            finally:
                timer.cancel()

    def close(self) -> None:
        if relay := self._relay:
            self._relay = None
            with suppress(OSError), self._errors, relay:
                relay.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the relay)
        self._relay = subprocess.Popen(self._command, stdin=PIPE, stdout=PIPE, stderr=self._errors)
        return self._relay


def relay(runtime: Path, requests: IO[bytes], replies: IO[bytes]) -> None:
    """The far end of a `RemoteView`."""
    view = LocalView(runtime)
    replies.write(GREETING)
    replies.flush()
    with suppress(EOFError, msgspec.DecodeError):
        while True:
            protocol.send(replies, view.ask(protocol.receive_request(requests)))


def _exchange(path: Path, request: Request) -> Reply:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_S)
        connection.connect(str(path))
        with connection.makefile("rwb") as stream:
            protocol.send(stream, request)  # type: ignore[arg-type]
            return protocol.receive_reply(stream)  # type: ignore[arg-type]
