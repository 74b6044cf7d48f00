"""Accuracy on the research data in ../shared. Without it these skip."""

import json
import runpy
import shutil
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from doorsight import Doorway, Gallery
from doorsight.capture.recorded import VideoFile
from doorsight_tools.simulation.demo.broker import subscription
from rigs import any_broker, parsed
from support import doorsight, doorsightd


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def gallery_of(people, engine):
        path = tmp_path_factory.mktemp("footage") / "gallery"
        doorsight("build", people, "-o", path, "--engine", engine)
        return path

    return gallery_of


def score(shared, events):
    return runpy.run_path(str(shared / "bench/score.py"))["score"](shared / "data/doorway/truth.csv", events)


def verdicts(gallery, frames):
    doorway = Doorway(gallery)
    events = [event for number, frame in enumerate(frames) for event in doorway.process(frame, number / 10)]
    return [
        event.name or event.event_type
        for event in events + doorway.flush()
        if event.event_type not in ("left", "waiting")
    ]


def test_the_crowded_doorway_and_a_subscriber_who_hears_the_same(shared, build, tmp_path):
    door = shared / "data/doorway"
    with any_broker(tmp_path) as port, subscription(port, "doorsight/front/event") as messages:
        arguments = "--source", door / "clip.mp4", "--mqtt", f"mqtt://127.0.0.1:{port}"
        events = doorsightd("--gallery", build(door / "enrol", "hybrid"), *arguments)
        assert parsed(messages.get(timeout=20).payload for _ in events) == events
    result = score(shared, events)
    assert (result["named"], result["wrong_names"], result["called_stranger"], result["unclosed"]) == (6, 0, 0, 0)
    assert result["strangers_flagged"] >= 6
    assert result["repeats"] <= 1
    assert result["ghosts"] <= 3


def test_the_crowded_doorway_with_the_classic_engine(shared, build):
    door = shared / "data/doorway"
    result = score(shared, doorsightd("--gallery", build(door / "enrol", "classic"), "--source", door / "clip.mp4"))
    assert result["named"] >= 3
    assert result["wrong_names"] == 0


@pytest.mark.parametrize(("engine", "least"), [("hybrid", 15), ("classic", 13)])
def test_turning_to_profile_and_back_keeps_one_visit(shared, build, tmp_path, engine, least):
    for pose in (shared / "data/pointing04/series1").glob("*/tilt*_pan[+-][013][05].jpg"):
        (tmp_path / pose.parent.name).mkdir(exist_ok=True)
        shutil.copyfile(pose, tmp_path / pose.parent.name / pose.name)
    gallery, rng = Gallery.load(build(tmp_path, engine)), np.random.default_rng(0)
    named = 0
    for person in sorted((shared / "data/pointing04/series2").iterdir()):
        poses = [cv2.imread(str(person / f"tilt+00_pan{90 - abs(pan):+03d}.jpg")) for pan in range(-105, 106, 15)]
        heard = verdicts(
            gallery, (cv2.add(pose, rng.normal(0, 2, pose.shape), dtype=cv2.CV_8U) for pose in poses for _ in "12")
        )
        assert set(heard) <= {person.name, "unsure"}
        named += heard == [person.name]
    assert named >= least


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_a_look_alike_on_the_same_camera_is_not_named_and_a_printed_skull_is_nobody(shared, build, tmp_path, engine):
    clips = shared / "data/clips"
    (tmp_path / "a").mkdir()
    for clip in ("a1.mkv", "a2.mkv"):
        shutil.copyfile(clips / clip, tmp_path / "a" / clip)
    gallery = Gallery.load(build(tmp_path, engine))
    heard = {
        clip: verdicts(gallery, (frame.image for frame in VideoFile(clips / clip, 10).frames()))
        for clip in ("a3.mkv", "b1.mkv", "b2.mkv", "b3.mkv", "c1.mkv")
    }
    assert heard.pop("a3.mkv") == ["a"]
    assert {verdict for each in heard.values() for verdict in each} <= {"stranger", "unsure"}


def test_backs_of_heads_raise_no_alarm(shared, build):
    gallery = build(shared / "data/doorway/enrol", "hybrid")
    events = doorsightd("--gallery", gallery, "--source", shared / "data/clips/backs.mp4")
    assert {event["event_type"] for event in events} <= {"unsure", "waiting", "left"}


@pytest.mark.parametrize("first", [4, 8])
def test_a_crowd_at_one_frame_a_second_gets_no_wrong_name(shared, build, first):
    doorway = Doorway(Gallery.load(build(shared / "data/doorway/enrol", "hybrid")))
    frames = islice(VideoFile(shared / "data/doorway/clip.mp4", 10).frames(), first, None, 10)
    events = [event for frame in frames for event in doorway.process(frame.picture, frame.time_s)] + doorway.flush()
    result = score(shared, [json.loads(event.to_json()) for event in events])
    assert result["named"] >= 4
    assert result["wrong_names"] == 0


def test_minifasnet_vouches_for_people_at_a_real_door_and_abstains_in_grey(shared, tmp_path):
    door = shared / "data/doorway"
    doorsight("build", door / "enrol", "-o", tmp_path / "g", "--models", shared / "models")
    events = doorsightd("--gallery", tmp_path / "g", "--source", door / "clip.mp4")
    lives = [event["live"] for event in events if event["event_type"] == "recognized"]
    assert len(lives) == 6
    assert lives.count(True) >= 3
    grey = (cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) for frame in VideoFile(door / "clip.mp4", 10).frames())
    doorway = Doorway(Gallery.load(tmp_path / "g"))
    events = [event for number, frame in enumerate(grey) for event in doorway.process(frame, number / 10)]
    assert {event.live for event in events if event.event_type == "recognized"} == {None}
