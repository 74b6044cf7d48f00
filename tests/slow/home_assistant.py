"""Tries the daemon and the example automations in a real Home Assistant, with Mosquitto.

Run it with the Python of a venv that has `homeassistant` and the requirements of its mqtt, network and hassio
integrations, with `doorsight` and `mosquitto` on the PATH:
    python home_assistant.py PEOPLE_DIR CLIP
The clip must show a stranger and at least two of the people.
"""

import asyncio
import importlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import yaml
from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component

EXAMPLES = Path(__file__).parents[2] / "docs" / "automations"
OTHER_SETTINGS = {"set_client_cert": False, "set_ca_cert": "off"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def output_of(*command):
    result = await asyncio.to_thread(subprocess.run, list(map(str, command)), stdout=subprocess.PIPE, check=True)
    await asyncio.sleep(3)
    return result.stdout


async def start(folder, port):
    """The web server is configured, since the integration depends on it, and listens on loopback alone."""
    (folder / "configuration.yaml").write_text("{}")
    hass = core.HomeAssistant(str(folder))
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    config = {
        "http": {"server_host": ["127.0.0.1"], "server_port": free_port()},
        "automation": [yaml.safe_load(path.read_text()) for path in EXAMPLES.iterdir()],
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


async def check(folder, port, people, clip):
    hass, notices, seen = await start(folder, port), [], {}
    hass.services.async_register("notify", "notify", core.callback(lambda call: notices.append(call.data["message"])))

    @core.callback
    def remember(change):
        if (state := change.data["new_state"]) and state.state != "unavailable":
            seen[state.entity_id] = state.state

    hass.bus.async_listen("state_changed", remember)
    gallery, entities = folder / "home.gallery", entity_registry.async_get(hass).entities

    async def build_and_watch(*options):
        await output_of("doorsight", "build", people, "-o", gallery)
        arguments = ("--gallery", gallery, "--source", clip, "--mqtt", f"mqtt://127.0.0.1:{port}", *options)
        return [json.loads(line) for line in (await output_of("doorsightd", *arguments)).splitlines()]

    await build_and_watch("--snapshot")  # a recording is half over before Home Assistant has made a new entity
    notices.clear()
    events = await build_and_watch("--snapshot")
    validate(json.loads(await output_of("mosquitto_sub", "-p", port, "-C", 1, "-t", "homeassistant/device/+/config")))
    print(*(f"{entity}: {state}" for entity, state in sorted(seen.items())), *notices, sep="\n")
    named = [event for event in events if event["event_type"] == "recognized"]
    strangers = [event for event in events if event["event_type"] == "stranger"]
    assert named and strangers and len(device_registry.async_get(hass).devices) == 1
    expected = [f"{event['name']} is at the front door." for event in named]
    assert sorted(notices) == sorted(expected + ["A stranger is at the front door."] * len(strangers))

    notices.clear()
    for event in (named[0], strangers[0]):
        late = event | {"time": (datetime.now().astimezone() - timedelta(seconds=30)).isoformat()}
        await output_of("mosquitto_pub", "-p", port, "-t", "doorsight/front/status", "-m", "online")
        await output_of("mosquitto_pub", "-p", port, "-t", "doorsight/front/event", "-m", json.dumps(late))
    assert not notices
    print("late events set off no automation")

    before = {entry.unique_id for entry in entities.values()}
    shutil.rmtree(people / named[0]["name"])
    await build_and_watch()
    gone = before - {entry.unique_id for entry in entities.values()}
    assert gone == {f"doorsight:front:{named[0]['person']}_last_seen", "doorsight:front:snapshot"}, gone
    print("removed:", *gone)
    await hass.async_stop()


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
