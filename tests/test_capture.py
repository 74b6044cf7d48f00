import ast
import functools
import inspect
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import PackageNotFoundError, distribution
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Settings
from doorsight.capture import live, picamera, stream
from doorsight.capture.sources import open_source
from doorsight.capture.stream import Lateness
from doorsight.capture.webcam import OpenCvCamera
from doorsight_tools.simulation.demo.broker import HOST
from fakes import picamera2
from fakes.picamera2 import Picamera2
from rigs import MotionJpegCamera, program, rtsp_server, wait_for


@pytest.fixture(autouse=True)
def quick_faults(monkeypatch):
    monkeypatch.setattr(picamera, "FRAME_TIMEOUT_S", 0.5)
    monkeypatch.setattr(stream, "READ_TIMEOUT_S", 2)
    monkeypatch.setattr(live, "LAST_RETRY_S", 0.5)


@pytest.fixture
def pi(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    monkeypatch.setattr(Picamera2, "holder", None)


def opened(**settings):
    return closing(open_source(Settings(**settings)))


def first(source, wanted=bool):
    deadline_s = time.monotonic() + 40
    for frame in source.frames():
        if wanted(frame):
            return frame
        assert time.monotonic() < deadline_s, "no such frame came"
    raise AssertionError("the source ended")


def gap(frame):
    return frame is None


def test_the_pi_camera_gives_its_whole_view_in_bgr_without_padding(pi):
    with opened(rotation=90, camera_width=641) as source:
        image, config = first(source).image, Picamera2.holder.config
    assert config["sensor"] == {"output_size": (1640, 1232), "bit_depth": 10}
    assert not config["queue"]
    assert image.shape == (640, 480, 3)
    assert (image == picamera2.SCENE_BGR).all()
    assert Picamera2.holder is None


def test_a_stalled_pi_camera_is_opened_again(pi, caplog):
    with opened() as source:
        before, stalled = first(source), Picamera2.holder
        stalled.stalled = True
        first(source, gap)
        after = first(source, lambda frame: frame and Picamera2.holder not in (stalled, None))
    assert after.time_s > before.time_s
    assert after.image.flags.c_contiguous
    assert caplog.text.count("sends no pictures") == 1


@pytest.mark.parametrize("fault", [RuntimeError("No camera number 0 found"), IndexError("list index out of range")])
def test_an_absent_pi_camera(pi, monkeypatch, fault):
    monkeypatch.setattr(Picamera2, "fault", fault)
    with pytest.raises(DoorsightError, match="found no Pi camera"):
        opened()


def test_a_busy_pi_camera(pi):
    with opened(), pytest.raises(DoorsightError, match="is busy"):
        opened()


def test_the_fake_takes_no_argument_that_the_real_library_does_not():
    try:
        text = distribution("picamera2").locate_file("picamera2/picamera2.py").read_text()
    except PackageNotFoundError:
        pytest.skip("needs picamera2, installed with --no-deps")
    (real,) = (node for node in ast.parse(text).body if getattr(node, "name", "") == "Picamera2")
    methods = {node.name: [item.arg for item in node.args.args] for node in real.body if type(node) is ast.FunctionDef}
    assert "sensor_modes" in methods
    for name, method in inspect.getmembers(Picamera2, inspect.isfunction):
        spec = inspect.getfullargspec(method)
        assert methods[name][: len(spec.args)] == spec.args
        assert set(spec.kwonlyargs) <= set(methods[name])


def test_a_webcam_picture_that_comes_as_one_row_gets_its_shape_back():
    picture = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)
    size = {cv2.CAP_PROP_FRAME_WIDTH: 6.0, cv2.CAP_PROP_FRAME_HEIGHT: 4.0}
    capture = SimpleNamespace(retrieve=lambda: (True, picture.reshape(1, -1)), get=size.get)
    assert np.array_equal(OpenCvCamera(capture, "webcam 0").retrieve(), picture)


class CountingCamera:
    """Its clock runs at 30 frames a second, and it stops at the last."""

    def __init__(self, count):
        self.count, self.grabbed, self.converted, self.done = count, 0, 0, threading.Event()
        self.unstick, self._start_s = threading.Event(), time.monotonic() + 60

    def grab(self):
        if self.grabbed == self.count:
            self.done.set()
            self.unstick.wait()
            return None
        self.grabbed += 1
        return self._start_s + self.grabbed / 30

    def retrieve(self):
        self.converted += 1
        return np.full((2, 2, 3), self.grabbed, np.uint8)

    def close(self):
        pass


def test_a_slow_reader_gets_the_newest_frame_and_a_stuck_driver_ends_the_daemon(monkeypatch):
    camera = CountingCamera(90)
    with closing(live.LiveSource(camera, None, fps=10)) as source:
        assert camera.done.wait(20)
        frames = source.frames()
        assert next(frames).image.max() > 87
        assert next(frames) is None
        assert camera.converted in (30, 31)
        monkeypatch.setattr(live, "HUNG_S", 0)
        with pytest.raises(DoorsightError, match="stopped responding"):
            next(frames)
        camera.unstick.set()


def ages(arrival_s, cpu_share, count=600):
    """The true age of each frame that gets through, of a stream of ten a second."""
    lateness = Lateness(opened_s=arrival_s(0))
    times = [(number / 10, arrival_s(number / 10)) for number in range(count)]
    return {taken: now - taken for taken, now in times if lateness.captured_s(taken, now, now * cpu_share) is not None}


def test_frames_held_up_by_the_probe_or_the_network_are_skipped():
    passed = ages(lambda taken_s: 23 if 20 < taken_s < 23 else max(taken_s, 2), cpu_share=0.02)
    assert max(passed.values()) <= 0.5
    assert len(passed) > 550


def test_a_decoder_that_cannot_keep_up_starts_afresh():
    with pytest.raises(DoorsightError, match="smaller stream"):
        ages(lambda taken_s: 1.3 * taken_s, cpu_share=0.2)


@pytest.mark.parametrize("rate", [0.5, 1.001, 2])
def test_a_camera_with_a_wrong_clock_still_gives_pictures(rate):
    assert len(ages(lambda taken_s: rate * taken_s, cpu_share=0.02, count=20_000)) > 19_900


def test_an_http_camera_recovers_from_a_drop_and_a_stall(caplog):
    small, large = (np.full((height, 160, 3), 90, np.uint8) for height in (90, 120))
    with MotionJpegCamera([small]) as camera, opened(source=camera.url.replace("//", "//me:secret@")) as source:
        assert first(source).image.shape == small.shape
        camera.unplugged = True
        first(source, lambda _: "cannot open" in caplog.text)
        camera.pictures, camera.unplugged = [large], False
        assert first(source).image.shape == large.shape
        caplog.clear()
        camera.stalled = True
        first(source, lambda _: "stopped sending" in caplog.text)
        camera.pictures, camera.stalled = [small], False
        first(source, lambda frame: frame and frame.image.shape == small.shape)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("size", [(240, 320), (60, 80)])
def test_a_stream_that_changes_size_without_hanging_up_stays_whole(monkeypatch, size):
    monkeypatch.setattr(stream.SizeWatch, "STILL_S", 0.3)
    before = [np.full((120, 160, 3), level, np.uint8) for level in (40, 60)]
    with MotionJpegCamera(before) as camera, opened(source=camera.url) as source:
        first(source)
        monkeypatch.setattr(stream.SizeWatch, "PAUSE_S", 1)
        camera.pictures = [np.full((*size, 3), 200, np.uint8)]
        first(source, lambda frame: frame and np.allclose(frame.image, 200, atol=5))


def test_a_video_on_a_web_server_ends(scene):
    with ThreadingHTTPServer(
        (HOST, 0), functools.partial(SimpleHTTPRequestHandler, directory=scene.people.parent)
    ) as server:
        clip = scene.clip.with_name("web.mkv")
        subprocess.run(
            [program("ffmpeg"), "-v", "error", "-i", scene.clip, "-frames", "20", "-c", "copy", clip], check=True
        )
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with opened(source=f"http://{HOST}:{server.server_port}/web.mkv") as source:
            assert not source.live
            assert len(list(source.frames())) == 20
        server.shutdown()


@contextmanager
def feeding(url, size):
    picture = f"-v quiet -nostdin -re -f lavfi -i testsrc=s={size}:r=10 -pix_fmt yuv420p -c:v libx264 -tune zerolatency"
    with subprocess.Popen(
        [program("ffmpeg"), *picture.split(), "-g", "5", "-rtsp_transport", "tcp", "-f", "rtsp", url]
    ) as feed:
        try:
            yield
        finally:
            feed.kill()


def test_an_rtsp_camera_recovers_from_a_stall_a_drop_and_a_new_resolution(tmp_path, caplog):
    with rtsp_server(tmp_path).start() as server, ExitStack() as stack:
        url = f"rtsp://{HOST}:{server.port}/door"
        with feeding(url, "160x120"):
            source = stack.enter_context(wait_for(lambda: try_to_open(url)))
            assert first(source).image.shape == (120, 160, 3)
            with server.frozen():
                first(source, lambda _: "stopped sending" in caplog.text)
            first(source)
        first(source, gap)
        with feeding(url, "320x180"):
            first(source, lambda frame: frame and frame.image.shape == (180, 320, 3))


def try_to_open(url):
    with suppress(DoorsightError):
        return opened(source=url)
