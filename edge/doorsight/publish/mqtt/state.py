"""A door's retained topics. The daemon stores nothing, so it learns from the broker what an earlier run left there."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import msgspec

from doorsight.events import Event, Presence
from doorsight.gallery.person import Person
from doorsight.publish.mqtt.discovery import describe_door, people_in
from doorsight.publish.mqtt.house import HouseState
from doorsight.publish.mqtt.retained import OFFLINE, ONLINE, Retained
from doorsight.publish.mqtt.topics import STRANGER, Topics
from doorsight.settings import Settings


class _Component(msgspec.Struct):
    platform: str


class Device(msgspec.Struct):
    components: dict[str, _Component]


class DoorState:
    def __init__(self, settings: Settings, topics: Topics, people: Sequence[Person], several_doors: bool) -> None:
        self._settings, self._topics = settings, topics
        self.retained = Retained()
        self._house = HouseState(settings, topics, self.retained, several_doors)
        self._names: dict[str, str] = {}
        self._retired: dict[str, _Component] = {}
        self._heard: set[str] = set()
        self.set_people(people)
        self.retained.set(topics.status, OFFLINE)

    def subscriptions(self) -> list[str]:
        topics = self._topics
        people = [topics.last_visitor, topics.last_seen("+"), topics.house_last_seen("+")]
        # Its own status by name too, for a broker that refuses the wider filter.
        return [*people, topics.status, topics.any_status, topics.discovery, topics.birth]

    def unreadable(self) -> list[str]:
        """Topics that it wrote and never heard back. What they hold of a removed person, it cannot find."""
        written = {self._topics.status: f"{self._topics.root}/#", self._topics.discovery: self._topics.discovery}
        return [name for topic, name in written.items() if topic in self.retained.values and topic not in self._heard]

    def set_people(self, people: Sequence[Person]) -> None:
        before, self._names = self._names, {STRANGER: "Stranger"} | {person.id: person.name for person in people}
        for who in before.keys() - self._names.keys():
            self._remove(who)
        self._house.set_names(self._names)
        self._tidy_last_visitor()
        self._device = describe_door(self._settings, self._topics, self._names)
        if self._settings.discovery:
            self._retire(self.retained.values.get(self._topics.discovery, b""))
            self.retained.set(self._topics.discovery, msgspec.json.encode(self._device))

    def set_present(self, visitors: Sequence[Presence]) -> None:
        state = {
            "count": len(visitors),
            "strangers": sum(visitor.verdict == "stranger" for visitor in visitors),
            "visitors": visitors,
            "time": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        }
        self.retained.set(self._topics.present, msgspec.json.encode(state))

    def note(self, event: Event) -> None:
        if event.event_type in ("recognized", "stranger", "unsure"):
            self.retained.set(self._topics.last_visitor, event.to_json())
        if event.event_type in ("recognized", "stranger"):
            self.retained.set(self._topics.last_seen(event.person or STRANGER), event.time.encode())
            self._house.note(event)

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        topics, who = self._topics, topic.rpartition("/")[2]
        if topic in (topics.status, topics.discovery):
            self._heard.add(topic)
        if not payload:
            return
        if topic == topics.birth:
            if payload == ONLINE and not retained and self._settings.discovery:
                self.retained.resend()
        elif who == "status":
            if topic != topics.status:
                self._house.activate()
        elif topic == topics.house_last_seen(who):
            self._house.hear(who, payload)
        elif retained:
            self._recover(topic, payload, who)

    def take_unsent(self, but: str | None = None) -> list[tuple[str, bytes]]:
        messages, components = [], self._device["components"]
        if retired := {key: part for key, part in self._retired.items() if key not in components}:
            # Home Assistant removes an entity only on seeing it reduced to its platform.
            farewell = self._device | {"components": components | retired}
            messages.append((self._topics.discovery, msgspec.json.encode(farewell)))
            self.retained.unsent[self._topics.discovery] = None
        self._retired = {}
        return messages + self.retained.take_unsent(but)

    def _recover(self, topic: str, payload: bytes, who: str) -> None:
        """Keep what an earlier run said, unless it is about people who are no longer in the gallery."""
        if topic == self._topics.discovery:
            self._retire(payload)
        elif topic == self._topics.last_visitor:
            self.retained.values.setdefault(topic, payload)
            self._tidy_last_visitor()
        elif who in self._names:
            self.retained.values.setdefault(topic, payload)
        else:
            self._remove(who)

    def _retire(self, described: bytes) -> None:
        with suppress(msgspec.DecodeError):
            components = msgspec.json.decode(described, type=Device).components
            for who in people_in(components) - self._names.keys():
                self._remove(who)
            if self._settings.discovery:
                self._retired |= components
                return
            self.retained.set(self._topics.discovery, b"")
            for who in people_in(components):
                self._house.undiscover(who)

    def _remove(self, who: str) -> None:
        self.retained.set(self._topics.last_seen(who), b"")
        self._house.remove(who)

    def _tidy_last_visitor(self) -> None:
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(self.retained.values.get(self._topics.last_visitor, b""), type=Event)
            if {event.person, *(other.person for other in event.company or ())} - {*self._names, None}:
                self.retained.set(self._topics.last_visitor, b"")
