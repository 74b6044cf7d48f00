"""How a door is doing: for the log, and for Home Assistant's diagnostics."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from doorsight.events import DROP_REASONS

log = logging.getLogger(__name__)

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
FIRST_REPORT_S, REPORT_PERIOD_S = 2, 30


class Health(msgspec.Struct, frozen=True):
    fps: float
    cpu_percent: float
    """The whole process's, of one core. This and its neighbours cover the time since the last report."""
    frame_age_s: float | None
    """The longest that a live frame took from its arrival to the end of its processing."""
    temperature_c: float | None
    uptime_s: int
    faces_dropped: dict[str, int]
    events_waiting: int
    events_dropped: int
    packets_damaged: int
    warning: str | None
    """What is wrong with a camera, and the remedy."""


class HealthMeter:
    def __init__(self, faces_dropped: Mapping[str, int]) -> None:
        self._faces_dropped, self._started_s = faces_dropped, time.monotonic()
        self._age_s: float | None = None
        self._logged_drops = ""
        self._begin(FIRST_REPORT_S)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_s

    def count_frame(self, age_s: float | None) -> None:
        self._frames += 1
        if age_s is not None:
            self._age_s = round(max(age_s, self._age_s or 0), 3)

    def report(self, warning: str | None, packets_damaged: int, events_waiting: int, events_dropped: int) -> Health:
        now_s = time.monotonic()
        span_s = max(now_s - self._since_s, 1e-3)
        health = Health(
            fps=round(self._frames / span_s, 1),
            cpu_percent=round(100 * (time.process_time() - self._cpu_s) / span_s, 1),
            frame_age_s=self._age_s,
            temperature_c=_temperature_c(),
            uptime_s=round(now_s - self._started_s),
            faces_dropped=dict.fromkeys(DROP_REASONS, 0) | dict(self._faces_dropped),
            events_waiting=events_waiting,
            events_dropped=events_dropped,
            packets_damaged=packets_damaged,
            warning=warning,
        )
        self._begin(REPORT_PERIOD_S)
        self._log(health)
        return health

    def _log(self, health: Health) -> None:
        log.debug("health: %s", msgspec.json.encode(health).decode())
        # Only on a change, since an idle door should write nothing to the SD card.
        drops = ", ".join(f"{reason} {count}" for reason, count in health.faces_dropped.items() if count)
        if drops != self._logged_drops:
            self._logged_drops = drops
            log.info("faces dropped so far: %s", drops)

    def _begin(self, period_s: float) -> None:
        self._since_s, self._cpu_s, self._frames = time.monotonic(), time.process_time(), 0
        self._due_s = self._since_s + period_s
        self._age_s = None


def numbered(faults: Sequence[str]) -> list[str]:
    """`faults` has an entry for each of a door's cameras, which is empty if that one works."""
    return [f"camera {index}: " * (len(faults) > 1) + fault for index, fault in enumerate(faults) if fault]


def _temperature_c() -> float | None:
    try:
        return round(int(THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None
