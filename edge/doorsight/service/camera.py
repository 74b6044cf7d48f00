"""One of a door's cameras, as the daemon knows it."""

import logging
import time
from pathlib import Path

from doorsight.capture.frames import Source
from doorsight.capture.framing import Region
from doorsight.publish.annotation import AnnotatedVideo
from doorsight.service.live.protocol import CameraStatus
from doorsight.settings import Settings

log = logging.getLogger(__name__)

OFFLINE_AFTER_S = 3


class Camera:
    def __init__(self, settings: Settings, index: int, label: str) -> None:
        """`label` tells it from the process's other cameras, and is empty if there are none."""
        self.settings, self.index, self.label = settings, index, label
        self.source: Source | None = None
        self.failure = ""
        """Why there is no source."""
        self.online = self.ended = False
        self.pictured_s = time.monotonic()
        self.region = Region(settings.region, (0, 0))
        self.video = AnnotatedVideo(Path(settings.annotate), settings.fps, index) if settings.annotate else None

    @property
    def fault(self) -> str:
        if fault := self.failure or (self.source and self.source.fault):
            return fault
        return "" if self.online or self.ended else "the camera gives no picture; check its power and its cable"

    @property
    def is_overdue(self) -> bool:
        return self.online and time.monotonic() - self.pictured_s > OFFLINE_AFTER_S

    def resize(self, shape: tuple[int, int, int]) -> None:
        self.region = Region(self.settings.region, shape)
        if self.source and self.source.live:
            log.info("the camera gives pictures of %dx%d", *shape[1::-1])

    def status(self) -> CameraStatus:
        height, width = self.region.shape[:2]
        return CameraStatus(
            online=self.online,
            fault=self.fault,
            size=(width, height) if width else None,
            region=self.settings.region,
            rotation=self.settings.rotation,
        )
