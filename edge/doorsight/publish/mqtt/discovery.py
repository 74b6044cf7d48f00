"""The devices that Home Assistant makes of a door, and of the house."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from doorsight.events import DROP_REASONS
from doorsight.publish.mqtt.topics import Topics
from doorsight.publish.snapshot import SLOTS
from doorsight.settings import Settings

Component = dict[str, Any]

PRESENT_EXPIRY_S = 30
LAST_SEEN = "_last_seen"


def describe_door(settings: Settings, topics: Topics, names: Mapping[str, str]) -> dict[str, Any]:
    """`names` are by id."""
    # For what is still wanted once the door is offline: the reason, and the pictures of the notices just sent.
    outlasting = {"availability_topic": topics.status, "availability_template": "online"}
    components: dict[str, Component] = {
        "visit": {
            "platform": "event",
            "name": "Visit",
            "icon": "mdi:door",
            "state_topic": topics.event,
            "event_types": ["recognized", "stranger", "unsure", "waiting", "left"],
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
        "someone": _present(topics, "binary_sensor", "Someone", "'ON' if value_json.count else 'OFF'")
        | {"device_class": "occupancy"},
        "stranger": _present(topics, "binary_sensor", "Stranger", "'ON' if value_json.strangers else 'OFF'")
        | {"device_class": "occupancy"},
        "count": _present(topics, "sensor", "People in view", "value_json.count")
        | {
            "icon": "mdi:account-multiple",
            "state_class": "measurement",
            "json_attributes_topic": topics.present,
            "json_attributes_template": "{{ {'names': value_json.visitors | map(attribute='name') | select | list}"
            " | tojson }}",
        },
        **{who + LAST_SEEN: _last_seen(name, topics.last_seen(who)) for who, name in names.items()},
        "warning": {
            "platform": "sensor",
            "name": "Camera warning",
            "entity_category": "diagnostic",
            "state_topic": topics.health,
            "value_template": "{{ (value_json.warning or 'OK')[:255] }}",
            **outlasting,
        },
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
        for slot in SLOTS:
            components[f"snapshot_{slot}"] = components["snapshot"] | {
                "name": f"Visit picture {slot}",
                "entity_category": "diagnostic",
                "image_topic": topics.slot_picture(slot, "+"),
                "json_attributes_topic": topics.slot_event(slot),
                "json_attributes_template": "{{ {'visit': value_json.visit} | tojson }}",
                **outlasting,
            }
    door = settings.door
    identified = {key: part | {"unique_id": f"doorsight:{door}:{key}"} for key, part in components.items()}
    return _device(f"doorsight_{door}", f"Doorsight {door}", identified) | {"availability_topic": topics.status}


def describe_person(topics: Topics, who: str, name: str) -> dict[str, Any]:
    """Each has a message of their own, so that doors with different galleries all add to the house's one device."""
    topic = topics.house_last_seen(who)
    sensor = _last_seen(name, topic) | {
        "unique_id": f"doorsight:{who}",
        "value_template": "{{ value_json.time if value else None }}",
        "json_attributes_topic": topic,
        "json_attributes_template": "{{ {'door': value_json.door if value else None} | tojson }}",
    }
    return _device("doorsight", "Doorsight", {"last_seen": sensor})


def people_in(components: Iterable[str]) -> set[str]:
    """The ids that a door's components are about."""
    return {key.removesuffix(LAST_SEEN) for key in components if key.endswith(LAST_SEEN)}


@cache
def _release() -> str:
    return version("doorsight")


def _device(identifier: str, name: str, components: dict[str, Component]) -> dict[str, Any]:
    return {
        "device": {"identifiers": [identifier], "name": name, "model": "Doorsight", "sw_version": _release()},
        "origin": {"name": "Doorsight", "sw_version": _release()},
        "components": components,
    }


def _present(topics: Topics, platform: str, name: str, expression: str) -> Component:
    return {
        "platform": platform,
        "name": name,
        "state_topic": topics.present,
        "value_template": f"{{{{ {expression} }}}}",
        "expire_after": PRESENT_EXPIRY_S,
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
