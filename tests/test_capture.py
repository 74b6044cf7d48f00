"""Live cameras: the Pi's, webcams, and real streams on loopback."""

import ast
import functools
import inspect
import logging
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import PackageNotFoundError, distribution
from itertools import islice
from socketserver import StreamRequestHandler, ThreadingTCPServer

import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Settings
from doorsight.base.picture import Picture
from doorsight.capture import live, network, picamera, stream
from doorsight.capture.blank import BlankWatch
from doorsight.capture.clock import ArrivalClock
from doorsight.capture.decoding import Decoder
from doorsight.capture.frames import Pacer
from doorsight.capture.sources import open_source
from doorsight_tools.simulation.demo.broker import HOST, free_port
from fakes import libcamera, picamera2
from fakes.picamera2 import Picamera2
from fakes.web_camera import WebCamera, stamp_of
from rigs import MotionJpegCamera, program, rtsp_server, wait_for
from support import ROOT


@pytest.fixture(autouse=True)
def quick_faults(monkeypatch):
    monkeypatch.setattr(picamera, "FRAME_TIMEOUT_S", 0.5)
    monkeypatch.setattr(network, "READ_TIMEOUT_S", 2)
    monkeypatch.setattr(live, "LAST_RETRY_S", 0.5)


@pytest.fixture
def pi(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    monkeypatch.setitem(sys.modules, "libcamera", libcamera)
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


@pytest.mark.parametrize(
    ("sensor", "width", "mode"),
    [
        ("ov5647", 640, (1296, 972)),
        ("imx708", 640, (2304, 1296)),
        ("imx477", 640, (2028, 1520)),
        ("imx296", 2000, (1456, 1088)),
        ("imx219", 1920, (1920, 1080)),  # the only wider mode does not fit in memory
    ],
)
def test_a_zero_2_w_gets_a_binned_mode_with_the_whole_view(pi, monkeypatch, sensor, width, mode):
    monkeypatch.setattr(Picamera2, "sensor", sensor)
    monkeypatch.setattr(Picamera2, "memory", 45e6)
    with opened(camera_width=width) as source:
        assert first(source).picture.shape[1] == min(width, mode[0])
        assert Picamera2.holder.config["sensor"]["output_size"] == mode


def test_the_pi_camera_runs_fast_with_short_exposures_and_copies_only_the_frames_that_are_used(pi):
    with opened(fps=1) as source:
        times = [first(source).time_s for _ in range(3)]
        camera = Picamera2.holder
    assert camera.config["controls"] == {"FrameDurationLimits": (33333, 33333), "AeExposureMode": 1}
    assert times[2] - times[1] > 0.69
    assert camera.copies < camera.requests / 3
    assert camera.held == 0


def test_the_tuning_file_reaches_picamera2(pi):
    with opened(camera_tuning="imx219_noir.json"):
        assert Picamera2.holder.tuning == {"name": "imx219_noir.json"}
    with pytest.raises(DoorsightError, match=r"cannot read the tuning file noir .* such as"):
        opened(camera_tuning="noir")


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
    assert {"camera_controls", "camera_properties"} <= methods.keys()
    for name, method in inspect.getmembers(Picamera2, inspect.isfunction):
        spec = inspect.getfullargspec(method)
        assert methods[name][: len(spec.args)] == spec.args
        assert set(spec.kwonlyargs) <= set(methods[name])


class Uvc:
    """Like OpenCV's V4L2 backend: uncompressed unless MJPEG is asked for before the size. It gives one long row."""

    def __init__(self, *_):
        self.values, self.compressed = {}, False
        Uvc.last = self

    def set(self, key, value):
        self.values[key] = value
        if key == cv2.CAP_PROP_FRAME_HEIGHT:
            self.compressed = self.values.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")

    def get(self, key):
        return float(self.values[key])

    def grab(self):
        time.sleep(1 / 30)
        return True

    def retrieve(self):
        pixels = self.values[cv2.CAP_PROP_FRAME_WIDTH] * self.values[cv2.CAP_PROP_FRAME_HEIGHT]
        return True, np.zeros((1, 3 * pixels), np.uint8)

    def release(self):
        pass


@pytest.mark.parametrize(("width", "compressed"), [(640, False), (1280, True)])
def test_a_wide_webcam_is_asked_for_mjpeg(monkeypatch, width, compressed):
    monkeypatch.setattr(cv2, "VideoCapture", Uvc)
    with opened(source="0", camera_width=width) as source:
        assert first(source).image.shape == (width * 3 // 4, width, 3)
    assert Uvc.last.compressed is compressed


class ScriptedCamera(live.Camera):
    """Its clock runs at 30 frames a second, and it stops at the last of its grey levels."""

    def __init__(self, levels):
        self.levels, self.grabbed, self.converted, self.done = levels, 0, 0, threading.Event()
        self.start, self.unstick, self._start_s = threading.Event(), threading.Event(), time.monotonic() + 60

    def grab(self):
        self.start.wait()
        if self.grabbed == len(self.levels):
            self.done.set()
            self.unstick.wait()
            return None
        self.grabbed += 1
        return self._start_s + self.grabbed / 30

    def retrieve(self):
        self.converted += 1
        return Picture(np.full((2, 2, 3), self.levels[self.grabbed - 1], np.uint8))

    def close(self):
        pass


@contextmanager
def played(levels, idle=None):
    camera = ScriptedCamera(levels)
    with closing(live.LiveSource(camera, None, Pacer(10))) as source:
        source.idle = idle
        camera.start.set()
        assert camera.done.wait(20)
        yield camera, source
        camera.unstick.set()


def test_a_slow_reader_gets_the_newest_frame_and_a_stuck_driver_ends_the_daemon(monkeypatch):
    with played(range(1, 91)) as (camera, source):
        frames = source.frames()
        assert next(frames).image.max() > 87
        assert next(frames) is None
        assert camera.converted in (30, 31)
        monkeypatch.setattr(live, "HUNG_S", 0)
        with pytest.raises(DoorsightError, match="stopped responding"):
            next(frames)


@pytest.mark.parametrize(
    ("levels", "idle", "fault", "last_frame_s"),
    [
        ([90] * 240, False, "frozen", 5),
        ([90] * 240, True, "", 8),
        ([90] * 900, True, "frozen", 30),
        ([3] * 240, False, "black", 8),
        ([90] * 240 + [140] * 30, False, "", 9),
    ],
)
def test_a_frozen_or_black_picture_is_reported_and_a_frozen_visitor_withheld(levels, idle, fault, last_frame_s):
    with played(levels, idle) as (_, source):
        assert fault in source.fault
        assert bool(fault) is bool(source.fault)
        assert next(source.frames()).time_s - 60 == pytest.approx(last_frame_s, abs=0.5)


@pytest.mark.parametrize(("noise", "frozen"), [("noise=alls=20", True), ("noise=alls=6:allf=t", False)])
def test_a_frozen_picture_is_told_from_a_still_scene_through_h264(tmp_path, noise, frozen):
    command = f"-v error -f lavfi -i smptebars=s=320x240:r=10:d=20 -vf {noise} -g 20 -preset veryfast"
    subprocess.run([program("ffmpeg"), *command.split(), tmp_path / "still.mp4"], check=True)
    watch = BlankWatch()
    with opened(source=str(tmp_path / "still.mp4")) as source:
        for frame in source.frames():
            watch.see(frame.picture, frame.time_s)
    assert watch.stuck_s > 5 if frozen else watch.frozen_s < 2


def ages(arrivals, stamp=lambda taken_s: taken_s):
    """The true age of each frame that passes for fresh. `arrivals` maps when it was taken to when it came."""
    clock = ArrivalClock(0)
    judged = {taken: now - clock.taken_s(now, stamp(taken)) for taken, now in arrivals.items()}
    return [arrivals[taken] - taken for taken, age_s in judged.items() if age_s < live.OLDEST_S]


@pytest.mark.parametrize("stamp", [lambda taken_s: 7e5 + taken_s, lambda _: None])
@pytest.mark.parametrize("seed", range(20))
def test_no_frame_that_was_held_up_passes_for_fresh(seed, stamp):
    random, arrivals, now_s = np.random.default_rng(seed), {}, 0
    fps, stop_s, buffer_s, speed = random.choice([2, 10, 25]), random.uniform(2, 30), random.uniform(1, 40), 20
    for taken_s in np.arange(1, 90 * fps) / fps:
        if not 20 + buffer_s < taken_s < 20 + stop_s:  # the camera drops what it has no room for
            ready_s = 20 + stop_s if 20 < taken_s < 20 + stop_s else taken_s + random.uniform(0, 0.03)
            arrivals[taken_s] = now_s = max(ready_s, now_s + 1 / (speed * fps))
    passed = ages(arrivals, stamp)
    assert max(passed) < 1
    assert len(passed) > (90 - 1.1 * stop_s - 4) * fps


def test_what_was_gathered_while_the_stream_opened_is_old():
    passed = ages({taken_s: max(taken_s, 3) for taken_s in np.arange(100) / 10})
    assert max(passed) < 1
    assert len(passed) > 70


@pytest.mark.parametrize("fps", [1, 10])
@pytest.mark.parametrize(
    "stamp",
    [lambda s: s / 2, lambda s: s * 0.999, lambda s: 2 * s, lambda s: s % 100, lambda s: 0.4 * s, lambda _: None],
)
def test_a_camera_with_a_wrong_clock_still_gives_pictures(stamp, fps):
    assert len(ages({number / fps: number / fps for number in range(5000)}, stamp)) > 4850


def test_a_camera_with_no_clock_and_an_uneven_pace_still_gives_pictures():
    times = np.cumsum(np.random.default_rng(0).choice([0.05, 0.1, 0.1, 0.7], 2000))
    assert len(ages(dict(zip(times, times, strict=True)), lambda _: None)) > 1700


def test_an_http_camera_recovers_from_a_drop_and_a_stall(caplog):
    small, large = (np.full((height, 160, 3), 90, np.uint8) for height in (90, 120))
    with MotionJpegCamera([small]) as camera, opened(source=camera.url.replace("//", "//me:secret@")) as source:
        assert first(source).image.shape == small.shape
        camera.unplugged = True
        first(source, lambda _: "a fault of its own" in source.fault)
        camera.pictures, camera.unplugged = [large], False
        assert first(source).image.shape == large.shape
        caplog.clear()
        camera.stalled = True
        first(source, lambda _: "stopped sending" in caplog.text)
        camera.pictures, camera.stalled = [small], False
        first(source, lambda frame: frame and frame.image.shape == small.shape)
        wait_for(lambda: not source.fault)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("path", ["mjpeg", "still", "still.jpg", "still.png", "h264.ts"])
def test_each_kind_of_web_camera_gives_fresh_frames_and_follows_a_change_of_size(path):
    with WebCamera() as camera, opened(source=f"{camera.url}/{path}") as source:
        assert source.live
        for frame in islice(filter(None, source.frames()), 5):
            assert frame.taken_at == pytest.approx(stamp_of(frame.image), abs=0.8)
        camera.size = (480, 270)
        first(source, lambda frame: frame and frame.picture.shape == (270, 480, 3))
        assert (source.fault, source.damaged) == ("", 0)
        assert camera.requests > 5 if "still" in path else camera.requests == 1


WATCHER = """
import sys, time
from doorsight import Settings
from doorsight.capture.sources import open_source
from fakes.web_camera import stamp_of
for frame in filter(None, open_source(Settings(source=sys.argv[1])).frames()):
    print(stamp_of(frame.image), frame.taken_at, flush=True)
"""


@pytest.mark.parametrize("path", ["mjpeg", "h264.ts"])
def test_a_process_that_was_stopped_takes_no_old_frame_for_a_new_one(path):
    with WebCamera() as camera:
        command = [sys.executable, "-c", WATCHER, f"{camera.url}/{path}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT / "tests") as watcher:
            try:
                times = (tuple(map(float, line.split())) for line in watcher.stdout)
                seen = list(islice(times, 10))
                watcher.send_signal(signal.SIGSTOP)
                time.sleep(3)  # too short for a time-out, so the connection's backlog is read
                watcher.send_signal(signal.SIGCONT)
                seen += islice(times, 15)
            finally:
                watcher.kill()
    true, reported = np.array(seen).T
    assert np.abs(true - reported).max() < 0.8
    assert np.diff(true).max() > 1.5


def test_http_video_that_cannot_be_decoded_in_time_stays_fresh_and_says_so(monkeypatch):
    decode = Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *arguments: time.sleep(0.3) or decode(*arguments))
    with WebCamera(key_frames=25) as camera, opened(source=f"{camera.url}/h264.ts") as source:
        first(source, lambda _: "smaller stream" in source.fault)
        frame = first(source)
        assert time.time() - stamp_of(frame.image) < 1.5
        assert camera.requests == 1


def test_a_stream_joined_long_before_a_key_frame_waits_for_it(monkeypatch):
    monkeypatch.setattr(stream, "QUIET_S", 0.5)
    with WebCamera(key_frames=80, joined_late=True) as camera, opened(source=f"{camera.url}/h264.ts") as source:
        first(source, lambda _: "no key frame yet" in source.fault)
        assert first(source).picture.shape == (240, 320, 3)
        assert camera.requests == 1


def refusal(source):
    """All that a user could be shown of the failure."""
    with pytest.raises(DoorsightError) as caught:
        opened(source=source)
    error = caught.value
    assert "hunter" not in "".join(traceback.format_exception(error.with_traceback(None)))
    return str(error)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("401", "refused the login"),
        ("sha-256", "asks for SHA-256"),
        ("403", "forbids"),
        ("404", "nothing at that path"),
        ("503", "fault of its own"),
        ("page", "not of a web page"),
        ("silent", "does not answer"),
        ("hang-up", "hung up"),
    ],
)
def test_each_failure_names_its_cause_and_no_password(monkeypatch, caplog, capfd, path, cause):
    monkeypatch.setattr(network, "OPEN_TIMEOUT_S", 1 if path == "silent" else 20)
    caplog.set_level(logging.DEBUG)
    with WebCamera() as camera:
        assert cause in refusal(f"{camera.url.replace('//', '//me:hunter2@')}/{path}?password=hunter2")
    assert "hunter" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(("algorithm", "cause"), [("SHA-256", "asks for SHA-256"), ("MD5", "refused the login")])
def test_an_rtsp_login_that_cannot_work_is_told_from_a_wrong_password(algorithm, cause):
    class Refuser(StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                if line.startswith(b"CSeq"):
                    challenge = f'WWW-Authenticate: Digest realm="camera", nonce="1", algorithm="{algorithm}"'
                    self.wfile.write(b"RTSP/1.0 401 Unauthorized\r\n%b%b\r\n\r\n" % (line, challenge.encode()))

    with ThreadingTCPServer((HOST, 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        assert cause in refusal(f"rtsp://me:hunter2@{HOST}:{server.server_address[1]}/door")
        server.shutdown()


def test_a_closed_port_and_an_unknown_host_are_told_apart(monkeypatch):
    assert "refused the connection" in refusal(f"rtsp://me:hunter2@{HOST}:{free_port()}/door")

    def fail(*_):
        raise socket.gaierror

    with WebCamera() as camera:
        not_tls = camera.url.replace("http", "https")
        assert "the scheme" in refusal(not_tls)
        monkeypatch.setattr(socket, "getaddrinfo", fail)
        assert "host name is not known" in refusal(not_tls)


@pytest.mark.parametrize(
    "source",
    [
        "127.0.0.1/cgi?user=a&password=hunter2",
        "me:hunter2@camera/door",
        "rtps://me:hunter2@camera",
        "rtsp:/camera/user=a_password=hunter2_channel=1",
        "camera/pwd=hunter2",
        "x" * 5000 + "?hunter2",
    ],
    ids=range(6),
)
def test_a_mistyped_url_shows_no_password(source):
    assert "does not begin as a camera" in refusal(source)


@pytest.mark.parametrize("url", ["rtsp://me:hunter/2@camera/", "http://me:hunter2", "http://a?b=hunter@2"])
def test_a_url_with_no_plain_host_is_not_quoted(url):
    assert network.name_of(url) == "the stream from the camera"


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
