"""What the broker should be holding for this door, and which of it has yet to be sent."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from doorsight.events import Event
from doorsight.gallery.file import Person
from doorsight.publish.mqtt.discovery import describe_door
from doorsight.publish.mqtt.topics import Topics
from doorsight.settings import Settings

ONLINE, OFFLINE = b"online", b"offline"


class _Component(msgspec.Struct):
    platform: str


class _Device(msgspec.Struct):
    components: dict[str, _Component]


class RetainedState:
    """The daemon stores nothing, so it learns from the broker what an earlier run left there."""

    def __init__(self, settings: Settings, topics: Topics, people: Sequence[Person]) -> None:
        self._settings, self._topics = settings, topics
        self._values = {topics.status: OFFLINE}
        self._unsent: dict[str, None] = {}
        self._retired: dict[str, _Component] = {}
        self.set_people(people)

    def subscriptions(self) -> list[str]:
        topics = self._topics
        own = [topics.last_visitor, topics.last_seen("+")]
        return [*own, topics.discovery, topics.birth] if self._settings.discovery else own

    def set(self, topic: str, payload: bytes) -> None:
        if self._values.get(topic) != payload:
            self._values[topic], self._unsent[topic] = payload, None

    def set_people(self, people: Sequence[Person]) -> None:
        self._ids = {person.id for person in people}
        self._device = describe_door(self._settings, self._topics, people)
        for topic, payload in list(self._values.items()):
            self._tidy(topic, payload)
        if self._settings.discovery:
            self.set(self._topics.discovery, msgspec.json.encode(self._device))

    def note(self, event: Event) -> None:
        if event.event_type in ("recognized", "stranger", "unsure"):
            self.set(self._topics.last_visitor, event.to_json())
        if event.event_type in ("recognized", "stranger"):
            self.set(self._topics.last_seen(event.person or "stranger"), event.time.encode())

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic == self._topics.birth:
            if payload == ONLINE and not retained:
                self.resend()
        elif retained and payload:
            if topic != self._topics.discovery:
                self._values.setdefault(topic, payload)
            self._tidy(topic, payload if topic == self._topics.discovery else self._values[topic])

    def resend(self) -> None:
        self._unsent = dict.fromkeys(sorted(self._values, key=lambda topic: topic != self._topics.discovery))

    def take_unsent(self) -> list[tuple[str, bytes]]:
        messages, components = [], self._device["components"]
        if retired := {key: part for key, part in self._retired.items() if key not in components}:
            # Home Assistant removes an entity only on seeing it reduced to its platform.
            farewell = self._device | {"components": components | retired}
            messages.append((self._topics.discovery, msgspec.json.encode(farewell)))
            self._unsent[self._topics.discovery] = None
        messages += [(topic, self._values[topic]) for topic in self._unsent]
        self._unsent, self._retired = {}, {}
        return messages

    def _tidy(self, topic: str, payload: bytes) -> None:
        """Take back whatever a message says about people who are no longer in the gallery."""
        who = topic.rpartition("/")[2]
        with suppress(msgspec.DecodeError):
            if topic == self._topics.discovery:
                self._retired |= msgspec.json.decode(payload, type=_Device).components
            elif topic == self._topics.last_visitor:
                if msgspec.json.decode(payload, type=Event).person not in {*self._ids, None}:
                    self.set(topic, b"")
            elif topic == self._topics.last_seen(who) and who not in {*self._ids, "stranger"}:
                self.set(topic, b"")
