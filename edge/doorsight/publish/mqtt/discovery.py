"""The device that Home Assistant makes of a door."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from doorsight.events import DROP_REASONS
from doorsight.gallery.file import Person
from doorsight.publish.mqtt.topics import Topics
from doorsight.settings import Settings

Component = dict[str, Any]


def describe_door(settings: Settings, topics: Topics, people: Sequence[Person]) -> dict[str, Any]:
    components: dict[str, Component] = {
        "visit": {
            "platform": "event",
            "name": "Visit",
            "icon": "mdi:door",
            "state_topic": topics.event,
            "event_types": ["recognized", "stranger", "unsure", "left"],
        },
        "last_visitor": {
            "platform": "sensor",
            "name": "Last visitor",
            "icon": "mdi:account",
            "state_topic": topics.last_visitor,
            # The topic is emptied when the last visitor is removed from the gallery.
            "value_template": "{{ (value_json.name or value_json.event_type)[:255] if value else None }}",
            "json_attributes_topic": topics.last_visitor,
            "json_attributes_template": "{{ value or '{}' }}",
        },
        "stranger_last_seen": _last_seen("Stranger", topics.last_seen("stranger")),
        **{f"{person.id}_last_seen": _last_seen(person.name, topics.last_seen(person.id)) for person in people},
        "frame_rate": _diagnostic(topics, "Frame rate", "fps", unit_of_measurement="fps"),
        "cpu": _diagnostic(topics, "CPU", "cpu_percent", unit_of_measurement="%"),
        "temperature": _diagnostic(
            topics, "Temperature", "temperature_c", unit_of_measurement="°C", device_class="temperature"
        ),
        "events_dropped": _diagnostic(topics, "Events dropped", "events_dropped", state_class="total_increasing"),
    }
    for reason in DROP_REASONS:
        name = f"Faces dropped: {reason.replace('_', ' ')}"
        components[f"dropped_{reason}"] = _diagnostic(
            topics, name, f"faces_dropped.{reason}", state_class="total_increasing"
        )
    if settings.snapshot:
        components["snapshot"] = {
            "platform": "image",
            "name": "Snapshot",
            "image_topic": topics.snapshot,
            "content_type": "image/jpeg",
        }
    door, release = settings.door, version("doorsight")
    return {
        "device": {
            "identifiers": [f"doorsight_{door}"],
            "name": f"Doorsight {door}",
            "model": "Doorsight",
            "sw_version": release,
        },
        "origin": {"name": "Doorsight", "sw_version": release},
        "availability_topic": topics.status,
        "components": {key: part | {"unique_id": f"doorsight:{door}:{key}"} for key, part in components.items()},
    }


def _last_seen(name: str, topic: str) -> Component:
    return {"platform": "sensor", "name": f"{name} last seen", "device_class": "timestamp", "state_topic": topic}


def _diagnostic(topics: Topics, name: str, key: str, **extra: str) -> Component:
    return {
        "platform": "sensor",
        "name": name,
        "entity_category": "diagnostic",
        "state_class": "measurement",
        "state_topic": topics.health,
        "value_template": f"{{{{ value_json.{key} }}}}",
        **extra,
    }
