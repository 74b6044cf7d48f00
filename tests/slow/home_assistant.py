"""Tries the daemon and the blueprints in a real Home Assistant, with Mosquitto.

Run it with the Python of a venv that has `homeassistant` and the requirements of its mqtt, network and hassio
integrations, with `doorsight`, Mosquitto and its clients on the PATH:
    python home_assistant.py PEOPLE_DIR CLIP
The clip plays at two doors. It must show a stranger who stays for 5 s, and two people who get their verdicts in the
same frame, as lingering.mp4 does, which `make_scene` in common.sh writes.
"""

import asyncio
import importlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import aiohttp
from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component
from homeassistant.util import slugify

BLUEPRINTS = Path(__file__).parents[2] / "blueprints"
STRANGER_SENSOR = "binary_sensor.doorsight_front_stranger"
OTHER_SETTINGS = {"set_client_cert": False, "set_ca_cert": "off"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def output_of(*command):
    result = await asyncio.to_thread(subprocess.run, list(map(str, command)), stdout=subprocess.PIPE, check=True)
    await asyncio.sleep(3)
    return result.stdout


def using(blueprint, **inputs):
    return {"use_blueprint": {"path": f"doorsight/{blueprint}", "input": inputs}}


async def start(folder, port, web_port):
    """The web server is configured, since the integration depends on it, and listens on loopback alone."""
    (folder / "configuration.yaml").write_text("{}")
    shutil.copytree(BLUEPRINTS, folder / "blueprints" / "automation" / "doorsight")
    hass = core.HomeAssistant(str(folder))
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    config = {
        "http": {"server_host": ["127.0.0.1"], "server_port": web_port},
        "automation": [
            *(using(path.name) for path in BLUEPRINTS.iterdir()),
            using("resident-came.yaml", notify_action="notify.back", doors=["back"]),
            {
                "triggers": {"trigger": "state", "entity_id": STRANGER_SENSOR, "to": "on", "for": 2},
                "actions": {"action": "notify.lingering", "data": {"message": ""}},
            },
        ],
    }
    for domain in ("homeassistant", "http"):
        assert await async_setup_component(hass, domain, config), domain
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = flow["data_schema"]({"broker": "127.0.0.1", "port": port, "other_settings": OTHER_SETTINGS})
    flow = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
    assert flow["type"] == "create_entry", flow
    assert await async_setup_component(hass, "automation", config)
    await hass.async_start()
    await asyncio.sleep(3)
    return hass


def validate(device):
    """The device's schema lets misspelt keys of a component through, so each also meets its platform's strict one."""
    from homeassistant.components.mqtt.schemas import DEVICE_DISCOVERY_SCHEMA

    DEVICE_DISCOVERY_SCHEMA(device)
    for component in device["components"].values():
        platform = importlib.import_module(f"homeassistant.components.mqtt.{component.pop('platform')}")
        platform.PLATFORM_SCHEMA_MODERN(component)
    print(len(device["components"]), "components meet their schemas")


def notice_for(event):
    who = {
        ("recognized", None): f"{event['name']} is",
        ("stranger", None): "A stranger is",
        ("waiting", "stranger"): "A stranger is waiting",
    }.get((event["event_type"], event.get("verdict")))
    return who and (f"{who} at the {event['door']} door.", event["visit"])


class Trial:
    def __init__(self, hass, folder, port, web_port, people, clip):
        self.hass, self.port, self.web_port, self.people = hass, port, web_port, people
        self.gallery, self.config = folder / "home.gallery", folder / "house.toml"
        top = f'gallery = "{self.gallery}"\nmqtt = "mqtt://127.0.0.1:{port}"\nsource = "{clip}"\nwaiting_s = 5\n'
        self.config.write_text(f"{top}picture_check = false\n[doors.front]\n[doors.back]\n")
        self.notices, self.pictures, self.states = defaultdict(list), defaultdict(list), defaultdict(set)
        self.entities = entity_registry.async_get(hass).entities

    async def listen(self):
        from homeassistant.components import mqtt

        for phone in ("notify", "back", "lingering"):
            self.hass.services.async_register("notify", phone, self._notified)
        self.hass.bus.async_listen("state_changed", self._changed)
        keep = core.callback(lambda sent: self.pictures[sent.topic.rpartition("/")[2]].append(sent.payload))
        await mqtt.async_subscribe(self.hass, "doorsight/+/snapshot/+/+", keep, encoding=None)

    async def _notified(self, call):
        """Fetches the picture a moment later, as a phone does."""
        data, picture = call.data.get("data", {}), None
        if path := data.get("image"):
            await asyncio.sleep(0.3)
            token = self.hass.states.get(path.rpartition("/")[2]).attributes["access_token"]
            async with aiohttp.request("GET", f"http://127.0.0.1:{self.web_port}{path}?token={token}") as response:
                picture = await response.read()
        self.notices[call.service].append((call.data["message"], data.get("tag"), picture))

    @core.callback
    def _changed(self, change):
        if state := change.data["new_state"]:
            self.states[state.entity_id].add(state.attributes.get("event_type") or state.state)

    async def watch(self, *options):
        self.gallery.unlink(missing_ok=True)
        await output_of("doorsight", "build", self.people, "-o", self.gallery)
        self.notices.clear()
        printed = await output_of("doorsightd", "--config", self.config, *options)
        return [json.loads(line) for line in printed.splitlines()]

    async def publish(self, topic, payload):
        await output_of("mosquitto_pub", "-p", self.port, "-t", f"doorsight/front/{topic}", "-m", payload)

    def check_notices(self, events):
        expected = list(filter(None, map(notice_for, events)))
        assert sorted(notice[:2] for notice in self.notices["notify"]) == sorted(expected), self.notices
        assert {text.split(" at ")[0] for text, _ in expected} > {"A stranger is", "A stranger is waiting"}
        assert all(picture in self.pictures[visit] for _, visit, picture in self.notices["notify"])
        back = [notice_for(e) for e in events if (e["event_type"], e["door"]) == ("recognized", "back")]
        assert sorted(notice[:2] for notice in self.notices["back"]) == sorted(back)
        frames = Counter((e["door"], e["offset_s"]) for e in events if e["event_type"] in ("recognized", "stranger"))
        together = sum(count for count in frames.values() if count > 1)
        assert together
        print(f"{len(expected)} notices, each with its own picture; {together} verdicts shared a frame with another")

    def check_entities(self, named):
        assert len(device_registry.async_get(self.hass).devices) == 3
        assert {"recognized", "stranger", "waiting", "left"} <= self.states["event.doorsight_front_visit"]
        assert {"on", "off"} <= self.states["binary_sensor.doorsight_front_someone"] & self.states[STRANGER_SENSOR]
        assert {"0", "2"} <= self.states["sensor.doorsight_front_people_in_view"]
        assert self.hass.states.get("sensor.doorsight_front_last_visitor").state == "unavailable"
        assert self.hass.states.get("sensor.doorsight_front_camera_warning").state == "OK"
        latest = max((event for event in named if event["name"] == named[0]["name"]), key=lambda event: event["time"])
        last_seen = self.hass.states.get(f"sensor.doorsight_{slugify(latest['name'])}_last_seen")
        assert last_seen.attributes["door"] == latest["door"]
        assert abs(datetime.fromisoformat(last_seen.state) - datetime.fromisoformat(latest["time"])).seconds == 0
        print(last_seen.entity_id, last_seen.state, last_seen.attributes["door"])

    async def check_late_and_lingering(self, events):
        self.notices.clear()
        await self.publish("status", "online")
        for event in {notice_for(event)[0][:20]: event for event in events if notice_for(event)}.values():
            late = event | {"time": (datetime.now().astimezone() - timedelta(seconds=30)).isoformat()}
            await self.publish("event", json.dumps(late))
        assert not self.notices
        await self.publish("present", '{"count": 1, "strangers": 1, "visitors": [{"name": null}]}')
        assert len(self.notices["lingering"]) == 1
        await asyncio.sleep(30)
        assert self.hass.states.get(STRANGER_SENSOR).state == "unavailable"
        print("late events set off nothing; a stranger who stays does; and that state expires")

    async def check_removal(self, event):
        before = {entry.unique_id for entry in self.entities.values()}
        shutil.rmtree(self.people / event["name"])
        events = await self.watch()
        assert len(self.notices["notify"]) == len(list(filter(None, map(notice_for, events))))
        gone = before - {entry.unique_id for entry in self.entities.values()}
        assert gone == {key for key in before if event["person"] in key or ":snapshot" in key}, gone
        await output_of("doorsightd", "--config", self.config, "--clear-broker")
        assert not [entry for entry in self.entities.values() if entry.platform == "mqtt"]
        assert not device_registry.async_get(self.hass).devices
        print(f"a person and the snapshots took {len(gone)} entities with them, and --clear-broker the rest")


async def check(folder, port, people, clip):
    web_port = free_port()
    trial = Trial(await start(folder, port, web_port), folder, port, web_port, people, clip)
    await trial.listen()
    await trial.watch("--snapshot")  # a recording is half over before Home Assistant has made a new entity
    events = await trial.watch("--snapshot")
    for device in ("doorsight_front", "doorsight-stranger"):
        topic = f"homeassistant/device/{device}/config"
        validate(json.loads(await output_of("mosquitto_sub", "-p", port, "-C", 1, "-t", topic)))
    named = [event for event in events if event["event_type"] == "recognized"]
    trial.check_notices(events)
    trial.check_entities(named)
    await trial.check_late_and_lingering(events)
    await trial.check_removal(named[0])
    await trial.hass.async_stop()
    print("passed in Home Assistant", const.__version__)


def main():
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["mosquitto", "-p", str(port)], stderr=subprocess.DEVNULL) as broker,
    ):
        try:
            people = shutil.copytree(sys.argv[1], Path(folder, "people"))
            asyncio.run(check(Path(folder), port, people, sys.argv[2]))
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
