"""`doorsight doctor`."""

import re
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from doorsight.gallery.file import Gallery
from doorsight.vision.faces import Box
from doorsight_tools import aiming, cameras
from doorsight_tools.diagnostics.doctor import checks
from doorsight_tools.simulation.demo.broker import HOST, free_port
from doorsight_tools.simulation.demo.scene import draw_person, hallway, write_clip
from fakes import libcamera, picamera2
from learning_support import base_install
from rigs import MotionJpegCamera, RunningDaemon, any_broker, wait_for
from support import doorsight, error_of, run


@pytest.fixture(scope="module")
def visit(scene):
    """Somebody sways at the door for four seconds."""
    photo, frames = cv2.imread(str(scene.people / "Ben/1.pgm")), []
    for number in range(40):
        draw_person(frame := hallway(), photo, Box.around(240 + 20 * np.sin(number / 3), 170, 90, 115))
        frames.append(frame)
    return frames


def folder_of(frames, path):
    path.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(path / f"{number}.bmp"), frame)
    return str(path)


def report(gallery=None, name=None, camera=None, save=None, **flags):
    flags |= {"gallery": str(gallery)} if gallery else {}
    findings = checks.examine(name, None, flags, camera, save)
    return [f"{finding.level} {finding.part} {finding.text}" for finding in findings]


def complaints(lines):
    return [line for line in lines if re.match("(note|FAULT) (camera|aim)", line)]


def tilted(degrees):
    turn = cv2.getRotationMatrix2D((240, 180), -degrees, 1)
    return lambda frame: cv2.warpAffine(frame, turn, (480, 360), borderMode=cv2.BORDER_REFLECT)


def test_a_good_door_passes_on_the_base_install_and_a_frame_is_saved_over_the_last(visit, gallery, tmp_path):
    write_clip(visit, tmp_path / "clip.mp4")
    assert not complaints(report(gallery, source=str(tmp_path / "clip.mp4"), save=tmp_path / "aim.png"))
    with any_broker(tmp_path) as port:
        arguments = ("--gallery", gallery, "--source", "clip.mp4", "--mqtt", f"mqtt://{HOST}:{port}")
        printed = run(base_install(tmp_path), "doctor", *arguments, "--save", "aim.png", cwd=tmp_path).stdout
    assert {"settings", "gallery", "camera", "aim", "broker"} == set(re.findall(r"(?m)^ok +(\w+)", printed))
    assert cv2.imread(str(tmp_path / "aim.png")).shape == (360, 480, 3)


def test_every_fault_is_reported_in_one_run(tmp_path):
    broker = f"mqtt://me:secret@{HOST}:{free_port()}"
    result = doorsight("doctor", "--gallery", tmp_path / "none", "--source", 250, "--mqtt", broker, check=False)
    assert result.returncode == 1
    assert re.findall(r"(?m)^FAULT +(\w+) .*; ", result.stdout) == ["gallery", "camera", "broker"]
    assert "secret" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("change", "complaint", "remedy"),
    [
        (tilted(25), r"tilted by about (20|25|30)°.* turn the camera clockwise", None),
        (tilted(-30), r"tilted by about (25|30|35)°.* turn the camera anticlockwise", None),
        (np.rot90, "FAULT aim .* set rotation = 90", {"rotation": 90}),
        (lambda frame: frame[::-1, ::-1], "set rotation = 180", {"rotation": 180}),
        (lambda frame: cv2.resize(frame, (320, 480)), 'too narrow.* aspect = "4:3"', {"aspect": "4:3"}),
        (lambda frame: cv2.resize(frame, (640, 240)), 'too wide.* aspect = "4:3"', {"aspect": "4:3"}),
        (lambda frame: frame // 40, "FAULT camera the picture is black; ", None),
        (lambda frame: frame // 4, "face is dark", None),
        (lambda frame: cv2.resize(frame, (192, 144)), "px wide, and 48 is better", None),
    ],
)
def test_each_bad_mount_gets_one_complaint_which_its_remedy_ends(visit, gallery, tmp_path, change, complaint, remedy):
    source = folder_of(map(change, visit), tmp_path / "frames")
    (line,) = complaints(report(gallery, source=source))
    assert re.search(complaint, line)
    assert not remedy or not complaints(report(gallery, source=source, **remedy))


def test_a_frozen_picture_is_a_fault_with_a_face_and_a_doubt_without(visit, gallery, tmp_path):
    assert "FAULT camera the picture is frozen" in report(gallery, source=folder_of(visit[:1] * 70, tmp_path / "a"))[-3]
    doubt, no_face = complaints(report(gallery, source=folder_of([hallway()] * 70, tmp_path / "b")))
    assert doubt.startswith("note camera no pixel changed")
    assert "no face was in view" in no_face


def test_a_recorder_s_half_width_is_suspected_with_nobody_in_view(gallery, tmp_path):
    source = folder_of([cv2.resize(hallway(), (320, 360))], tmp_path / "frames")
    assert re.search('probably squeezed.* aspect = "16:9"', complaints(report(gallery, source=source))[-1])


def test_a_low_frame_rate_is_put_down_to_the_setting_or_the_camera(visit, gallery, tmp_path):
    (line,) = complaints(report(gallery, source=folder_of(visit[::4], tmp_path / "frames"), fps=2))
    assert line.endswith("too low to name walkers, at 2.0 a second; set fps = 10")
    video = cv2.VideoWriter(str(tmp_path / "slow.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 2, (480, 360))
    for frame in visit[::4]:
        video.write(frame)
    video.release()
    (line,) = complaints(report(gallery, source=str(tmp_path / "slow.avi")))
    assert "at 2.0 a second; raise the camera's frame rate" in line


def test_a_gallery_without_the_picture_check_s_network_is_noted():
    def notes(network, picture_check):
        gallery = SimpleNamespace(people=[], built_at="", engine=SimpleNamespace(name="hybrid", minifasnet=network))
        return [finding.text for finding in checks._describe(gallery, picture_check) if finding.level == "note"]

    assert "lacks MiniFASNet" in notes(b"", True)[0]
    assert notes(b"", False) == notes(b"network", True) == []


def test_networks_that_do_not_load_get_one_line_from_each_command(gallery, tmp_path):
    good = Gallery.load(gallery)
    replace(good, engine=replace(good.engine, sface=b"from a later release")).save(bad := tmp_path / "bad.gallery")
    assert report(bad, source="none")[1].startswith("FAULT gallery the gallery's networks do not load")
    for command in (["bench"], ["enrol", "Noor", "--source", "none"]):
        assert "networks do not load" in error_of("doorsight", *command, "--gallery", bad, cwd=tmp_path)


@pytest.mark.parametrize("error", [KeyError, NotImplementedError])
def test_a_gallery_whose_owner_has_no_name_passes(gallery, monkeypatch, error):
    monkeypatch.setattr(Path, "owner", Mock(side_effect=error))
    assert report(gallery, source="none")[1].startswith("ok gallery 8 people")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("none/aim.jpg", "folder does not exist"),
        ("aim.gif", "end its name with"),
        (".", "it is a folder"),
        ("mine.jpg", "would be overwritten"),
        ("mine.jpg/aim.jpg", "Not a directory"),
        ("x" * 300 + ".jpg", "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_place_to_save_gets_one_line_at_once(tmp_path, name, cause):
    (tmp_path / "mine.jpg").write_text("a photograph")
    assert cause in error_of("doorsight", "doctor", "--gallery", "none", "--save", name, cwd=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a photograph"]


def test_advice_needs_only_boxes_even_on_a_reduced_picture():
    image = np.full((120, 160, 3), 200, np.uint8)
    image[30:60, 100:130] = 70
    assert "darker than what is behind" in aiming.advice(image, [(400, 120, 120, 120)], size=(640, 480))[0]
    assert aiming.advice(image, [(40, 120, 120, 120)], size=(640, 480)) == []


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The folder of settings files. The runtime folder is apart, since a socket's path must be short."""
    monkeypatch.setattr(cameras, "INSTALLED_SETTINGS", tmp_path)
    with tempfile.TemporaryDirectory() as runtime:
        monkeypatch.setenv("RUNTIME_DIRECTORY", runtime)
        yield tmp_path


def test_a_door_and_a_camera_are_picked_from_the_installed_files(visit, gallery, installed):
    good, black = folder_of(visit, installed / "good"), folder_of([0 * visit[0]] * 9, installed / "black")
    (installed / "shed.toml").write_text(f"gallery = '{gallery}'\nsource = '{good}'")
    doors = f"[doors.front]\nsource = '{good}'\n[doors.back]\nsource = ['{good}', '{black}']"
    (installed / "house.toml").write_text(f"gallery = '{gallery}'\n{doors}")
    assert "name one of: house, shed" in report()[0]
    assert "name one of: front, back, shed" in report(name="side")[0]
    (line,) = complaints(report(name="house", save=installed / "aim.jpg"))
    assert line.startswith("FAULT camera back, camera 1: the picture is black")
    assert {path.stem for path in installed.glob("*.jpg")} == {"aim-front-0", "aim-back-0", "aim-back-1"}
    assert not complaints(report(name="back", camera=0))
    assert "has 2 cameras" in report(name="back", camera=2)[0]


@contextmanager
def serving(installed, gallery, frames, live_view):
    with MotionJpegCamera(frames) as camera:
        config = installed / "front.toml"
        config.write_text(f"gallery = '{gallery}'\nsource = '{camera.url}'\nlive_view = {str(live_view).lower()}\n")
        with RunningDaemon(installed, "--config", config):
            wait_for(lambda: (status := cameras.running("front")) and status.online)
            # Whoever opens this for themselves finds it busy.
            config.write_text(config.read_text().replace(camera.url, "picamera"))
            with closing(picamera2.Picamera2()):
                yield config


@pytest.fixture
def pi(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    monkeypatch.setitem(sys.modules, "libcamera", libcamera)


def test_doctor_and_enrol_share_the_camera_of_a_running_service(visit, gallery, installed, pi):
    with serving(installed, gallery, [np.rot90(frame) for frame in visit], live_view=True) as config:
        assert any("set rotation = 90" in line for line in report())
        lines = report(rotation=90, source="picamera")
        assert "ok camera pictures of 480x360, through the running service" in lines
        assert any(line.startswith("ok aim") for line in lines)
        config.write_text(config.read_text() + "rotation = 90\n")
        printed = doorsight("enrol", "Noor", "--config", config, "--seconds", 6, cwd=installed)
    assert Path(installed, printed.stdout.split()[1].rstrip(":")).stat().st_size > 1000
    assert "classic detector" not in printed.stderr


def test_without_the_live_view_it_says_how_to_share_the_camera(visit, gallery, installed, pi):
    with serving(installed, gallery, visit, live_view=False) as config:
        (line,) = complaints(report())
    assert line.startswith(f"note camera the service holds the camera; to share it, set live_view = true in {config}")
