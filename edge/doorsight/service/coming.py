"""Bridges to the camera-aware pipeline until that is in place."""

from typing import Any

import msgspec

from doorsight import doorway
from doorsight.events import Event, Presence
from doorsight.settings import Settings


class Doorway:
    def __init__(self, gallery: Any, settings: Settings, on_visit_end: Any) -> None:
        self._one = doorway.Doorway(
            gallery,
            msgspec.structs.replace(settings, frames=settings.frames or settings.snapshot or settings.live_view),
            on_visit_end,
        )
        self.dropped, self.swap = self._one.dropped, self._one.swap
        self.seen: list[tuple[str, tuple[int, int, int, int]]] = []
        self.idle = None
        self.present: list[Presence] = []

    def process(self, picture: Any, time_s: float, camera: int, taken_at: float | None) -> list[Event]:
        events = [] if camera else self._one.process(picture.bgr(), time_s)
        self.seen = [(event.visit, event.box) for event in events if event.event_type == "frame"]
        return events

    def flush(self, camera: int | None = None) -> list[Event]:
        return [] if camera else self._one.flush()
