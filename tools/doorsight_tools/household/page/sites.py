"""The machines that doors are on: this one, and each `--host`."""

import contextlib
import logging
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.service.live.client import LiveView, LocalView, RemoteView
from doorsight.service.live.protocol import DoorStatus
from doorsight_tools.household.home import Home
from doorsight_tools.household.remote.host import Host, UnreachableError
from doorsight_tools.household.remote.pulling import Caps, pull

log = logging.getLogger(__name__)

STATUS_PERIOD_S, RETRY_S = 1.5, 10
IDLE_S = 30
"""With no page open for this long, the Pi is left in peace."""


class Site(ABC):
    name: str
    view: LiveView
    fault = ""

    @abstractmethod
    def doors(self) -> list[DoorStatus] | None:
        """None until it has answered."""


class LocalSite(Site):
    def __init__(self, runtime: Path | None) -> None:
        self.name, self.view = "", LocalView(runtime)

    def doors(self) -> list[DoorStatus]:
        try:
            doors, self.fault = self.view.doors(), ""
        except DoorsightError as error:
            doors, self.fault = [], str(error)
        return doors


class RemoteSite(Site):
    """Asks from threads of its own, so that a Pi that is away holds up no request."""

    view: RemoteView

    def __init__(self, host: Host, home: Home, caps: Caps) -> None:
        self.name, self.view = host.name, RemoteView(host.command("live", host.remote_runtime))
        self.unreachable = False
        self._gallery_fault = self._pull_fault = ""
        self._host, self._home, self._caps = host, home, caps
        self._doors: list[DoorStatus] | None = None
        self._wanted_s, self._closed = -float("inf"), threading.Event()

    @property
    def problem(self) -> str:
        """A door with no gallery records no visits either, and the first is the cause."""
        return self._gallery_fault or self._pull_fault

    def start(self, first_gallery: bool) -> None:
        for work in (self._keep_pulling, self._keep_asking, lambda: self._see_to_the_gallery(first_gallery)):
            threading.Thread(target=work, name=self.name, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.view.close()

    def doors(self) -> list[DoorStatus] | None:
        self._wanted_s = time.monotonic()
        return self._doors

    def _keep_asking(self) -> None:
        while not self._closed.wait(RETRY_S / 2 if self.fault else STATUS_PERIOD_S):
            if time.monotonic() - self._wanted_s > IDLE_S:
                self._doors, self.fault = None, ""
                self.view.close()
                continue
            try:
                self._doors, self.fault = self.view.doors(), ""
            except (DoorsightError, OSError) as error:
                self._doors, self.fault = [], str(error)

    def _see_to_the_gallery(self, send: bool) -> None:
        """Until the Pi has one."""
        while not self._closed.is_set():
            try:
                if not self._host.has_gallery():
                    remedy = "it is about to get one" if send else "choose Rebuild, or check --remote-gallery"
                    self._gallery_fault = f"there is no gallery on {self.name}, so its door cannot start; {remedy}"
                    if not send:
                        self._closed.wait(RETRY_S)
                        continue
                    while not self._home.checksum():  # it is being built
                        if self._closed.wait(STATUS_PERIOD_S):
                            return
                    self._home.deliver(self._host, first=True)
                self._gallery_fault = ""
                return
            except (DoorsightError, OSError) as error:
                self._gallery_fault = str(error)
            self._closed.wait(RETRY_S)

    def _keep_pulling(self) -> None:
        while not self._closed.is_set():
            try:
                self._pull()
                with contextlib.closing(self._host.changes()) as changes:
                    for changed in changes:
                        if self._closed.is_set():
                            return
                        if changed:
                            self._pull()
            except (DoorsightError, OSError) as error:
                if (unreachable := isinstance(error, UnreachableError)) and not self.unreachable:
                    log.warning("warning: %s", legible(str(error)))
                self._pull_fault, self.unreachable = str(error), unreachable
            self._closed.wait(RETRY_S)

    def _pull(self) -> None:
        assert self._home.visits
        pull(self._host, self._home.visits, self._caps)
        self._pull_fault, self.unreachable = "", False
