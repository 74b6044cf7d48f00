"""Puts what has been decided about a visit into events."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import UNSET

from doorsight.events import Event, EventType, Presence, Verdict
from doorsight.gallery.person import Person
from doorsight.recognition.window import Label
from doorsight.visits.observation import Sight
from doorsight.visits.visit import Visit


class Announcer:
    def __init__(self, door: str, people: Sequence[Person]) -> None:
        self._door, self._people = door, people

    def verdict(self, visit: Visit, verdict: Verdict, now_s: float) -> Event:
        live, reason = visit.live if verdict == "recognized" else UNSET, visit.reason if verdict == "unsure" else None
        return self._about(verdict, visit, visit.earned or visit.sight, now_s, live=live, reason=reason)

    def waiting(self, visit: Visit, now_s: float) -> Event:
        return self._about("waiting", visit, visit.last, now_s, verdict=visit.verdict, duration_s=_duration_s(visit))

    def left(self, visit: Visit, now_s: float) -> Event:
        details = {"verdict": visit.verdict, "duration_s": _duration_s(visit), "approached": visit.approached}
        return self._about("left", visit, visit.last, now_s, **details)

    def frame(self, visit: Visit, sight: Sight, label: Label, stable: Label | None) -> Event:
        resident = stable.index if stable and stable.index < len(self._people) and not visit.picture else None
        return self._event(
            "frame", visit, sight, sight.time_s, resident, label.confidence, discarded=not label.accepted
        )

    def presence(self, visit: Visit) -> Presence:
        name, person = self._name_and_id(visit.named)
        return Presence(visit=visit.id, verdict=visit.verdict, name=name, person=person)

    def _about(self, event_type: EventType, visit: Visit, sight: Sight, now_s: float, **details: Any) -> Event:
        details["company"] = tuple(map(self.presence, visit.companions()))
        if visit.returning and visit.verdict == "stranger":
            details["stranger_id"], details["stranger_visits"] = visit.returning
        return self._event(event_type, visit, sight, now_s, visit.named, visit.confidence, **details)

    def _event(
        self,
        event_type: EventType,
        visit: Visit,
        sight: Sight,
        now_s: float,
        resident: int | None,
        confidence: float | None,
        **details: Any,
    ) -> Event:
        name, person = self._name_and_id(resident)
        return Event(
            event_type=event_type,
            visit=visit.id,
            door=self._door,
            name=name,
            person=person,
            confidence=None if confidence is None else round(confidence, 4),
            time=local_time(sight),
            offset_s=round(now_s, 3),
            seen_s=round(sight.time_s, 3),
            box=sight.box.rounded(),
            camera=sight.camera,
            **details,
        )

    def _name_and_id(self, resident: int | None) -> tuple[str | None, str | None]:
        return (None, None) if resident is None else (self._people[resident].name, self._people[resident].id)


def local_time(sight: Sight) -> str:
    return datetime.fromtimestamp(sight.taken_at).astimezone().isoformat(timespec="milliseconds")


def _duration_s(visit: Visit) -> float:
    return round(visit.last.time_s - visit.first_s, 3)
