"""The daemon as a long-running process."""

import json
import re
import shutil
import socket
import subprocess
from datetime import datetime
from pathlib import Path

import cv2
import pytest

from doorsight.gallery.file import stored_checksum
from doorsight.vision.faces import Box
from doorsight_tools.simulation.demo.broker import HOST, free_port
from rigs import Listener, MotionJpegCamera, RunningDaemon, any_broker, frames_of, of_type, parsed, program, wait_for
from support import BIN, doorsightd, error_of


@pytest.fixture(scope="module")
def pictures(scene):
    return frames_of(scene.clip)


@pytest.fixture
def camera(pictures):
    """The first two people walk up and back, and never leave."""
    with MotionJpegCamera(pictures[25:40] + pictures[40:25:-1]) as camera:
        yield camera


def are_all_closed(events):
    return {event["visit"] for event in events} == {event["visit"] for event in of_type(events, "left")}


def test_a_camera_that_drops_goes_offline_and_returns_and_sigterm_is_clean(gallery, camera, tmp_path):
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(f"\0doorsight-test-{camera.port}")
    systemd.settimeout(30)
    env = {"NOTIFY_SOCKET": f"@doorsight-test-{camera.port}", "WATCHDOG_USEC": 30_000_000}
    with systemd, any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}", "--cooldown-s", 0)
        with RunningDaemon(tmp_path, *arguments, env=env) as daemon:
            assert [systemd.recv(99) for _ in range(3)] == [b"STATUS=Watching", b"READY=1", b"WATCHDOG=1"]
            wait_for(lambda: daemon.events)
            camera.unplugged = True
            listener.wait_for_status("offline")
            before = daemon.events
            assert are_all_closed(before)
            camera.unplugged = False
            listener.wait_for_status("online")
            wait_for(lambda: len(daemon.events) > len(before))
            assert daemon.stop() == 0
        listener.wait_for_status("offline")
        assert b"STATUS=No picture from the camera" in iter(lambda: systemd.recv(99), b"STOPPING=1")
    assert are_all_closed(daemon.events)
    assert parsed(listener.payloads("event")) == daemon.events


def test_galleries_are_swapped_or_refused_and_a_kill_fires_the_will(gallery, gallery_for, camera, tmp_path):
    path, new = Path(shutil.copy(gallery, tmp_path / "home.gallery")), gallery_for("classic")
    status = tmp_path / "gallery.json"

    def reported(**expected):
        return wait_for(
            lambda: status.exists() and expected.items() <= (state := json.loads(status.read_text())).items() and state
        )

    with any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", path, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}", "--frames")
        with RunningDaemon(tmp_path, *arguments, env={"RUNTIME_DIRECTORY": tmp_path}) as daemon:
            reported(path=str(path), serving=stored_checksum(gallery), refused=None, error=None)
            path.write_bytes(new.read_bytes()[:100_000])
            assert "truncated" in reported(serving=stored_checksum(gallery), refused=stored_checksum(new))["error"]
            count = len(daemon.events)
            wait_for(lambda: len(daemon.events) > count)
            path.write_bytes(new.read_bytes())
            reported(serving=stored_checksum(new), refused=None, error=None)
            listener.wait_for_status("online")
            daemon.process.kill()
            listener.wait_for_status("offline")


def test_the_daemon_exits_when_its_reader_goes_and_the_broker_still_hears(gallery, camera, tmp_path):
    with any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}")
        with RunningDaemon(tmp_path, *arguments, stdout=subprocess.PIPE) as daemon:
            daemon.process.stdout.close()
            assert daemon.process.wait(40) == 1
        listener.wait_for_status("offline")
    assert daemon.log.splitlines()[-1].startswith("error: cannot write events to standard output")
    events = parsed(listener.payloads("event"))
    assert events
    assert are_all_closed(events)


def test_a_jump_of_the_clock_changes_nothing_but_the_time(gallery, camera, tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or pytest.skip("needs libfaketime")
    clock = tmp_path / "clock"
    clock.write_text("+0")
    env = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": clock, "FAKETIME_NO_CACHE": 1, "DONT_FAKE_MONOTONIC": 1}
    with any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}", "--frames")
        with RunningDaemon(tmp_path, *arguments, env=env) as daemon:
            for years in (0, 2, -2):
                clock.write_text(f"{years:+}y")
                year = str(datetime.now().year + years)
                wait_for(lambda year=year: any(event["time"][:4] == year for event in daemon.events))
            assert daemon.stop() == 0
        listener.wait_for_status("offline")
    assert listener.payloads("status") == [b"online", b"offline"]
    assert parsed(listener.payloads("event")) == [event for event in daemon.events if event["event_type"] != "frame"]


def test_on_a_read_only_root_it_writes_nothing_and_contacts_only_camera_and_broker(gallery, camera, tmp_path):
    read_only = [program("unshare"), "-rm", "sh", "-c", 'mount -o remount,bind,ro / && exec "$@"', "sh"]
    if subprocess.run([*read_only, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg,openat,mkdir",
        "-o",
        tmp_path / "trace",
    ]
    with any_broker(tmp_path) as port, Listener(port) as listener:
        daemon = [BIN / "doorsightd", "--gallery", gallery, "--source", camera.url, "--mqtt", f"mqtt://{HOST}:{port}"]
        command = [*trace, *read_only, "env", "-u", "ORT_DISABLE_TELEMETRY", "PYTHONDONTWRITEBYTECODE=1", *daemon]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.close()  # so that it exits at its first event
            wait_for(lambda: listener.on("event"))
    calls = (tmp_path / "trace").read_text().partition(str(BIN / "doorsightd"))[2]
    assert set(re.findall(r"sin6?_port=htons\((\d+)\)", calls)) == {str(port), str(camera.port)}
    assert not re.findall(r".*(?:O_WRONLY|O_RDWR|mkdir\().*", calls)


def test_boxes_are_in_the_pixels_of_the_upright_source(gallery, scene, pictures, tmp_path):
    for number, picture in enumerate(pictures[:55]):
        cv2.imwrite(str(tmp_path / f"{number}.bmp"), cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE))
    cv2.imwrite(str(tmp_path / "55.bmp"), cv2.resize(pictures[0], (720, 960)))  # the size changes before `left`
    events = doorsightd("--gallery", gallery, "--source", tmp_path, "--rotation", 90, "--region", "0.5,0.1,1,0.9")
    assert len({event["visit"] for event in events}) == 1
    for event in events:
        assert scene.passages[1].box(event["seen_s"]).overlap(Box(*event["box"])) > 0.4


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("/none/door.mp4", "does not exist"),
        ("250", "cannot open webcam 250"),
        (f"rtsp://me:se%40cret@{HOST}:{{port}}/door?token=cret", "cannot open the stream"),
        (f"http://{HOST}:{{port}}/user=me&password=secret", "cannot open the stream"),
        ("rtps://me:se cret@camera/door", "does not begin as a camera"),
    ],
)
def test_an_unreadable_source_is_one_line_without_its_password(gallery_for, source, cause):
    line = error_of("doorsightd", "--gallery", gallery_for("classic"), "--source", source.format(port=free_port()))
    assert cause in line
    assert "cret" not in line
