"""Takes back all that a door has left on the broker, when it is removed or Doorsight is uninstalled."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress

import msgspec

from doorsight.errors import DoorsightError
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.discovery import people_in
from doorsight.publish.mqtt.house import LastSeen
from doorsight.publish.mqtt.session import Session
from doorsight.publish.mqtt.state import Device
from doorsight.publish.mqtt.topics import STRANGER, Topics
from doorsight.settings import Settings


def clear_door(settings: Settings, known_ids: Iterable[str]) -> None:
    """`known_ids` are cleared even where the broker does not let this user read."""
    broker, topics = Broker.from_settings(settings), Topics(settings.door, settings.discovery_prefix)
    with closing(Session.open(broker, f"doorsight-clear-{os.getpid()}")) as session:
        session.subscribe([f"{topics.root}/#", topics.discovery, topics.any_status, topics.house_last_seen("+")])
        session.settle()
        held = {message.topic: bytes(message.payload) for message in session.messages if message.retain}
        session.messages.clear()
        refused = []
        for topic in _left_by(settings, topics, held, {STRANGER, *known_ids}):
            session.publish(topic, b"", retain=True)
            refused += [topic for answer in session.settle() if answer.refusal]
        session.say_goodbye()
    if refused:
        raise DoorsightError(f"{broker} refused to clear {', '.join(refused)}; let this user write there")
    if not session.messages:
        raise DoorsightError(
            f"{broker} does not let this user read, so people who are no longer in the gallery may remain under "
            f"{topics.last_seen('')} and {topics.house_last_seen('')}; let it read doorsight/#, and run this again"
        )


def _left_by(settings: Settings, topics: Topics, held: dict[str, bytes], ids: set[str]) -> list[str]:
    with suppress(msgspec.DecodeError):
        ids |= people_in(msgspec.json.decode(held.get(topics.discovery, b""), type=Device).components)
    own = {topics.health, topics.present, topics.last_visitor, *map(topics.last_seen, ids)}
    own |= {topic for topic in held if topic.startswith(topics.last_seen(""))}
    for topic, payload in held.items():
        with suppress(msgspec.DecodeError):
            if topic.startswith(topics.house_last_seen("")):
                ids.add(topic.rpartition("/")[2])
                own |= {topic} if msgspec.json.decode(payload, type=LastSeen).door == settings.door else set()
    described = {topics.discovery}
    if not any(topic.endswith("/status") and topic != topics.status for topic in held):  # the last door
        own |= set(map(topics.house_last_seen, ids))
        described |= set(map(topics.house_discovery, ids))
    if not settings.discovery and topics.discovery not in held:
        described.clear()
    return [*sorted(described), *sorted(own), topics.status]
