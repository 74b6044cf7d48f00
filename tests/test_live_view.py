"""The live view, against a running daemon."""

import os
import socket
import stat
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from doorsight import DoorsightError
from doorsight.gallery.file import stored_checksum
from doorsight.service.live.client import LocalView, RemoteView
from rigs import MotionJpegCamera, RunningDaemon, frames_of, wait_for
from support import BIN, error_of, run


@pytest.fixture(scope="module")
def pictures(scene):
    pictures = frames_of(scene.clip)
    return pictures[25:40] + pictures[40:25:-1]


@pytest.fixture(scope="module")
def camera(pictures):
    with MotionJpegCamera([np.ascontiguousarray(np.rot90(picture)) for picture in pictures]) as camera:
        yield camera


@pytest.fixture(scope="module")
def runtime():
    """A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def daemon(gallery, camera, runtime, tmp_path_factory):
    (runtime / "front").mkdir()
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(runtime / "front" / "live.sock"))
    arguments = ("--gallery", gallery, "--source", camera.url, "--rotation", 90, "--region", "0.5,0,1,1", "--live-view")
    env = {"RUNTIME_DIRECTORY": runtime / "front"}
    with RunningDaemon(tmp_path_factory.mktemp("live"), *arguments, env=env) as daemon:
        wait_for(lambda: any(door.health and door.present for door in LocalView(runtime).doors()))
        yield daemon
        assert daemon.stop() == 0
    assert [path.name for path in (runtime / "front").iterdir()] == ["gallery.json"]


@pytest.fixture(params=["local", "relayed"])
def view(request, daemon, runtime):
    if request.param == "local":
        yield LocalView(runtime)
    else:
        with closing(RemoteView(["sh", "-c", f"echo Welcome; exec {BIN}/doorsight device live {runtime}"])) as view:
            yield view


def test_it_gives_health_the_gallery_in_use_and_upright_whole_frames(view, gallery, pictures):
    (door,) = view.doors()
    assert (door.door, door.online, door.live_view, door.checksum) == ("front", True, True, stored_checksum(gallery))
    assert (door.cameras[0].size, door.cameras[0].region) == ((480, 360), (0.5, 0, 1, 1))
    frames = list(islice(filter(None, view.frames("front")), 3))
    assert frames[0].time_s < frames[1].time_s < frames[2].time_s
    assert min(np.abs(frames[0].image().astype(int) - picture).mean() for picture in pictures) < 4
    small = wait_for(lambda: (frame := view.frame("front", width=120)) and frame.faces and frame)
    assert (small.image().shape, small.size) == ((90, 120, 3), (480, 360))
    assert small.faces[0][0] >= 235
    for arguments, message in ((("back",), "no running daemon shows"), (("front", 1), "no camera 1")):
        with pytest.raises(DoorsightError, match=message):
            view.frame(*arguments)


def test_it_is_private_and_opens_no_port(daemon, runtime):
    assert stat.S_IMODE((runtime / "front" / "live.sock").stat().st_mode) == 0o600
    assert b'"present":[]' in (runtime / "front" / "doors.json").read_bytes()
    own = {os.path.realpath(path).rpartition("[")[2][:-1] for path in Path(f"/proc/{daemon.process.pid}/fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    assert {row[3] for row in rows if row[9] in own} == {"01"}  # established, to the camera


def test_silent_and_garbled_clients_hold_up_nobody(daemon, runtime):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(str(runtime / "front" / "live.sock"))
        for nonsense in (b"GET / HTTP/1.0\r\n\r\n", b"\0\0\0\2\xc1\xc1", b"\0\0\0\1\1"):
            with socket.socket(socket.AF_UNIX) as garbled:
                garbled.connect(str(runtime / "front" / "live.sock"))
                garbled.sendall(nonsense)
        assert LocalView(runtime).frame("front")
    assert "Traceback" not in daemon.log


def test_a_second_daemon_does_not_take_the_socket(daemon, gallery, scene, runtime):
    arguments = ("--gallery", gallery, "--source", scene.clip, "--live-view")
    assert "another doorsightd" in error_of("doorsightd", *arguments, env={"RUNTIME_DIRECTORY": runtime / "front"})
    assert run("doorsightd", "--status", env={"RUNTIME_DIRECTORY": runtime / "front"}).stdout == "front: online\n"


def test_by_default_there_is_status_and_no_picture(gallery_for, camera, tmp_path):
    env = {"RUNTIME_DIRECTORY": tmp_path / "run", "XDG_RUNTIME_DIR": tmp_path}
    (tmp_path / "run").mkdir()
    assert "no running daemon" in error_of("doorsightd", "--status", env=env)
    with RunningDaemon(tmp_path, "--gallery", gallery_for("classic"), "--source", camera.url, env=env):
        (door,) = wait_for(LocalView(tmp_path / "run").doors)
        assert (door.online, door.live_view) == (True, False)
        assert not list(tmp_path.rglob("*.sock"))
        with pytest.raises(DoorsightError, match="set live_view = true"):
            LocalView(tmp_path / "run").frame("front")


def test_a_relay_that_fails_says_why():
    with pytest.raises(DoorsightError, match="Permission denied"):
        RemoteView(["sh", "-c", "echo 'pi: Permission denied' >&2"]).doors()
