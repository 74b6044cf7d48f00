"""Video files, as cameras, recorders and phones really write them, in the daemon and in enrolment."""

import logging
import subprocess
from contextlib import closing

import av
import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Settings
from doorsight.capture.decoding import Decoder
from doorsight.capture.sources import open_source
from doorsight_tools.gallery.enrolment.media import pictures
from rigs import program

SCENE = "smptehdbars=s=320x240:r=25:d={},gblur=sigma=3,drawbox=0:0:60:40:white:fill,scale=in_color_matrix=bt709"


def film(path, options="", scene=None, seconds=2):
    scene = scene or SCENE.format(seconds) + ":out_color_matrix=bt601,setparams=colorspace=unknown"
    command = [program("ffmpeg"), "-v", "error", "-y", "-f", "lavfi", "-i", scene, "-threads", "1", *options.split()]
    subprocess.run([*command, path], check=True)
    return path


def frames(path, idle=None, **settings):
    with closing(open_source(Settings(source=str(path), **settings))) as source:
        source.idle = idle
        return list(source.frames())


def difference(a, b):
    return np.abs(cv2.resize(a, b.shape[1::-1], interpolation=cv2.INTER_AREA).astype(int) - b).mean()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return frames(film(tmp_path_factory.mktemp("video") / "clean.mp4", "-pix_fmt yuv420p"))[5].image


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("interlaced.mp4", "-vf setfield=tff -flags +ildct+ilme -pix_fmt yuv420p"),
        ("camcorder.MTS", "-vf setfield=tff -flags +ildct+ilme -c:v libx264 -f mpegts"),
        ("deep.m2ts", "-vf setfield=tff -flags +ildct+ilme -c:v libx264 -pix_fmt yuv422p10le"),
        ("squeezed.mp4", "-vf scale=160:240,setsar=2"),
        ("half height.mkv", "-vf scale=320:120,setsar=1/2"),
        ("bt709.mp4", "-vf scale=in_color_matrix=bt601:out_color_matrix=bt709 -colorspace bt709"),
        ("full range.webm", "-vf scale=out_range=full -color_range pc -deadline realtime"),
        ("odd.avi", "-vf scale=321:241,setsar=1 -c:v mjpeg -q:v 2"),
        ("b frames.avi", "-c:v libx264"),
        ("raw.h264", ""),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("upside down in memory.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("phone.mov", "-c:v libx265 -x265-params log-level=none -preset ultrafast -pix_fmt yuv420p10le"),
        ("caf\udce9:1%d.avi", "-metadata title=caf\udce9 -q:v 2"),
    ],
    ids=ascii,
)
def test_every_kind_of_file_looks_like_the_clean_one_on_its_own_times(clean, tmp_path, name, options):
    seen = frames(path := film(tmp_path / name, options))
    assert len(seen) in (20, 21)
    assert seen[0].time_s == 0
    assert seen[-1].time_s == pytest.approx(1.9, abs=0.1)
    for image in (seen[5].image, next(pictures(path))):
        assert image.shape[1] / image.shape[0] == pytest.approx(4 / 3, abs=0.01)
        assert difference(image, clean) < 2.5


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (180, False), (270, False), (0, True)])
def test_a_phone_s_rotation_comes_before_the_setting_s(clean, tmp_path, degrees, mirror):
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=320, height=240)
        stream.set_display_rotation(degrees, hflip=mirror)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(clean, "bgr24")) + stream.encode())
    assert difference(frames(tmp_path / "phone.mp4")[0].image, np.rot90(clean, degrees // 90)) < 3
    assert difference(frames(tmp_path / "phone.mp4", rotation=degrees)[0].image, clean) < 3


def test_the_aspect_setting_mends_a_squeezed_picture_with_no_tag(clean, tmp_path):
    path = film(tmp_path / "1080n.mp4", "-vf scale=160:240,setsar=1")
    image = frames(path, aspect="4:3", rotation=90)[0].image
    assert image.shape == (320, 240, 3)
    assert difference(np.rot90(image), clean) < 2.5
    with pytest.raises(DoorsightError, match="no camera has the aspect"):
        frames(path, aspect="169:1")


def test_what_moves_between_fields_is_not_combed_and_what_stands_stays_sharp(tmp_path):
    scene = "color=gray:320x240:50:1[wall];color=white:60x60:50:1[box];[wall][box]overlay=200*t:90"
    image = frames(film(tmp_path / "moving.ts", "-vf interlace -flags +ildct+ilme -c:v libx264", scene))[4].image
    assert image.shape == (240, 320, 3)
    assert np.abs(np.diff(image[100:140].astype(int), axis=0)).max() < 25
    lines = "color=gray:320x240:25:1,drawbox=0:101:320:1:white:fill"
    image = frames(film(tmp_path / "still.ts", "-vf setfield=tff -flags +ildct+ilme -c:v libx264", lines))[4].image
    assert image[101].min() > 220


@pytest.mark.parametrize("name", ["clip.mp4", "clip.ts", "clip.avi"])
@pytest.mark.parametrize("place", [0.3, 0.5, 0.7])
def test_damage_is_skipped_and_counted(tmp_path, caplog, name, place):
    path = film(tmp_path / name, "-c:v libx264 -g 10 -bf 0 -crf 10 -coder 0", "testsrc2=s=320x240:r=10:d=4")
    content = bytearray(path.read_bytes())
    start = int(place * len(content))
    content[start : start + 512] = bytes(512)
    path.write_bytes(content)
    with caplog.at_level(logging.WARNING), closing(open_source(Settings(source=str(path)))) as source:
        times = [frame.time_s for frame in source.frames()]
    assert times[-1] == pytest.approx(3.9)
    assert len(times) >= 38
    assert source.damaged in (1, 2)
    assert caplog.text.count("is damaged") == 1


def test_a_file_that_was_cut_short_is_read_as_far_as_it_goes_and_says_so(tmp_path, caplog):
    path = film(tmp_path / "clip.mkv", "-g 10", "testsrc2=s=160x120:r=10:d=8")
    assert len(frames(path)) == 80
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 30 < len(frames(path)) < 50
    assert "lasts 8.0 s, but its pictures end at" in caplog.text


def test_recordings_joined_end_to_end_run_on_whatever_their_sizes(tmp_path):
    parts = [film(tmp_path / f"{size}.ts", f"-s {size} -c:v libx264").read_bytes() for size in ("320x240", "160x120")]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    seen = frames(tmp_path / "joined.ts")
    assert (seen[0].picture.shape, seen[-1].picture.shape) == ((240, 320, 3), (120, 160, 3))
    assert seen[-1].time_s == pytest.approx(3.9, abs=0.15)
    assert np.diff([frame.time_s for frame in seen]).min() > 0


@pytest.fixture
def decoded(monkeypatch):
    """Every frame that a decoder gives."""
    made, decode = [], Decoder.decode

    def counting(*arguments):
        made.extend(frames := decode(*arguments))
        return frames

    monkeypatch.setattr(Decoder, "decode", counting)
    return made


@pytest.mark.parametrize(("idle", "rate", "most_decoded"), [(False, 10, 56), (True, 5, 30)])
@pytest.mark.parametrize("options", ["-c:v libx264 -x264-params b-adapt=0:b-pyramid=0:scenecut=0", "-c:v mjpeg"])
def test_frames_that_nobody_will_look_at_are_not_decoded(tmp_path, decoded, options, idle, rate, most_decoded):
    times = [frame.time_s for frame in frames(film(tmp_path / "clip.mkv", options, seconds=4), idle)]
    assert len(times) == pytest.approx(4 * rate, abs=1)
    assert np.diff(times).max() < 2.1 / rate
    assert len(decoded) <= most_decoded + 5


def test_enrolment_spreads_its_moments_through_a_long_video_and_decodes_little_else(tmp_path, decoded):
    ramp = "color=black:32x32:10:400,format=gray,geq=lum=T*0.6"
    levels = [image.mean() for image in pictures(film(tmp_path / "long.mp4", "-g 20 -pix_fmt yuv420p", ramp))]
    assert len(levels) == 40
    assert np.abs(levels - np.linspace(0, 234, 40)).max() < 6
    assert len(decoded) < 800


@pytest.mark.parametrize(
    ("name", "cause"), [("sound.mp3", "holds no video"), ("text.mp4", "check that it plays"), ("none.ts", "plays")]
)
def test_what_is_no_video_is_refused(tmp_path, name, cause):
    if name == "sound.mp3":
        film(tmp_path / name, scene="sine=d=1")
    else:
        (tmp_path / name).write_text("text" if name == "text.mp4" else "")
    with pytest.raises(DoorsightError, match=cause):
        frames(tmp_path / name)
