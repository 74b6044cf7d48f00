"""Several doors, and several cameras, in one process."""

import json
import shutil
import signal
import socket
import time
from collections import Counter
from datetime import datetime
from itertools import islice
from types import SimpleNamespace

import pytest

from doorsight.gallery.file import stored_checksum
from doorsight.publish.recording.visit_file import read_visit, visit_files
from doorsight_tools.simulation.demo.broker import HOST, free_port
from doorsight_tools.simulation.demo.scene import film, write_clip
from rigs import Listener, MotionJpegCamera, RunningDaemon, any_broker, frames_of, of_type, parsed, wait_for
from support import doorsightd, error_of, run


@pytest.fixture(scope="module")
def short_clip(scene, tmp_path_factory):
    """The first two people, who arrive in the same frame."""
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    write_clip(islice(film(scene.passages), 54), path)
    return path


@pytest.fixture
def house(gallery, tmp_path):
    def house(top="", **doors):
        tables = "".join(
            f"[doors.{name}]\nsource = {json.dumps(source, default=str)}\n" for name, source in doors.items()
        )
        (tmp_path / "house.toml").write_text(f'gallery = "{gallery}"\npicture_check = false\n{top}\n{tables}')
        return "--config", tmp_path / "house.toml"

    return house


def outline(events):
    return [(e["door"], e["event_type"], e["name"], e["offset_s"], e["seen_s"], e["box"]) for e in events]


def at(door, events):
    return [event for event in events if event["door"] == door]


def test_files_run_together_as_each_would_alone_and_the_same_every_time(house, scene, short_clip, tmp_path):
    config = house(f'visits_dir = "{tmp_path}/visits"', front=scene.clip, back=short_clip)
    events = doorsightd(*config)
    assert outline(doorsightd(*config)) == outline(events)
    assert outline(doorsightd(*config, "--door", "back")) == outline(at("back", events))
    assert [event["offset_s"] for event in events] == sorted(event["offset_s"] for event in events)
    named = sorted(event["name"] for event in of_type(at("front", events), "recognized"))
    assert named == sorted(passage.name for passage in scene.passages if passage.name)
    visits = {path.parent.name: read_visit(path).door for path in visit_files(tmp_path / "visits")}
    assert visits == {"front": "front", "back": "back"}


def test_each_door_has_its_own_topics_and_device(house, short_clip, tmp_path):
    with any_broker(tmp_path) as port, Listener(port) as listener:
        events = doorsightd(*house(f'mqtt = "mqtt://{HOST}:{port}"', front=short_clip, back=short_clip))
        for door in ("front", "back"):
            listener.wait_for_status("offline", door)
            assert parsed(listener.payloads("event", door)) == at(door, events) != []
            assert listener.payloads("status", door) == [b"online", b"offline"]
            device = json.loads(listener.payloads(f"homeassistant/device/doorsight_{door}/config")[-1])
            assert device["device"]["identifiers"] == [f"doorsight_{door}"]
            assert "waiting" in device["components"]["visit"]["event_types"]


def test_two_cameras_give_each_person_one_visit_in_their_own_pixels(house, scene, short_clip, tmp_path):
    config = house(f'annotate = "{tmp_path}/out.mp4"', front=[short_clip])
    alone = doorsightd(*config)
    config[1].write_text(config[1].read_text()[:-2] + f', {{source = "{short_clip}", region = [0.1, 0.1, 1, 1]}}]')
    events = parsed(run("doorsightd", *config, "--frames").stdout.splitlines())
    kinds = Counter((event["event_type"], event["name"]) for event in events if event["event_type"] != "frame")
    assert kinds == Counter((event["event_type"], event["name"]) for event in alone)
    second = [event for event in events if event.get("camera") == 1]
    assert second
    assert all(
        any(passage.is_subject_of(SimpleNamespace(**event)) for passage in scene.passages[:2]) for event in second
    )
    assert {path.name for path in tmp_path.glob("*.mp4")} == {"out.mp4", "out-front-0.mp4", "out-front-1.mp4"}


def test_a_missing_file_stops_the_start(house, short_clip):
    assert "does not exist" in error_of("doorsightd", *house(front=short_clip, back="/none/back.mp4"))


def test_dead_cameras_hold_up_nobody_and_a_new_gallery_reaches_every_door(house, gallery, gallery_for, scene, tmp_path):
    pictures, runtime = frames_of(scene.clip), {"RUNTIME_DIRECTORY": tmp_path}
    path = shutil.copy(gallery, tmp_path / "home.gallery")
    with (
        any_broker(tmp_path) as port,
        Listener(port) as listener,
        MotionJpegCamera(pictures[10:45]) as camera,
        MotionJpegCamera(pictures[10:45]) as late,
        socket.create_server((HOST, 0)) as mute,
    ):
        late.unplugged = True
        config = house(
            f'mqtt = "mqtt://{HOST}:{port}"',
            back=f"rtsp://me:hunter2@{HOST}:{mute.getsockname()[1]}/door",
            front=[f"http://{HOST}:{free_port()}/none", camera.url],
            side=late.url,
        )
        with RunningDaemon(tmp_path, *config, "--gallery", path, env=runtime) as daemon:
            assert {event["camera"] for event in wait_for(lambda: listener.events())} == {1}
            assert [listener.payloads("status", door)[-1] for door in ("front", "back")] == [b"online", b"offline"]
            wait_for(lambda: any(b'"warning":"camera 0: ' in health for health in listener.payloads("health")))
            status = run("doorsightd", "--status", env=runtime, check=False)
            assert (status.returncode, [line.split()[1] for line in status.stdout.splitlines()]) == (
                1,
                ["offline;", "online;", "offline;"],
            )
            assert "front: online; camera 0: cannot open" in status.stdout
            late.unplugged = False
            listener.wait_for_status("online", "side")
            shutil.copy(gallery_for("classic"), path)
            wait_for(lambda: stored_checksum(path) in (tmp_path / "gallery.json").read_text())
            count = len(daemon.events)
            wait_for(lambda: {"front", "side"} <= {event["door"] for event in daemon.events[count:]})
            assert daemon.stop() == 0
    assert "WARNING side: " in daemon.log
    assert "hunter2" not in daemon.log + status.stdout + str([message.payload for message in listener.messages])


def test_left_is_live_after_a_long_cooldown_but_what_a_stop_delayed_is_backlog(gallery, scene, tmp_path):
    """Two daemons watch the same two people, and one is stopped while they are there."""
    pictures = frames_of(scene.clip)
    with any_broker(tmp_path) as port, Listener(port) as listener, MotionJpegCamera(pictures[:15]) as camera:
        common = ("--gallery", gallery, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}")
        with (
            RunningDaemon(tmp_path, *common, "--cooldown-s", 11, "--waiting-s", 2),
            RunningDaemon(tmp_path / "stopped", *common, "--cooldown-s", 1, "--door", "stopped") as stopped,
        ):
            listener.wait_for_status("online")
            listener.wait_for_status("online", "stopped")
            camera.pictures = pictures[25:40] + pictures[40:25:-1]
            wait_for(lambda: len(of_type(listener.events(), "waiting")) == 2 and stopped.events)
            present = json.loads(listener.payloads("present")[-1])
            stopped.process.send_signal(signal.SIGSTOP)
            camera.pictures, gone_at = pictures[:15], time.time()
            left = wait_for(lambda: len(left := of_type(listener.events(), "left")) == 2 and left)
            assert json.loads(listener.payloads("present")[-1])["count"] == 0
            stopped.process.send_signal(signal.SIGCONT)
            late = wait_for(lambda: of_type(parsed(listener.payloads("backlog", "stopped")), "left"))
    assert {visitor["visit"] for visitor in present["visitors"]} == {event["visit"] for event in left}
    assert not listener.on("backlog")
    assert not of_type(listener.events("stopped"), "left")
    assert all(datetime.fromisoformat(event["time"]).timestamp() < gone_at + 2 for event in left + late)
