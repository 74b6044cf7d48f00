"""One last-seen for each person across all doors. They meet on the broker, so they may be on different machines."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from doorsight.events import Event
from doorsight.publish.mqtt.discovery import describe_person
from doorsight.publish.mqtt.retained import Retained
from doorsight.publish.mqtt.topics import STRANGER, Topics
from doorsight.settings import Settings

CLOCK_SKEW = timedelta(minutes=1)


class LastSeen(msgspec.Struct, frozen=True):
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    door: str
    visit: str

    def outranks(self, other: "LastSeen") -> bool:
        """The later wins, unless a wrong clock dated it in the future, where it would win for ever."""
        return other.time < self.time < datetime.now(UTC) + CLOCK_SKEW


class HouseState:
    """It says nothing until there is a second door, since it would only repeat the first."""

    def __init__(self, settings: Settings, topics: Topics, retained: Retained, several_doors: bool) -> None:
        self._settings, self._topics, self._retained, self._active = settings, topics, retained, several_doors
        self._names: Mapping[str, str] = {}
        self._latest: dict[str, LastSeen] = {}
        self._to_clear: set[str] = set()

    def activate(self) -> None:
        if not self._active:
            self._active = True
            self._update()

    def set_names(self, names: Mapping[str, str]) -> None:
        self._names = names
        self._update()

    def remove(self, who: str) -> None:
        self._latest.pop(who, None)
        self._to_clear |= {self._topics.house_last_seen(who)}
        self.undiscover(who)

    def undiscover(self, who: str) -> None:
        self._to_clear |= {self._topics.house_discovery(who)}
        self._update()

    def note(self, event: Event) -> None:
        who, seen = event.person or STRANGER, LastSeen(datetime.fromisoformat(event.time), event.door, event.visit)
        if not (who in self._latest and self._latest[who].outranks(seen)):
            self._latest[who] = seen
            self._update()

    def hear(self, who: str, payload: bytes) -> None:
        with suppress(msgspec.DecodeError):
            heard, topic = msgspec.json.decode(payload, type=LastSeen), self._topics.house_last_seen(who)
            if who not in self._names:
                if heard.door == self._settings.door:  # another door may have another gallery
                    self.remove(who)
                return
            if not (who in self._latest and self._latest[who].outranks(heard)):
                self._latest[who] = heard
            if self._active:
                self._retained.values[topic] = msgspec.json.encode(heard)
                self._retained.set(topic, msgspec.json.encode(self._latest[who]))

    def _update(self) -> None:
        if not self._active:
            return
        while self._to_clear:
            self._retained.set(self._to_clear.pop(), b"")
        for who, name in self._names.items() if self._settings.discovery else ():
            described = describe_person(self._topics, who, name)
            self._retained.set(self._topics.house_discovery(who), msgspec.json.encode(described))
        for who, seen in self._latest.items():
            self._retained.set(self._topics.house_last_seen(who), msgspec.json.encode(seen))
